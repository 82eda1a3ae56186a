"""The conditions of `--fail-on`, and whether a batch meets them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from stepfinder.errors import ConfigError
from stepfinder.triage.gist import counted
from stepfinder.triage.result import Triage

REGRESSION, FINDINGS = "regression", "findings"


@dataclass(frozen=True, slots=True)
class Gate:
    conditions: tuple[str, ...]
    """`regression`, `findings`, or kinds of finding."""

    def check(self, kinds: Sequence[str], skipped: Collection[str], *, has_baseline: bool) -> None:
        """Refuse a condition that could never fail."""
        looked_for = [kind for kind in kinds if kind not in skipped]
        for condition in self.conditions:
            if condition not in (REGRESSION, FINDINGS, *kinds):
                raise ConfigError(
                    f"--fail-on {condition!r} is not known. Give regression, findings, or some "
                    f"of: {', '.join(kinds)}."
                )
            if condition == REGRESSION and not has_baseline:
                raise ConfigError("--fail-on regression needs a --baseline to compare with.")
            if condition in skipped or (condition == FINDINGS and not looked_for):
                raise ConfigError(
                    f"--fail-on {condition} could never fail, since --skip-check leaves it out. "
                    "Remove one of them."
                )

    def failures(self, triage: Triage) -> dict[str, list[str]]:
        """For each condition, what makes it fail. The gate passes if all the lists are empty."""
        return {condition: _failures(condition, triage) for condition in self.conditions}


def _failures(condition: str, triage: Triage) -> list[str]:
    if condition == REGRESSION:
        return [
            f"{change.title} rose from {change.before:.0%} to {change.after:.0%} of runs"
            for change in triage.regressions
        ]
    return [
        f"{kind} in {counted(runs, 'run')}"
        for kind, runs in triage.findings.items()
        if condition in (kind, FINDINGS)
    ]
