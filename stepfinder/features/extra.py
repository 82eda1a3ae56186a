"""Extra step features from a user's package: the `features` group."""

from collections.abc import Mapping

import numpy as np

from stepfinder.errors import ConfigError
from stepfinder.numerics import Floats
from stepfinder.parts import Part, build_callable, chosen
from stepfinder.trajectory import Trajectory


class ExtraFeatures:
    """A feature takes a run, and gives a number or a row of numbers for each step."""

    def __init__(self, parts: Mapping[str, Part | None]) -> None:
        self._features = {name: build_callable(one) for name, one in sorted(chosen(parts).items())}
        self._widths: dict[str, int] = {}

    def __call__(self, log: Trajectory) -> Floats:
        columns = [self._values(name, log) for name in self._features]
        return np.hstack([np.zeros((len(log), 0), dtype=np.float32), *columns])

    def _values(self, name: str, log: Trajectory) -> Floats:
        # A feature that could read the label, the answer or the file's name could leak them.
        blind = Trajectory("", log.steps, log.question, roles=log.roles, tools=log.tools)
        values = np.asarray(self._features[name](blind), dtype=np.float32)
        rows = values[:, None] if values.ndim == 1 else values
        width = self._widths.setdefault(name, rows.shape[-1] if rows.ndim else 1)
        if rows.shape != (len(log), width) or not np.isfinite(rows).all():
            raise ConfigError(
                f"features.{name} gave values of shape {values.shape} for the {len(log)} steps of "
                f"{log.id}. It must give each step of every run the same count of finite numbers."
            )
        return rows
