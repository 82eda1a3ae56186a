"""A real Phoenix, with authentication on, that listens on loopback and calls nobody."""

import secrets
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

# Phoenix's gRPC collector listens on every interface, whatever the host, and has no switch.
LAUNCH = """
from phoenix.server.grpc_server import GrpcServer
async def stay_off(self): pass
GrpcServer.__aenter__ = stay_off
from phoenix.server.main import main
main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_phoenix(python, folder):
    """Yields the server's URL and a key."""
    port, key = free_port(), f"a1{secrets.token_hex(20)}"
    settings = {
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "WORKING_DIR": str(folder),
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "ENABLE_MCP_SERVER": "false",
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
        "ENABLE_AUTH": "true",
        "SECRET": f"b2{secrets.token_hex(20)}",
        "ADMIN_SECRET": key,
    }
    env = {f"PHOENIX_{name}": value for name, value in settings.items()} | {"HOME": str(folder)}
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("wb") as output:
        command = [python, "-c", LAUNCH, "serve"]
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/healthz").is_success

    try:
        wait_until(is_up, seconds=300)
        yield url, key
    finally:
        server.kill()
        server.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)
