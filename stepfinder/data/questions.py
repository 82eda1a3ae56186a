"""Which logs are of the same task: by id, by a cut-off or extended question, or by a near match."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stepfinder.data.near_matches import Wording, components, group_wordings
from stepfinder.trajectory import StepKind, Trajectory

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_WORDS_AT_EACH_END = 500
# A short first message may be any task's. The task is then what the user says up to a value.
_OPENING_WORDS, _CHAT_WORDS = 16, 60
_FEWEST_WORDS = 5
_VALUE = re.compile(r"[^\W_]*\d")
_RERUN = re.compile(r"\b(?:run|trial|attempt|try|take|seed|variant|version|v)\W{0,2}\d+\b")
_UNIQUE_ID = re.compile(r"[0-9a-f][0-9a-f-]{15,}", re.IGNORECASE)
# Shorter instructions, such as "You are a helpful assistant", are many systems'.
_TELLING_PROMPT = 200
_ARRAYS = {"word_pairs": np.uint32, "keys": np.uint64, "values": np.uint32}


@dataclass(frozen=True, slots=True)
class QuestionPrint:
    """Enough to recognise a task again, without its text."""

    keys: frozenset[int]
    """Hashes of which one in common is enough: the task's id, its exact wording, the log."""
    word_pairs: frozenset[int]
    values: frozenset[int] = frozenset()
    """Of the words that hold a digit. They tell apart the questions of one template."""

    @classmethod
    def of(cls, log: Trajectory) -> "QuestionPrint":
        words = task_words(log)
        keys = {f"log {log.fingerprint()}", *_id_keys(log)}
        if words:
            keys.add(f"question {' '.join(words)}")
        values = filter(_VALUE.match, _RERUN.sub("", " ".join(words)).split())
        if len(words) > 2 * _WORDS_AT_EACH_END:
            words = words[:_WORDS_AT_EACH_END] + words[-_WORDS_AT_EACH_END:]
        pairs = (f"{first} {second}" for first, second in pairwise(words))
        return cls(frozenset(map(_hash_key, keys)), _hashed(pairs), _hashed(values))

    @property
    def wording(self) -> Wording:
        return Wording(self.word_pairs, self.values)


def task_words(log: Trajectory) -> list[str]:
    """The words that set the task; none if they could set any task, as "Hi" could."""
    if log.generic_question:
        return []
    words = _words(log.question)
    for step in log.steps if len(words) < _OPENING_WORDS else ():
        if len(words) >= _CHAT_WORDS or (len(words) >= _FEWEST_WORDS and _has_value(words)):
            break
        if step.kind is StepKind.USER and step.content.strip() != log.question.strip():
            words += _words(step.content)
    return words if len(words) >= _FEWEST_WORDS or _has_value(words) else []


def task_name(log: Trajectory) -> str | None:
    """The task's id, or else a digest of its exact wording. Trials of one task share it."""
    return log.question_id or wording_digest(log)


def wording_digest(log: Trajectory) -> str | None:
    words = task_words(log)
    return f"{_hash_key(' '.join(words)):016x}" if words else None


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _has_value(words: Iterable[str]) -> bool:
    return any(map(_VALUE.match, words))


def _id_keys(log: Trajectory) -> list[str]:
    """Unrelated corpora all have a `task_1`, so such an id counts within a corpus or a system."""
    if not log.question_id:
        return []
    if _UNIQUE_ID.search(log.question_id):
        return [f"id {log.question_id}"]
    prompts = [text for _, text in log.instructions if len(text) >= _TELLING_PROMPT]
    corpus = Path(log.corpus or "")
    scopes = [corpus.resolve() if log.corpus and corpus.exists() else corpus, *prompts[:1]]
    return [f"id {scope} {log.question_id}" for scope in scopes]


def _hashed(texts: Iterable[str]) -> frozenset[int]:
    return frozenset(zlib.crc32(text.encode()) for text in texts)


def group_by_question(logs: Sequence[Trajectory]) -> list[int]:
    """A group number for each log. Logs of one task, and their variants, share a number."""
    position = {log.id: index for index, log in enumerate(logs)}
    variants = [
        (index, position[log.seed_log])
        for index, log in enumerate(logs)
        if log.seed_log in position and not task_words(log)
    ]
    return _components([QuestionPrint.of(log) for log in logs], variants)


def shares_question(logs: Sequence[Trajectory], seen: Sequence[QuestionPrint]) -> list[bool]:
    """For each log, whether its task is among those `seen`."""
    groups = _components([*map(QuestionPrint.of, logs), *seen], [])
    seen_groups = set(groups[len(logs) :])
    return [group in seen_groups for group in groups[: len(logs)]]


def without_questions_of(
    logs: Sequence[Trajectory], others: Sequence[Trajectory]
) -> list[Trajectory]:
    """The logs whose task is not one of `others`' tasks."""
    groups = group_by_question([*logs, *others])
    taken = set(groups[len(logs) :])
    return [log for log, group in zip(logs, groups, strict=False) if group not in taken]


def prints_to_arrays(prints: Sequence[QuestionPrint]) -> dict[str, NDArray[np.generic]]:
    """Flat arrays for a safetensors file. Logs with one wording are stored once."""
    merged: dict[Wording, set[int]] = {}
    unworded = []
    for question in prints:
        if question.word_pairs:
            merged.setdefault(question.wording, set()).update(question.keys)
        else:
            unworded.append((question.wording, set(question.keys)))
    rows = [(one.pairs, keys, one.values) for one, keys in [*merged.items(), *unworded]]
    return {
        "sizes": np.array([list(map(len, row)) for row in rows], dtype=np.int64).reshape(-1, 3),
        **{
            name: np.array([h for row in rows for h in sorted(row[column])], dtype=dtype)
            for column, (name, dtype) in enumerate(_ARRAYS.items())
        },
    }


def prints_from_arrays(arrays: dict[str, NDArray[np.generic]]) -> list[QuestionPrint]:
    """A model of the first release has no column of values."""
    ends = np.cumsum(arrays["sizes"].astype(np.int64), axis=0).T
    columns = [
        [frozenset(part.tolist()) for part in np.split(arrays[name], column)[:-1]]
        for name, column in zip(_ARRAYS, ends, strict=False)
    ]
    return [QuestionPrint(k, pairs, *values) for pairs, k, *values in zip(*columns, strict=True)]


def _hash_key(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest())


def _components(prints: Sequence[QuestionPrint], links: list[tuple[int, int]]) -> list[int]:
    if not prints:
        return []
    first_with_key: dict[int, int] = {}
    first_with_wording: dict[Wording, int] = {}
    links = list(links)
    for index, question in enumerate(prints):
        links += [(index, first_with_key.setdefault(key, index)) for key in question.keys]
        if question.word_pairs:
            links.append((index, first_with_wording.setdefault(question.wording, index)))
    owners = list(first_with_wording.values())
    for group in group_wordings(list(first_with_wording)):
        links += [(owners[group[0]], owners[member]) for member in group]
    return [int(group) for group in components(len(prints), *zip(*links, strict=True))]
