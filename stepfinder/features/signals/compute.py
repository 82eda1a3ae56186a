"""All the signals of one run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stepfinder.features.signals import departures, flow, structure, trouble
from stepfinder.features.signals.definition import NEUTRAL, Signal
from stepfinder.features.signals.first_release import SUCCESSORS, FirstReleaseRun
from stepfinder.features.signals.phrases import Phrases, Surroundings, hash_phrases, read_phrases
from stepfinder.features.signals.run import Run
from stepfinder.features.signals.text import words_of
from stepfinder.trajectory import Step, Trajectory, base_agent

SIGNALS_VERSION = 2
"""Raised when a signal is added. A released signal never changes: it gets a successor instead."""

_FAMILIES = (
    structure.position,
    structure.speaker,
    structure.action,
    flow.content,
    flow.tracing,
    departures.course,
    trouble.errors,
    trouble.wording,
)
_CURRENT = {signal.name: signal for family in _FAMILIES for signal in family.signals}
SIGNALS: Mapping[str, Signal] = _CURRENT | {
    old: replace(_CURRENT[new], name=old, expected=NEUTRAL) for old, new in SUCCESSORS.items()
}
SIGNAL_NAMES = tuple(SIGNALS)
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class StepSignals:
    values: NDArray[np.float32]
    """A row for each step and a column for each of `SIGNAL_NAMES`, from 0 to 1."""
    phrases: Phrases = field(repr=False)
    steps: Sequence[Step] = field(repr=False)
    turns: Sequence[int] = field(repr=False)
    details: Mapping[tuple[int, str], str] = field(repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def column(self, signal: str) -> NDArray[np.float32]:
        return self.values[:, SIGNAL_NAMES.index(signal)]

    @cached_property
    def _deviations(self) -> NDArray[np.float64]:
        """Each value less its mean over the run. Only these matter to a softmax over steps."""
        centred: NDArray[np.float64] = self.values - self.values.mean(axis=0, dtype=np.float64)
        return centred

    def explain(self, step: int, signal: str) -> str:
        """What sets this step's value apart from the run's others; empty if nothing does."""
        signal = SUCCESSORS.get(signal, signal)  # A retired signal may be wrong about the step.
        deviation = self._deviations[step, SIGNAL_NAMES.index(signal)]
        if abs(deviation) < _ROUNDING:
            return ""
        definition = SIGNALS[signal]
        narrower = definition.special_case
        if deviation > 0 and narrower and self._deviations[step, SIGNAL_NAMES.index(narrower)] > 0:
            return self.explain(step, narrower)
        sentence = definition.high if deviation > 0 else definition.low
        return self.fill(sentence, step, self.details.get((step, signal), ""))

    def fill(self, sentence: str, step: int, detail: str = "") -> str:
        """Complete a signal's or a phrase source's sentence for this step."""
        agent = base_agent(self.steps[step].agent)
        return sentence.format(agent=agent, step=step, steps=len(self), detail=detail)

    def phrase_texts(self, step: int) -> list[str]:
        """The text behind each of the step's entries in `phrases`."""
        surroundings = _surroundings(
            self.steps, self.turns, step, lambda t: words_of(self.steps[t].content)
        )
        return [text for texts in read_phrases(surroundings) for text in texts]


def compute_signals(
    trajectory: Trajectory, *, retired: bool = True, words: bool = True
) -> StepSignals:
    """A model that gives them no weight can spare the `retired` signals, and phrases of `words`."""
    run = Run(trajectory.steps, trajectory.question, trajectory.roles.values())
    values = np.zeros((len(run), len(SIGNALS)), dtype=np.float32)
    details = {}
    for column, signal in enumerate((SIGNALS if retired else _CURRENT).values()):
        if column == len(_CURRENT):
            run = FirstReleaseRun(run)
        measured = signal.measure(run)
        if not isinstance(measured, Mapping):
            values[:, column] = measured
            continue
        for step, hit in measured.items():
            values[step, column] = hit.strength
            if hit.detail:
                details[step, signal.name] = hit.detail
    wording: list[list[str]] = run.words if words else [[]] * len(run)
    phrases = hash_phrases(
        [_surroundings(run.steps, run.turns, t, wording.__getitem__) for t in range(len(run))]
    )
    return StepSignals(values, phrases, run.steps, run.turns, details)


def _surroundings(
    steps: Sequence[Step], turns: Sequence[int], t: int, words: Callable[[int], list[str]]
) -> Surroundings:
    before = words(t - 1) if t > 0 else []
    after = words(t + 1) if t + 1 < len(steps) else []
    return Surroundings(steps[t], t, turns[t], words(t), before, after)
