"""JSON Lines, where a cut or spliced line costs only itself."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from stepfinder.formats.records.record import (
    MAX_DAMAGED,
    Record,
    after_gap,
    decode,
    describe,
    given_up,
)

_NOT_SPACE = re.compile(rb"\S")
_OBJECT = re.compile(r'\{"')


def is_json_lines(data: bytes) -> bool:
    opening = _NOT_SPACE.search(data)
    line_end = data.find(b"\n", opening.start()) if opening else -1
    if line_end < 0 or not _NOT_SPACE.search(data, line_end):
        return False
    lines = list(islice(filter(None, map(bytes.rstrip, io.BytesIO(data))), 8))
    if lines[0].strip() in (b"[", b"{"):
        return False
    if _is_record(lines[0].lstrip()):
        return True
    return sum(map(_is_record, lines)) >= min(2, len(lines) / 2)


def _is_record(line: bytes) -> bool:
    if line[:1] not in (b"{", b"[") or line[-1:] not in (b"}", b"]"):
        return False
    return all(record.damage is None for record in _line_values(line.decode(), ""))


def line_records(data: bytes, warnings: list[str]) -> Iterator[Record]:
    strays = []
    damaged_in_a_row = 0
    for number, line in enumerate(io.BytesIO(data), 1):
        if b"{" in line or b"}" in line or line.lstrip().startswith((b'"', b"[[", b"[]", b'["')):
            for record in _line_values(line.decode(), f"line {number}"):
                damaged_in_a_row = damaged_in_a_row + 1 if record.damage else 0
                if damaged_in_a_row > MAX_DAMAGED:
                    yield given_up(record)
                    return
                yield record
        elif line.strip():
            strays.append(number)
    if strays:
        more = f" and {len(strays) - 1} more" if strays[1:] else ""
        warnings.append(f"skipped text that is not JSON (line {strays[0]}{more})")


def _line_values(line: str, place: str) -> Iterator[Record]:
    """Usually one value, but a lost line break leaves two."""
    position = after_gap(line, 0)
    while position < len(line):
        if line[position] not in "{[":
            yield Record(None, place, "the JSON record has lost its start. Export it again.")
            return
        try:
            value, position = decode(line, position)
        except (ValueError, RecursionError) as error:
            yield Record(None, place, describe(error, "record"))
            yield from (Record(value, place) for value in _whole_after_cut(line, position))
            return
        yield Record(value, place)
        position = after_gap(line, position)


def _whole_after_cut(line: str, start: int) -> list[Any]:
    """The record that a writer appended to a cut one, if the line ends with one."""
    first_key = line[start : line.find(":", start) + 1]
    for opening in islice(_OBJECT.finditer(line, start + 1), MAX_DAMAGED):
        at = opening.start()
        # Where a value may stand, it is more likely a part of the cut record.
        is_inner = line[max(start, at - 20) : at].rstrip().endswith((":", ",", "["))
        if is_inner and (first_key == '{"type":' or not line.startswith(first_key, at)):
            continue
        with suppress(ValueError, RecursionError):
            value, end = decode(line, at)
            if after_gap(line, end) == len(line):
                return [value]
    return []
