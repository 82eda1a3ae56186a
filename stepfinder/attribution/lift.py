"""Evidence that is added to a model's scores, and how findings become such evidence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stepfinder.checks import Finding

_TRUST = 0.6
"""The chance that a run's first finding is its root cause, until labels show otherwise."""
_ANY_KIND = "*"
# A kind's own runs soon outweigh the rest: in one system, it is mostly cause or mostly symptom.
_PRIOR_RUNS, _PRIOR_RUNS_OF_A_KIND = 2, 0.5
_NEXT_FINDING = 0.2
"""A finding's odds against the one before it."""


@dataclass(frozen=True)
class Lift:
    """A term for each step's log-odds, with the reasons for the steps that it raises."""

    values: NDArray[np.float64]
    reasons: Mapping[int, str] = field(default_factory=dict)


def fit_trust(findings: Iterable[Sequence[Finding]], labels: Iterable[int]) -> dict[str, float]:
    """For each kind, how often a first finding of it is at the labelled step.

    A true finding can be a symptom, such as the step limit that ends a run gone astray.
    """
    hits = defaultdict(list)
    for found, label in zip(findings, labels, strict=True):
        if found:
            hits[found[0].kind].append(found[0].step == label)
    overall = _shrunk([hit for runs in hits.values() for hit in runs], _TRUST, _PRIOR_RUNS)
    by_kind = {kind: _shrunk(hits[kind], overall, _PRIOR_RUNS_OF_A_KIND) for kind in sorted(hits)}
    return {_ANY_KIND: overall, **by_kind}


def _shrunk(hits: Sequence[bool], prior: float, weight: float) -> float:
    return (sum(hits) + weight * prior) / (len(hits) + weight)


def lift_of_findings(
    findings: Sequence[Finding],
    probabilities: NDArray[np.float64],
    trust: Mapping[str, float] | None = None,
) -> Lift:
    """Mix the findings into the probabilities, so that even a step rated near 0 can lead."""
    odds, trust = np.zeros(len(probabilities)), trust or {}
    for rank, finding in enumerate(findings):
        chance = trust.get(finding.kind, trust.get(_ANY_KIND, _TRUST))
        odds[finding.step] += chance / (1 - chance) * _NEXT_FINDING**rank
    reasons = {one.step: f"{one.kind}: {one.message}" for one in reversed(findings)}
    return Lift(np.log1p(odds / np.maximum(probabilities, 1e-12)), reasons)
