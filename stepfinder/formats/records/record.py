"""One value of a file, or the reason why it cannot be parsed."""

import json
import re
from dataclasses import dataclass
from typing import Any

from stepfinder.errors import LogError
from stepfinder.formats.limits import MAX_DEPTH, TOO_DEEP, too_deep
from stepfinder.formats.values import as_list

# Past this many, the file is not a log with a few bad records, and going on only takes time.
MAX_DAMAGED = 200
# Not strict: logs written by hand have raw tabs and line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,\x1e]*+")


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

    def tolerated(self) -> "Record":
        """A damaged line costs one event. A damaged document could cost any number of them."""
        if self.ends_file:
            raise self.error()
        return self


def within(outer: str, inner: str, joint: str = ", ") -> str:
    """One place inside another: `line 2, messages[3]`."""
    return joint.join(part for part in (outer, inner) if part)


def listed(values: object, path: str) -> list[Record]:
    return [Record(value, f"{path}[{index}]") for index, value in enumerate(as_list(values))]


def given_up(record: Record) -> Record:
    problem = f"reading stopped here, after {MAX_DAMAGED} damaged records. Export the file again."
    return Record(None, record.place, problem, ends_file=True)


def after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def decode(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if text.count("{", start, end) + text.count("[", start, end) > MAX_DEPTH and too_deep(value):
        raise RecursionError
    return value, end


def describe(error: Exception, unit: str) -> str:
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
