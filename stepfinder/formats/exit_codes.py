"""The exit code that a shell tool or a code executor writes around a command's output."""

import re

# Only the ends are searched: the output itself may quote another command's report.
_EDGE = 400
_CODE = r"(-?\d{1,9})"
_BEFORE = (
    # mini-swe-agent
    rf"(?:<exception>.*?</exception>\s*)?<returncode>{_CODE}</returncode>",
    rf'\{{\s*"returncode": {_CODE}',
    # Codex and Claude Code
    rf"(?:(?:Command|Chunk ID|Wall time): .*\n)*(?:Exit code:?|Process exited with code) {_CODE}\b",
)
_AFTER = (
    # Codex before 0.60
    rf'"metadata": ?\{{"exit_code": ?{_CODE}[^{{}}]*\}}\}}',
    # OpenHands
    rf"\[Command finished with exit code {_CODE}\]",
    # Copilot
    rf"<(?:exited|shellId: [^<>]* completed) with exit code {_CODE}>",
    # Gemini CLI
    rf"\nExit Code: {_CODE}(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*"
    r"(?:\n</untrusted_context>)?",
)
_AUTOGEN = re.compile(
    r"\s*+(?:exitcode: ?|The script ran[^\n]{0,60}?exit code:? \(?)(-?\d{1,9})", re.IGNORECASE
)


def exit_failed(output: str) -> bool | None:
    """Whether the report of an AutoGen code executor gives an exit code other than 0."""
    match = _AUTOGEN.match(output)
    return int(match[1]) != 0 if match else None


def command_failed(output: str) -> bool | None:
    """Whether the output reports an exit code other than 0. None if it reports none."""
    head, tail = output[:_EDGE].lstrip(), output[-_EDGE:].rstrip()
    found = re.match("|".join(_BEFORE), head) or re.search(rf"(?:{'|'.join(_AFTER)})\Z", tail)
    return int(found[found.lastindex or 0]) != 0 if found else None


def code_failed(code: object) -> bool | None:
    return code != 0 if type(code) is int else None


def any_failed(*signs: bool | None) -> bool | None:
    """One sign of failure outweighs a status of success, which failed commands often carry."""
    return max((sign for sign in signs if sign is not None), default=None)
