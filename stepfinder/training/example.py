"""One log, as a network trains on it. Loads without torch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stepfinder.features.projection import NetworkInput
from stepfinder.numerics import Floats
from stepfinder.trajectory import Trajectory


class Example(NamedTuple):
    inputs: NetworkInput
    offset: Floats
    """Scores that the network's are added to: the linear model's, or zeros."""
    label: int
    other_faults: tuple[int, ...] = ()

    @classmethod
    def of(cls, log: Trajectory, inputs: NetworkInput, offset: ArrayLike = 0) -> "Example":
        others = tuple(label.step for label in log.other_labels)
        return cls(inputs, np.full(len(log), offset, np.float32), log.require_label().step, others)
