"""JSON that a tracer cut at its length limit."""

import re
from typing import Any

from stepfinder.formats.values import decoded

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+(")?|[\[\]{},]', re.DOTALL)
_STARTS_AS_JSON = re.compile(r'\s*+(\[\s*+)*+\{\s*+"')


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
