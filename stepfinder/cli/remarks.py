"""Warnings on stderr: a reader's for each run, and the others once a batch."""

from collections import Counter

from stepfinder.attribution.attributor import NO_REFERENCE_WARNING
from stepfinder.attribution.model import UNFAMILIAR_WARNING
from stepfinder.attribution.result import Attribution
from stepfinder.console import note, warn


class Remarks:
    def __init__(self) -> None:
        self._runs = 0
        self._counts: Counter[str] = Counter()

    def add(self, result: Attribution) -> None:
        self._runs += 1
        for warning in result.warnings:
            if warning not in result.trajectory.warnings:
                self._counts[warning] += 1
            if (
                warning not in (UNFAMILIAR_WARNING, NO_REFERENCE_WARNING)
                and self._counts[warning] <= 1
            ):
                warn(f"{result.id}: {warning}")

    def print(self) -> None:
        for warning, count in self._counts.items():
            share = f"{count:,} of {self._runs:,} runs"
            if warning == UNFAMILIAR_WARNING:
                which = "this run" if self._runs == 1 else share
                note(
                    f"note: the model's training logs are unlike {which}, so percentages are rough."
                )
            elif count > 1 or warning == NO_REFERENCE_WARNING:
                warn(f"{share}: {warning}")
