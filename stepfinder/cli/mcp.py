"""Let a coding agent triage logs, get a run's findings, and read and search its steps.

This is a Model Context Protocol server on stdin and stdout, for the agent to start. It only reads,
and only under the folders that it is given.

examples:
  stepfinder mcp                    the current folder
  stepfinder mcp logs/ nightly/
"""

import argparse
import sys
from contextlib import redirect_stdout
from functools import partial

from stepfinder.attribution.attributor import Attributor
from stepfinder.checks import Checks
from stepfinder.cli.reading import add_redact_argument, shareable
from stepfinder.errors import import_extra
from stepfinder.integrations.mcp.folders import Folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="*", metavar="FOLDER", help="where it may read (default: the current one)")
    add("--model", metavar="DIR", help="a saved model (default: the bundled one)")
    add("--trust-remote-code", action="store_true", help="let the model import its own classes")
    add("--skip-check", action="append", default=[], metavar="KIND", help="leave out this kind")
    add_redact_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    import_extra("mcp", extra="mcp", purpose="`stepfinder mcp`")
    from stepfinder.integrations.mcp.server import build_server
    from stepfinder.integrations.mcp.tools import Tools

    folders = Folders(arguments.folders or ["."])
    # Stdout is the protocol's. Once the server runs, the SDK sees to that.
    with redirect_stdout(sys.stderr):
        skipped = [kind.strip() for given in arguments.skip_check for kind in given.split(",")]
        attributor = Attributor.from_pretrained(
            arguments.model, checks=Checks(skipped), trust_remote_code=arguments.trust_remote_code
        )
        tools = Tools(folders, attributor, partial(shareable, arguments))
    build_server(tools, folders.roots).run("stdio")
    return 0
