"""The values of a JSON, JSON Lines or Parquet file, one at a time."""

import re
from collections.abc import Iterator

from stepfinder.formats.python_repr import MAX_LENGTH, from_repr
from stepfinder.formats.records.documents import OPENING_LINE, document_records
from stepfinder.formats.records.lines import is_json_lines, line_records
from stepfinder.formats.records.parquet import parquet_records
from stepfinder.formats.records.record import Record, listed, within

__all__ = ["Record", "is_printed", "json_records", "listed", "parquet_records", "within"]

_PRINTED = re.compile(rb"[\s\[]*+(?:\{\s*+'|[A-Z]\w{0,40}+\(\s*+\w{1,40}+=|\(')")


def json_records(data: bytes, warnings: list[str]) -> Iterator[Record]:
    if data.startswith(b"data: {"):
        # Server-sent events, as `curl` saves them.
        data = data.replace(b"\ndata: {", b"\n{").removeprefix(b"data: ")
    return (_printed if is_printed(data) else _json)(data, warnings)


def is_printed(data: bytes) -> bool:
    return _PRINTED.match(data) is not None


def _json(data: bytes, warnings: list[str]) -> Iterator[Record]:
    return line_records(data, warnings) if is_json_lines(data) else document_records(data, warnings)


def _printed(data: bytes, warnings: list[str]) -> Iterator[Record]:
    """What Python prints for a list or a dict, unless that is only a title above JSON."""
    printed = from_repr(data.decode()) if len(data) <= MAX_LENGTH else None
    if isinstance(printed, list):
        yield from listed(printed, "")
    elif printed:
        yield Record(printed, "")
    elif OPENING_LINE.search(data, 1, 4096) and len(data) <= MAX_LENGTH:
        yield from _json(data, warnings)
    else:
        is_long = len(data) > MAX_LENGTH
        cause = f"over the limit of {MAX_LENGTH >> 20} MB" if is_long else "cut off or not all data"
        problem = f"this is printed Python, and it is {cause}. Save it with json.dump instead."
        yield Record(None, "", problem, ends_file=True)
