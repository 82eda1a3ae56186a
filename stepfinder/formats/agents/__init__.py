"""Evaluation harnesses and coding agents: a strict reader for each tool's own log."""

from stepfinder.formats.log_file import Reader

READERS: dict[str, Reader] = {}
