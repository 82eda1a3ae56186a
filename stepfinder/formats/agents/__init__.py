"""Evaluation harnesses and coding agents: a strict reader for each tool's own log."""

from pathlib import Path

from stepfinder.formats.agents import (
    amp,
    codex,
    codex_exec,
    continue_dev,
    copilot_chat,
    copilot_cli,
    cursor,
    gemini_cli,
    harbor,
    harbor_folders,
    inspect_ai,
    kimi,
    letta_code,
    mini_swe_agent,
    opencode,
    openhands,
    swe_agent,
    windsurf,
)
from stepfinder.formats.log_file import Reader

READERS: dict[str, Reader] = {
    "harbor": harbor,
    "inspect": inspect_ai,
    "openhands": openhands,
    "swe-agent": swe_agent,
    "mini-swe-agent": mini_swe_agent,
    "codex": codex,
    "codex-exec": codex_exec,
    "gemini-cli": gemini_cli,
    "cursor": cursor,
    "copilot-cli": copilot_cli,
    "copilot-chat": copilot_chat,
    "opencode": opencode,
    "amp": amp,
    "continue": continue_dev,
    "kimi": kimi,
    "windsurf": windsurf,
    "letta-code": letta_code,
}


def is_side_file(path: Path) -> bool:
    """Whether a file or folder met in a folder is part of a run that another file stands for."""
    return harbor_folders.is_side_file(path) or openhands.holds_events(path)
