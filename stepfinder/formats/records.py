"""The values of a JSON, JSON Lines or Parquet file, one at a time."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from stepfinder.errors import LogError, import_extra
from stepfinder.formats.limits import MAX_DEPTH, TOO_DEEP, check_size, too_deep
from stepfinder.formats.python_repr import MAX_LENGTH, from_repr

# Not strict: logs written by hand have raw tabs and line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)
_WINDOW = 2**22
# Past this many, the file is not a log with a few bad records, and going on only takes time.
_MAX_DAMAGED = 200
_NOT_SPACE = re.compile(rb"\S")
_GAP = re.compile(r"[\s,\x1e]*+")
_OBJECT = re.compile(r'\{"')
_OPENING_LINE = re.compile(rb'^(?:[\[{][ \t]*$|\[?\{")', re.MULTILINE)
_PRINTED = re.compile(rb"[\s\[]*+(?:\{\s*+'|[A-Z]\w{0,40}+\(\s*+\w{1,40}+=|\(')")


@dataclass(frozen=True, slots=True)
class Record:
    """A line of JSON Lines, an item of a top-level list, a Parquet row, or a whole document."""

    value: Any
    place: str
    """Such as `line 3` or `[2]`. Empty for a whole document."""
    damage: str | None = None
    """Why there is no value."""
    ends_file: bool = False
    """Whether the damage makes the rest of the file unreadable."""

    def error(self) -> LogError:
        return LogError(within(self.place, str(self.damage), ": "))


def within(outer: str, inner: str, joint: str = ", ") -> str:
    """One place inside another: `line 2, messages[3]`."""
    return joint.join(part for part in (outer, inner) if part)


def json_records(data: bytes, warnings: list[str]) -> Iterator[Record]:
    if data.startswith(b"data: {"):
        # Server-sent events, as `curl` saves them.
        data = data.replace(b"\ndata: {", b"\n{").removeprefix(b"data: ")
    return (_printed if is_printed(data) else _json)(data, warnings)


def is_printed(data: bytes) -> bool:
    return _PRINTED.match(data) is not None


def _json(data: bytes, warnings: list[str]) -> Iterator[Record]:
    return _lines(data, warnings) if _is_json_lines(data) else _documents(data, warnings)


def _printed(data: bytes, warnings: list[str]) -> Iterator[Record]:
    """What Python prints for a list or a dict, unless that is only a title above JSON."""
    printed = from_repr(data.decode()) if len(data) <= MAX_LENGTH else None
    if isinstance(printed, list):
        yield from (Record(item, f"[{index}]") for index, item in enumerate(printed))
    elif printed:
        yield Record(printed, "")
    elif _OPENING_LINE.search(data, 1, 4096) and len(data) <= MAX_LENGTH:
        yield from _json(data, warnings)
    else:
        is_long = len(data) > MAX_LENGTH
        cause = f"over the limit of {MAX_LENGTH >> 20} MB" if is_long else "cut off or not all data"
        problem = f"this is printed Python, and it is {cause}. Save it with json.dump instead."
        yield Record(None, "", problem, ends_file=True)


def _is_json_lines(data: bytes) -> bool:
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


def _lines(data: bytes, warnings: list[str]) -> Iterator[Record]:
    strays = []
    damaged_in_a_row = 0
    for number, line in enumerate(io.BytesIO(data), 1):
        if b"{" in line or b"}" in line or line.lstrip().startswith((b'"', b"[[", b"[]", b'["')):
            for record in _line_values(line.decode(), f"line {number}"):
                damaged_in_a_row = damaged_in_a_row + 1 if record.damage else 0
                if damaged_in_a_row > _MAX_DAMAGED:
                    yield _given_up(record)
                    return
                yield record
        elif line.strip():
            strays.append(number)
    if strays:
        more = f" and {len(strays) - 1} more" if strays[1:] else ""
        warnings.append(f"skipped text that is not JSON (line {strays[0]}{more})")


def _given_up(record: Record) -> Record:
    problem = f"reading stopped here, after {_MAX_DAMAGED} damaged records. Export the file again."
    return Record(None, record.place, problem, ends_file=True)


def _line_values(line: str, place: str) -> Iterator[Record]:
    """Usually one value, but a lost line break leaves two."""
    position = _after_gap(line, 0)
    while position < len(line):
        if line[position] not in "{[":
            yield Record(None, place, "the JSON record has lost its start. Export it again.")
            return
        try:
            value, position = _decode(line, position)
        except (ValueError, RecursionError) as error:
            yield Record(None, place, _describe(error, "record"))
            yield from (Record(value, place) for value in _whole_after_cut(line, position))
            return
        yield Record(value, place)
        position = _after_gap(line, position)


def _whole_after_cut(line: str, start: int) -> list[Any]:
    """The record that a writer appended to a cut one, if the line ends with one."""
    first_key = line[start : line.find(":", start) + 1]
    for opening in islice(_OBJECT.finditer(line, start + 1), _MAX_DAMAGED):
        at = opening.start()
        # Where a value may stand, it is more likely a part of the cut record.
        is_inner = line[max(start, at - 20) : at].rstrip().endswith((":", ",", "["))
        if is_inner and (first_key == '{"type":' or not line.startswith(first_key, at)):
            continue
        with suppress(ValueError, RecursionError):
            value, end = _decode(line, at)
            if _after_gap(line, end) == len(line):
                return [value]
    return []


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _decode(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if text.count("{", start, end) + text.count("[", start, end) > MAX_DEPTH and too_deep(value):
        raise RecursionError
    return value, end


def _describe(error: Exception, unit: str) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return "a number has thousands of digits. Write it as a string."
    rest = error.doc[error.pos : error.pos + 100].strip()
    if error.msg.startswith("Unterminated") or re.fullmatch(r"[\\\w.-]{0,6}", rest):
        return f"the JSON {unit} is cut off before its end. Export it again."
    near = error.doc[error.pos : error.pos + 24].partition("\n")[0]
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"the JSON {unit} is damaged ({cause}, at {near!r}). Correct it or export it again."


class _Scanner:
    """Decodes values from a window on the file, so that a long list is never held whole."""

    def __init__(self, data: bytes, start: int) -> None:
        self._data, self._offset = data, start
        self._utf8 = codecs.getincrementaldecoder("utf-8")()
        self._text, self._position = "", 0
        self.line = data.count(b"\n", 0, start) + 1

    def peek(self) -> str:
        """The next character that is not a space or a comma. Empty at the end."""
        while True:
            self._move(_after_gap(self._text, self._position))
            if self._position < len(self._text) or not self._widen():
                return self._text[self._position : self._position + 1]

    def skip(self) -> None:
        self._move(self._position + 1)

    def skip_to_next_object(self) -> None:
        while (found := self._text.find("\n{", self._position)) < 0:
            if not self._widen():
                found = len(self._text)
                break
        self._move(found)

    def record(self, place: str) -> Record:
        while True:
            try:
                value, end = _decode(self._text, self._position)
            except (ValueError, RecursionError) as error:
                if self._may_go_on(error) and self._widen():
                    continue
                broken_at = getattr(error, "pos", self._position)
                line = self.line + self._text.count("\n", self._position, broken_at)
                return Record(None, f"line {line}", _describe(error, "text"), ends_file=True)
            if end < len(self._text) or not self._widen():
                self._move(end)
                return Record(value, place)

    def _may_go_on(self, error: Exception) -> bool:
        if not isinstance(error, json.JSONDecodeError):
            return False
        return error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16

    def _move(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _widen(self) -> bool:
        if self._offset >= len(self._data):
            return False
        rest = self._text[self._position :]
        end = self._offset + max(_WINDOW, 7 * len(rest))
        self._text = rest + self._utf8.decode(memoryview(self._data)[self._offset : end])
        self._position, self._offset = 0, end
        return True


def _documents(data: bytes, warnings: list[str]) -> Iterator[Record]:
    """One JSON document, or several in a row, as a console exporter prints them."""
    start = 0
    if not re.match(rb'\s*+(?:\{|\[\s*+(?:[\[\]{"]|null|$))', data):
        opening = _OPENING_LINE.search(data, 0, 4096)
        if opening is None:
            return
        start = opening.start()
        warnings.append("skipped the text above the JSON (line 1)")
    scanner = _Scanner(data, start)
    if scanner.peek() == "[":
        yield from _items(scanner, warnings)
    else:
        yield from _objects(scanner, warnings)


def _items(scanner: _Scanner, warnings: list[str]) -> Iterator[Record]:
    scanner.skip()
    index = 0
    while scanner.peek() != "]":
        record = scanner.record(f"[{index}]")
        yield record
        if record.damage:
            return
        index += 1
    scanner.skip()
    if scanner.peek() in ("[", "{"):
        problem = "more JSON follows the list. Put each document in a file of its own."
        yield Record(None, f"line {scanner.line}", problem, ends_file=True)
    elif scanner.peek():
        warnings.append(f"skipped the text below the JSON (line {scanner.line})")


def _objects(scanner: _Scanner, warnings: list[str]) -> Iterator[Record]:
    count = damaged = 0
    while mark := scanner.peek():
        line = scanner.line
        if mark != "{":
            warnings.append(f"skipped text that is not JSON (line {line})")
            scanner.skip_to_next_object()
            continue
        record = scanner.record(f"line {line}")
        damaged += bool(record.damage)
        if record.damage and (not count or damaged > _MAX_DAMAGED):
            yield _given_up(record) if count else record
            return
        if record.damage:
            yield Record(None, record.place, record.damage)
            scanner.skip_to_next_object()
        else:
            yield record if count or scanner.peek() == "{" else Record(record.value, "")
        count += 1


def parquet_records(data: bytes) -> Iterator[Record]:
    parquet = import_extra("pyarrow.parquet", extra="parquet", purpose="Reading Parquet")
    import pyarrow

    size = row = 0
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), unpacked=True)
        for batch in file.iter_batches(batch_size=32, use_threads=False):
            size += batch.nbytes
            check_size(size, unpacked=True)
            for value in batch.to_pylist():
                yield Record(value, f"row {row}")
                row += 1
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        problem = f"the Parquet file is damaged or cut off ({error}). Copy or export it again."
        yield Record(None, "", problem, ends_file=True)
