"""Whether a log looks like a model's training logs, which is when its confidence can be trusted.

An agent system shows in its habits, whatever the task: who speaks, and how the steps open.
A run's habits are hashed into a short unit vector, its sketch. The profile keeps the
sketches of training logs, and calls a run familiar when it is close to one of them.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stepfinder.features.signals.text import name_words, words_of
from stepfinder.scoring.saved_part import reading_saved
from stepfinder.trajectory import Trajectory, base_agent

FORMAT_VERSION = 1

_WIDTH = 512
_MOST_SKETCHES = 256
_OPENING_CHARACTERS = 120
_OPENING_WORDS = 4
# Names make up a third of the cosine, too little alone: many systems have an `assistant`.
_NAME_WEIGHT = np.float32(0.7)
# A run may be this much less like a training log than that log's own nearest neighbour is.
_MARGIN = 0.75
# An odd training log has no near neighbour, and must not make everything look familiar.
_LOWEST_THRESHOLD = 0.4


@dataclass(frozen=True, eq=False)
class Familiarity:
    sketches: NDArray[np.float16] = field(repr=False)
    thresholds: NDArray[np.float32] = field(repr=False)
    """For each sketch, the cosine that a run must reach. Uniform systems get strict ones."""

    @cached_property
    def _wide_sketches(self) -> NDArray[np.float32]:
        return self.sketches.astype(np.float32)

    def similarity(self, trajectory: Trajectory) -> float:
        """How close the run comes to a training log, where 1 or more is familiar."""
        # Not `@`, whose threads would fight those of a batch's other workers.
        cosines = np.einsum("ij,j->i", self._wide_sketches, _sketch(trajectory))
        return float((cosines / self.thresholds).max())

    def is_familiar(self, trajectory: Trajectory) -> bool:
        return self.similarity(trajectory) >= 1

    def to_saved(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "sketches": self.sketches,
            "sketch_thresholds": self.thresholds,
        }
        return arrays, {"format_version": FORMAT_VERSION}

    @classmethod
    def from_saved(cls, arrays: Mapping[str, NDArray[Any]], config: Mapping[str, Any]) -> Self:
        with reading_saved("profile of its training logs", config, FORMAT_VERSION):
            sketches = np.asarray(arrays["sketches"], dtype=np.float16)
            thresholds = np.asarray(arrays["sketch_thresholds"], dtype=np.float32)
            if not thresholds.size or sketches.shape != (*thresholds.shape, _WIDTH):
                raise ValueError("its sketches and their thresholds don't line up")
            if not (np.isfinite(sketches).all() and (thresholds > 0).all()):
                raise ValueError("a value is out of range")
            return cls(sketches, thresholds)


def fit_familiarity(logs: Sequence[Trajectory], groups: Sequence[int]) -> Familiarity:
    """`groups` gives each log's question. Only logs of other questions count as neighbours."""
    sketches = np.stack([_sketch(log) for log in logs])
    kept = _spread_out(sketches)
    questions = np.asarray(groups)
    cosines = sketches[kept] @ sketches.T
    nearest = np.where(questions[kept, None] == questions, 0, cosines).max(axis=1)
    thresholds = np.maximum(_MARGIN * nearest, _LOWEST_THRESHOLD)
    return Familiarity(sketches[kept].astype(np.float16), thresholds.astype(np.float32))


def _spread_out(sketches: NDArray[np.float32]) -> list[int]:
    """Pick the log least like those picked so far, again and again, so that no style is lost."""
    kept: list[int] = []
    nearest = np.full(len(sketches), -np.inf)
    while len(kept) < min(len(sketches), _MOST_SKETCHES):
        kept.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, sketches @ sketches[kept[-1]])
        nearest[kept[-1]] = np.inf
    return kept


def _sketch(trajectory: Trajectory) -> NDArray[np.float32]:
    steps = trajectory.steps
    openings = (words_of(step.content[:_OPENING_CHARACTERS])[:_OPENING_WORDS] for step in steps)
    pairs = (" ".join(pair) for words in openings for pair in pairwise(["", *words]))
    names = (word for step in steps for word in name_words(base_agent(step.agent)))
    return _unit(_hashed("opening", pairs) + _NAME_WEIGHT * _hashed("name", names))


def _hashed(aspect: str, items: Iterable[str]) -> NDArray[np.float32]:
    vector = np.zeros(_WIDTH, dtype=np.float32)
    for item, count in Counter(items).items():
        digest = zlib.crc32(f"{aspect} {item}".encode(errors="replace"))
        # Random signs make collisions cancel out instead of adding up to a likeness.
        vector[digest % _WIDTH] += math.sqrt(count) * (1 if digest >> 31 else -1)
    return _unit(vector)


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / np.float32(np.linalg.norm(vector) or 1)
