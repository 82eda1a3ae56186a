"""Whole JSON documents, and a top-level list an item at a time."""

import codecs
import json
import re
from collections.abc import Iterator

from stepfinder.formats.records.record import (
    MAX_DAMAGED,
    Record,
    after_gap,
    decode,
    describe,
    given_up,
)

_WINDOW = 2**22
OPENING_LINE = re.compile(rb'^(?:[\[{][ \t]*$|\[?\{")', re.MULTILINE)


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
            self._move(after_gap(self._text, self._position))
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
                value, end = decode(self._text, self._position)
            except (ValueError, RecursionError) as error:
                if self._may_go_on(error) and self._widen():
                    continue
                broken_at = getattr(error, "pos", self._position)
                line = self.line + self._text.count("\n", self._position, broken_at)
                return Record(None, f"line {line}", describe(error, "text"), ends_file=True)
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


def document_records(data: bytes, warnings: list[str]) -> Iterator[Record]:
    """One JSON document, or several in a row, as a console exporter prints them."""
    start = 0
    if not re.match(rb'\s*+(?:\{|\[\s*+(?:[\[\]{"]|null|$))', data):
        opening = OPENING_LINE.search(data, 0, 4096)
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
        if record.damage and (not count or damaged > MAX_DAMAGED):
            yield given_up(record) if count else record
            return
        if record.damage:
            yield Record(None, record.place, record.damage)
            scanner.skip_to_next_object()
        else:
            yield record if count or scanner.peek() == "{" else Record(record.value, "")
        count += 1
