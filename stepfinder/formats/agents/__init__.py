"""Evaluation harnesses and coding agents: a strict reader for each tool's own log."""

from stepfinder.formats.agents.harbor_folders import is_side_file
from stepfinder.formats.log_file import Reader

__all__ = ["READERS", "is_side_file"]

READERS: dict[str, Reader] = {}
