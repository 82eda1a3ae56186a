"""Finding the secrets in a run or a value, and putting placeholders wherever they stand."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import quote

from stepfinder.redaction.credentials import opaque_values, tokens
from stepfinder.redaction.named import field, named
from stepfinder.redaction.personal import cards, emails, phones
from stepfinder.redaction.secret import Secret, placeholder
from stepfinder.trajectory import Trajectory

T = TypeVar("T")
Search = Callable[[str, str], Iterator[Secret]]

_ESCAPE = re.compile(r"\\[nrt]|(?:\x1b|\\u001b)\[[\d;]{0,20}m")
_ENCODED = re.compile(r"%(?:2[0267CF]|3[ACDEF]|0A)|\\u00(?:2[0267]|3[cdeCDE]|a0)")
_JSON_NUMBER = re.compile(r'(?<!\\)": ?(\d{1,20})\s?[,}\n]')
_WORD = re.compile(r"[A-Za-z\d]+")
_WITHIN_A_WORD = re.compile(r"(?<=[A-Za-z\d])[A-Za-z\d]")
_SHORTEST_REPEATED = 6
# Default passwords, which elsewhere in a run are just words.
_ORDINARY = re.compile(
    r"(?i)password|postgres|secret|default|example|testing|ubuntu|docker|database"
)
# Runs are matched by these, so they must come out the same whatever else the run holds.
_NAMES = (".id", ".source", ".question_id", ".seed_log", ".trace_id", ".agent", ".name", ".call")
_DIGESTS = ("fingerprint", "redacted_from")


def redact(value: T) -> T:
    """A run, text or JSON value, with a placeholder, as `[EMAIL-7k3a9m1c2d]`, for each secret.

    Equal values get equal placeholders, and a run keeps its fingerprint, so its labels still match.
    """
    found = cache(_secrets)
    repeats = _Repeats()

    def collect(text: str, name: str) -> str:
        for secret in found(text, name):
            repeats.add(text[secret.start : secret.end], secret)
        return text

    @cache
    def hide(text: str, name: str) -> str:
        return _replaced(
            text, [*found(text, name), *(() if name in _NAMES else repeats.within(text))]
        )

    _mapped(value, collect)
    hidden = _mapped(value, hide)
    if isinstance(value, Trajectory):
        return cast(T, hidden.standing_for(value))
    return cast(T, hidden)


def first_credential(text: str) -> Secret | None:
    """A key, password or card number, if the text holds one. It needs no key for placeholders."""
    return next((one for one in _found(text, (tokens, cards)) if one.kind != "PHONE"), None)


def _secrets(text: str, name: str) -> list[Secret]:
    if whole := field(name, text):
        return [whole]
    if len(text) < _SHORTEST_REPEATED:
        return []
    return list(_found(text, (tokens, emails, cards, phones)))


def _found(text: str, searches: Iterable[Search]) -> Iterator[Secret]:
    lines = _blanked(_ESCAPE, text)
    plain = _blanked(_ENCODED, lines)
    for search in searches:
        yield from search(text, plain)
    yield from named(text, lines)
    yield from opaque_values(text, lines)


def _blanked(escape: re.Pattern[str], text: str) -> str:
    """So that a word starts after `\\n` or `%20`. Every character keeps its position."""
    return escape.sub(lambda found: "\v" * len(found[0]), text)


class _Repeats:
    """Finds a secret where nothing marks it as one, in one pass however many secrets there are."""

    def __init__(self) -> None:
        self._known: dict[str, Secret] = {}
        # For a secret's longest word: how far into the secret it starts, and the secret's length.
        self._shapes: dict[str, set[tuple[int, int]]] = defaultdict(set)

    def add(self, written: str, found: Secret) -> None:
        if written in self._known or _ORDINARY.fullmatch(written):
            return
        for form, secret in _forms(written, found):
            word = max(
                _WORD.finditer(_blanked(_ESCAPE, form)), key=lambda one: len(one[0]), default=None
            )
            # A long value made of short words would be compared at each of them.
            if word and _SHORTEST_REPEATED <= len(form) <= 50 * len(word[0]):
                self._known.setdefault(form, secret)
                self._shapes[word[0]].add((word.start(), len(form)))

    def within(self, text: str) -> Iterator[Secret]:
        plain = _blanked(_ESCAPE, text) if self._known else ""
        for word in _WORD.finditer(plain):
            for offset, length in self._shapes.get(word[0], ()):
                start = word.start() - offset
                end = start + length
                secret = self._known.get(text[start:end]) if start >= 0 else None
                if (
                    secret
                    and not _WITHIN_A_WORD.match(plain, start)
                    and not _WITHIN_A_WORD.match(plain, end)
                ):
                    yield secret._replace(start=start, end=end)


def _forms(written: str, secret: Secret) -> list[tuple[str, Secret]]:
    """The other ways in which a run may spell the secret, or give it away."""
    if secret.kind != "EMAIL":
        escaped = json.dumps(written)[1:-1], quote(written, "", errors="replace")
        return [(form, secret) for form in (written, secret.value, *escaped)]
    # Left in, a user name taken from an address would also look invented to the checks.
    mailbox = secret.value.partition("@")[0]
    if not re.match(r"[a-z]+[\d._]", mailbox):
        return []
    forms = mailbox, "_".join(re.findall(r"[a-z]+|\d+", mailbox))
    return [(form, secret._replace(kind="USER", value=form)) for form in forms]


def _replaced(text: str, secrets: list[Secret]) -> str:
    """Secrets that overlap go together, under the first one's placeholder."""
    pieces, done = [], 0
    for secret in sorted(secrets, key=lambda one: (one.start, -one.end)):
        if secret.start >= done:
            # JSON must stay JSON where a number goes.
            is_number = _JSON_NUMBER.match(
                text, max(text.rfind('"', max(secret.start - 3, 0), secret.start), 0)
            )
            mark = '"' if is_number and is_number.span(1) == secret[:2] else ""
            pieces += [text[done : secret.start], mark, placeholder(secret), mark]
        done = max(done, secret.end)
    return "".join([*pieces, text[done:]])


def _mapped(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Applies `change` to every text, with the name of its field, so no new field is missed."""
    if isinstance(value, Enum | bool):
        return value
    if isinstance(value, str):
        return change(value, name)
    if isinstance(value, int):
        digits = str(value) if abs(value) < 10**20 else ""
        return value if (hidden := change(digits, name)) == digits else hidden
    if isinstance(value, Mapping):
        return {_mapped(k, change): _mapped(v, change, str(k)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_mapped(one, change, name) for one in value)
    if is_dataclass(value) and not isinstance(value, type):
        names = [one.name for one in fields(value) if one.name not in _DIGESTS]
        return replace(
            value, **{one: _mapped(getattr(value, one), change, f".{one}") for one in names}
        )
    return value
