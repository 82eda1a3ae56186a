"""Log files in, trajectories out. docs/formats.md describes the formats and the limits."""

from stepfinder.formats.converted import to_record
from stepfinder.formats.in_memory import from_messages
from stepfinder.formats.log_file import LogFile, Reader
from stepfinder.formats.reading import read, read_each
from stepfinder.formats.registry import format_names

__all__ = ["LogFile", "Reader", "format_names", "from_messages", "read", "read_each", "to_record"]
