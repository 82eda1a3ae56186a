"""A secret's place in a text, and the placeholder that stands in for it."""

import hmac
import os
import re
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import ascii_lowercase
from typing import Literal, NamedTuple

from stepfinder.console import warn
from stepfinder.paths import cache_dir

Kind = Literal["KEY", "PASSWORD", "EMAIL", "USER", "PHONE", "CARD"]

_KEY_VARIABLE = "STEPFINDER_REDACT_KEY"


class Secret(NamedTuple):
    start: int
    end: int
    kind: Kind
    value: str
    """The same for each way of writing it."""


def credential(kind: Kind, text: str, start: int, end: int) -> Secret:
    """Escaping and line breaks differ between copies of one value."""
    return Secret(start, end, kind, re.sub(r"\\+[nr]?|\s", "", text[start:end]))


def placeholder(secret: Secret) -> str:
    """From a keyed hash, since a plain one is reversed by trying every phone number."""
    digest = hmac.digest(hash_key(), secret.value.encode(errors="surrogatepass"), "sha256")
    # Digits and letters alternate, so the checks take it for no word, number or order id.
    pairs = (f"{digest[n] % 10}{ascii_lowercase[digest[-n - 1] % 26]}" for n in range(5))
    return f"[{secret.kind}-{''.join(pairs)}]"


def hash_key() -> bytes:
    return os.fsencode(os.environ.get(_KEY_VARIABLE, "")) or _kept_key(cache_dir())


@cache
def _kept_key(folder: Path) -> bytes:
    path, fresh = folder / "redaction.key", secrets.token_hex(32).encode()
    try:
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            # Readable by its owner alone. Of processes that start together, the first link wins.
            with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
                file.write(fresh)
                with suppress(FileExistsError):
                    os.link(file.name, path)
        return path.read_bytes() or fresh
    except OSError as error:
        warn(
            f"cannot keep a key in the cache folder ({error.strerror}), so the next command's "
            f"placeholders will differ. Set {_KEY_VARIABLE} to a long random text."
        )
        return fresh
