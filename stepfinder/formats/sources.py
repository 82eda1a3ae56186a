"""Which files the sources stand for, and the id of each."""

import io
import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from stepfinder.errors import LogError
from stepfinder.formats.agents.folders import is_side_file
from stepfinder.formats.decoding import load
from stepfinder.formats.limits import check_size

STDIN = "-"

_NEVER_LOGS = re.compile(
    r"(?:readme|licen[cs]es?|copying|notice|changelog|citation|makefile|dockerfile)"
    r"(?:-\w+)?(?:\.(?:md|txt|rst|cff))?|requirements[\w-]*\.txt|thumbs\.db|desktop\.ini|~\$.*|.*~"
    r"|__macosx|__pycache__|node_modules|agent-\w+\.meta\.json"
    r"|.*\.(?:png|jpe?g|gif|svg|webp|ico|pdf|html?|css|js|py|pyc|ipynb|sh|toml|ya?ml|lock"
    r"|safetensors|npy|npz|pt|ckpt|mp[34]|wav)",
    re.IGNORECASE,
)
_DOCUMENTS = (".md", ".rst", ".ini", ".cfg", ".xml")


@dataclass(frozen=True, slots=True)
class Source:
    path: Path | None
    """None for standard input."""
    id: str
    in_folder: bool = False

    @property
    def name(self) -> str:
        return "stdin" if self.path is None else str(self.path)

    @property
    def may_be_prose(self) -> bool:
        """A document found in a folder is read if it holds a log, and passed over if not."""
        return self.in_folder and self.name.lower().endswith(_DOCUMENTS)

    def load(self) -> bytes:
        if self.path is None:
            return load(_standard_input())
        check_size(self.path.stat().st_size)
        with self.path.open("rb") as stream:
            return load(stream)


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise LogError("standard input is closed. Pipe a log in, or name a file.")
    if hasattr(sys.stdin, "buffer"):
        return sys.stdin.buffer
    # Notebooks replace it with a stream of text.
    return io.BytesIO(sys.stdin.read().encode(errors="replace"))


def list_sources(given: Iterable[str | os.PathLike[str]]) -> list[Source | LogError]:
    found = [item for source in given for item in _expand(os.fspath(source))]
    # Files that share an id are told apart by their folders, and then by their extensions.
    return _told_apart(_told_apart(found, _without_extension), Path.as_posix)


def _told_apart(
    found: list[Source | LogError], longer_id: Callable[[Path], str]
) -> list[Source | LogError]:
    uses = Counter(item.id for item in found if isinstance(item, Source))
    return [
        replace(item, id=longer_id(item.path))
        if isinstance(item, Source) and item.path and uses[item.id] > 1
        else item
        for item in found
    ]


def _expand(source: str) -> list[Source | LogError]:
    if source == STDIN:
        return [Source(None, "stdin")]
    if not source.strip() or "\0" in source:
        return [LogError(f"{source!r} is not a path. Give a log file, a folder, or - for stdin.")]
    root = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown user)
    if not os.path.isdir(root):  # noqa: PTH112 (Path's raises for a name that is too long)
        return [Source(root, _without_extension(Path(root.name)))]
    found: list[Source | LogError] = [
        item if isinstance(item, LogError) else Source(item, _id_under(root, item), in_folder=True)
        for item in _walk(root, frozenset())
    ]
    found = _told_apart(found, lambda path: path.relative_to(root).as_posix())
    return found or [LogError(f"{root}: the folder holds no log files. Check the path.")]


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path | LogError]:
    real = folder.resolve()
    if real in above:
        return
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
    except OSError as error:
        yield LogError(f"{folder}: the folder cannot be listed ({error.strerror}).")
        return
    for path in entries:
        if path.name.startswith(".") or _NEVER_LOGS.fullmatch(path.name) or is_side_file(path):
            continue
        try:
            mode = path.stat().st_mode
        except OSError:
            # A broken link: opening it gives the error.
            mode = stat.S_IFREG
        if stat.S_ISDIR(mode):
            yield from _walk(path, above | {real})
        elif stat.S_ISREG(mode):
            yield path


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _id_under(root: Path, path: Path) -> str:
    return _without_extension(path.relative_to(root))


def _without_extension(path: Path) -> str:
    if path.suffix.lower() == ".gz":
        path = path.parent / path.stem
    return (path.parent / path.stem).as_posix()
