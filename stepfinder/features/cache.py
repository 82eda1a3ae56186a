"""The embedding cache: one SQLite file for each encoder and its settings.

A row holds a text's digest, never the text. The cache only ever saves time: a damaged row or
file is computed again, and a cache that cannot be written is done without.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from stepfinder.console import warn
from stepfinder.features.encoders import EncoderConfig
from stepfinder.features.encoders.checkpoint import local_folder
from stepfinder.numerics import Floats
from stepfinder.paths import cache_dir

FORMAT_VERSION = 1
# Named one by one, so that a setting added later cannot rename the caches that users have.
_SETTINGS = (
    "kind",
    "name",
    "revision",
    "pooling",
    "normalize",
    "max_tokens",
    "layers",
    "prefix",
    "precision",
)
_COLUMNS = "digest BLOB PRIMARY KEY, vector BLOB, truncated INTEGER, checksum INTEGER"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_KEYS_A_QUERY = 500


class Entry(NamedTuple):
    vector: Floats
    truncated: bool


class CacheFile:
    """A SQLite table of rows by their digest. No fault of the file stops the caller."""

    def __init__(self, path: Path, table: str, columns: str, title: str) -> None:
        self.path, self._table, self._columns, self._title = path, table, columns, title
        self._warned = False

    def rows(self, digests: Sequence[bytes]) -> Iterator[tuple[Any, ...]]:
        if not self.path.exists():
            return
        with self._tolerating_faults(), self._connection() as database:
            for start in range(0, len(digests), _KEYS_A_QUERY):
                asked = digests[start : start + _KEYS_A_QUERY]
                query = f"SELECT * FROM {self._table} WHERE digest IN ({_marks(asked)})"
                # A damaged index can answer with a row that was not asked for.
                known = set(asked)
                yield from (row for row in database.execute(query, asked) if row[0] in known)

    def write(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """All of the rows or none."""
        if not rows:
            return
        statement = f"INSERT OR REPLACE INTO {self._table} VALUES ({_marks(rows[0])})"
        with self._tolerating_faults(), self._connection() as database, database:
            database.executemany(statement, rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The rollback journal, unlike WAL, also works on a cluster's shared file system.
        with closing(sqlite3.connect(self.path, timeout=120)) as database:
            database.execute(f"CREATE TABLE IF NOT EXISTS {self._table} ({self._columns})")
            yield database

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if not isinstance(error, OSError) and code in _DAMAGED:
                warn(f"the {self._title} {self.path} was damaged and is being rebuilt.")
                with suppress(OSError):
                    self.path.unlink()
            elif not self._warned:
                self._warned = True
                warn(f"cannot use the {self._title} {self.path} ({error}); going on without it.")


class EmbeddingCache:
    def __init__(self, config: EncoderConfig) -> None:
        self.path = cache_dir() / "embeddings" / f"v{FORMAT_VERSION}" / f"{_key(config)}.sqlite"
        self._file = CacheFile(self.path, "embeddings", _COLUMNS, "embedding cache")

    def get(self, texts: Sequence[str]) -> dict[str, Entry]:
        text_of = {_digest(text): text for text in texts}
        return {
            text_of[digest]: Entry(np.frombuffer(vector, "<f4"), bool(cut))
            for digest, vector, cut, checksum in self._file.rows(list(text_of))
            if checksum == _checksum(digest, vector, cut)
        }

    def put(self, entries: Mapping[str, Entry]) -> None:
        rows = [
            (_digest(text), entry.vector.astype("<f4").tobytes(), int(entry.truncated))
            for text, entry in entries.items()
        ]
        self._file.write([(*row, _checksum(*row)) for row in rows])

    @contextmanager
    def turn_to_encode(self) -> Iterator[None]:
        """Make parallel jobs take turns, so that none repeats another's work."""
        with ExitStack() as stack:
            with suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path.with_suffix(".lock")))
            yield


def _marks(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))


def _key(config: EncoderConfig) -> str:
    settings = {name: asdict(config)[name] for name in _SETTINGS}
    if config.kind != "bag_of_words" and (folder := local_folder(config.name)):
        settings |= {"name": str(folder), "files": _file_stamps(folder)}
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:20]


def _file_stamps(folder: Path) -> list[tuple[str, int, int]]:
    files = [*folder.glob("*"), *folder.glob("1_Pooling/*")]
    stats = {str(file.relative_to(folder)): file.stat() for file in files if file.is_file()}
    return [(name, stats[name].st_size, stats[name].st_mtime_ns) for name in sorted(stats)]


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def _checksum(digest: bytes, vector: object, truncated: object) -> int:
    if not isinstance(vector, bytes):
        return -1
    return zlib.crc32(digest + vector + repr(truncated).encode())
