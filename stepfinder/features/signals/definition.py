"""How a signal is declared: a function of the run, with its meaning in words."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from stepfinder.features.signals.run import Run

SUSPICIOUS = 1
NEUTRAL = 0
INNOCENT = -1

_COMMONPLACE = {
    "early_contribution",
    "answer_word_source",
    "approved_next",
    "approves",
    "concludes",
    "obstacle_next",
}


class Hit(NamedTuple):
    """A signal's value at one step, with the words that fill `{detail}` in its explanation."""

    detail: str = ""
    strength: float = 1.0


Hits = Mapping[int, Hit]
Measure = Callable[[Run], Sequence[float] | Hits]
"""Gives a value from 0 to 1 for each step, or hits for the steps where it isn't 0."""
M = TypeVar("M", bound=Measure)


@dataclass(frozen=True, slots=True)
class Signal:
    name: str
    family: str
    measure: Measure
    expected: int
    """Which way the signal should point before any label is seen."""
    high: str
    """What a high value says about a step."""
    low: str
    """What a low value says, or nothing where the absence of something is no evidence to show."""
    special_case: str | None
    """A narrower signal that, where it fires, tells this one's story too."""

    @property
    def is_telling(self) -> bool:
        """Whether its sentence points at something in the log that a reader can look at."""
        return "{detail}" in self.high and self.name not in _COMMONPLACE


@dataclass(frozen=True, slots=True)
class Family:
    name: str
    signals: list[Signal] = field(default_factory=list)

    def signal(
        self, expected: int, high: str, low: str = "", *, special_case: str | None = None
    ) -> Callable[[M], M]:
        """Declare a function as a signal. Saved models know it by the function's name."""

        def declare(measure: M) -> M:
            name = measure.__name__
            self.signals.append(Signal(name, self.name, measure, expected, high, low, special_case))
            return measure

        return declare


def found(details: Mapping[int, str]) -> Hits:
    return {t: Hit(detail) for t, detail in details.items()}


def earliest(hits: Hits) -> Hits:
    return {min(hits): hits[min(hits)]} if hits else {}


def saturating(count: float, half: float) -> float:
    """Maps a count to [0, 1), reaching one half at `half`."""
    return count / (count + half)


def ranked(values: Sequence[float]) -> list[float]:
    """Each value's rank in the run, from 0 to 1, so that it reads alike on any agent system."""
    ordered, twice = sorted(values), 2 * len(values)
    return [(bisect_left(ordered, v) + bisect_right(ordered, v)) / twice for v in values]


def share(part: Set[str], whole: Set[str]) -> float:
    """How much of `whole` is also in `part`."""
    return len(part & whole) / len(whole) if whole else 0.0
