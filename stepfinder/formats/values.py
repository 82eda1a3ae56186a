"""Tolerant access to parsed JSON, whose shape no log guarantees."""

import json
import math
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

Json = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_NUMBER = re.compile(r"[0-9]{9,20}(\.[0-9]{1,12})?")
_EXIT_CODE = re.compile(
    r"\s*+(?:exitcode: ?|The script ran[^\n]{0,60}?exit code:? \(?)(-?\d{1,9})", re.IGNORECASE
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\s_-]+")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+(")?|[\[\]{},]', re.DOTALL)
_STARTS_AS_JSON = re.compile(r'\s*+(\[\s*+)*+\{\s*+"')
_SEEN_IN_SNAKE_CASE: set[str] = set()
_FLAGS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "y"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "n"), False),
}


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def dicts(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def as_name(value: object) -> str:
    """A name or an id. Anything but a string or an integer is no name."""
    if type(value) is str:
        return uncoloured(value).strip()
    return str(value) if type(value) is int else ""


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def as_flag(value: object) -> bool | None:
    return _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int | float) else None


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """One spelling for `spanId`, `SPAN_ID`, `span-id` and `Span ID`."""
    return _WORD_BREAK.sub("_", name.strip()).lower()


def fields(value: object) -> Json:
    """An object with its keys in snake case. Anything else has no fields."""
    if not isinstance(value, dict):
        return {}
    if _SEEN_IN_SNAKE_CASE.issuperset(value):
        return dict(value)
    record = {snake(str(key)): item for key, item in value.items()}
    if len(_SEEN_IN_SNAKE_CASE) + len(record) < 4096:
        _SEEN_IN_SNAKE_CASE.update(key for key in record if key in value)
    return record


def dig(value: object, *path: str) -> Any:
    for key in path:
        value = as_dict(value).get(key)
    return value


def first(record: Json, *keys: str) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        value = record.get(key)
        if value is not None and (value or not isinstance(value, str | list | dict)):
            return value
    return None


def has_value(record: Json, key: str) -> bool:
    """Tables write a missing value as NaN."""
    value = record.get(key)
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def decoded(value: object) -> Any:
    """The object or list that a string holds as JSON, even if encoded twice; else the value."""
    inner = value
    while isinstance(inner, str) and inner.lstrip()[:1] in ("{", "[", '"'):
        try:
            inner = json.loads(inner, strict=False)
        except (ValueError, RecursionError):
            break
    return inner


def is_cut_json(value: object) -> bool:
    """Whether a value that `decoded` left as text begins like a JSON object or a list of them."""
    return isinstance(value, str) and _STARTS_AS_JSON.match(value) is not None


def mended(text: str) -> Any:
    """What survives of JSON that was cut at a length limit; the text itself if nothing does."""
    whole_escapes = text[:-6] + re.sub(r"\\(u[0-9a-fA-F]{0,3})?$", "", text[-6:])
    ending, last_comma = _missing_ending(whole_escapes)
    value = decoded(whole_escapes + ending)
    if isinstance(value, str):
        # The cut fell in a key or a number, so that member is given up.
        shorter = text[:last_comma]
        value = decoded(shorter + _missing_ending(shorter)[0])
    return text if isinstance(value, str) else value


def _missing_ending(text: str) -> tuple[str, int]:
    """The quote and brackets that would close a piece of JSON, and where its last comma is."""
    closers: list[str] = []
    last_comma = 0
    for token in _JSON_TOKEN.finditer(text):
        mark = token[0][0]
        if mark == ",":
            last_comma = token.start()
        elif mark in "]}":
            del closers[-1:]
        elif not token[1]:
            closers.append({"[": "]", "{": "}"}.get(mark, mark))
    return "".join(reversed(closers)), last_comma


def as_time(value: object) -> datetime | None:
    """ISO 8601, or seconds to nanoseconds since 1970. A time without a zone is taken as UTC."""
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if type(value) not in (str, int, float):
        return None
    try:
        text = str(value).strip()
        if _NUMBER.fullmatch(text):
            return _from_epoch(text)
        return as_time(datetime.fromisoformat(text.removesuffix(" UTC").replace("z", "Z")))
    except (ValueError, OverflowError):
        return None


def _from_epoch(number: str) -> datetime:
    # Digits, not floats: a float cannot hold today's nanoseconds.
    whole, _, fraction = number.partition(".")
    below_seconds = 3 * ((len(whole) - 9) // 3)
    seconds = whole[: len(whole) - below_seconds]
    micro = (whole[len(seconds) :] + fraction).ljust(6, "0")[:6]
    return _EPOCH + timedelta(seconds=int(seconds), microseconds=int(micro))


def exit_failed(output: str) -> bool | None:
    """Whether the report of an AutoGen code executor gives an exit code other than 0."""
    match = _EXIT_CODE.match(output)
    return int(match[1]) != 0 if match else None


def read_error(value: object) -> bool | None:
    """An `error` field, which holds a flag in some logs and the error's text in others."""
    if value is None or value in ("", [], {}):
        return None
    flag = as_flag(value)
    return True if flag is None else flag
