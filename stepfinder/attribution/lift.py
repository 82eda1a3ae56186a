"""Evidence that is added to a model's scores, and how findings become such evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stepfinder.checks import Finding

_ROOT_IS_FOUND = 0.6
"""The chance that the root cause is one of the findings, whatever the model thinks."""
_NEXT_FINDING = 0.2
"""A finding's share of that chance, against the one before it."""


@dataclass(frozen=True)
class Lift:
    """A term for each step's log-odds, with the reasons for the steps that it raises."""

    values: NDArray[np.float64]
    reasons: Mapping[int, str] = field(default_factory=dict)


def lift_of_findings(findings: Sequence[Finding], probabilities: NDArray[np.float64]) -> Lift:
    """Mix the findings into the probabilities, so that even a step rated near 0 can lead."""
    shares = np.zeros(len(probabilities))
    for rank, step in enumerate(dict.fromkeys(finding.step for finding in findings)):
        shares[step] = _NEXT_FINDING**rank
    odds = _ROOT_IS_FOUND / (1 - _ROOT_IS_FOUND) * shares / shares.sum()
    reasons = {one.step: f"{one.kind}: {one.message}" for one in reversed(findings)}
    return Lift(np.log1p(odds / np.maximum(probabilities, 1e-12)), reasons)
