"""The sizes past which a log is refused."""

from stepfinder.errors import LogError

MAX_BYTES = 512 * 2**20
MAX_STEPS = 20_000
MAX_DEPTH = 200

TOO_DEEP = (
    f"the data is nested more than {MAX_DEPTH} levels deep, which is the limit. "
    "Export the messages or spans without the objects around them."
)


def check_size(size: int, *, unpacked: bool = False) -> None:
    if size > MAX_BYTES:
        raise LogError(
            f"the file is over the limit of {MAX_BYTES / 2**20:g} MB"
            f"{' once unpacked' if unpacked else ''}. Split it into files of whole runs."
        )


def check_steps(count: int) -> None:
    if count > MAX_STEPS:
        raise LogError(
            f"the run is over the limit of {MAX_STEPS:,} steps. If this is several runs, put "
            "each in a file of its own; otherwise keep the part that leads to the failure."
        )


def too_deep(value: object, limit: int = MAX_DEPTH) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        if not level:
            return False
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
