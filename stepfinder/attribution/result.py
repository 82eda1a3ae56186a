"""What attributing one run gives back."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from stepfinder.checks import Finding
from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.run_reading import Reading
from stepfinder.console import excerpt
from stepfinder.data.questions import task_name
from stepfinder.trajectory import Trajectory, agent_key, base_agent


@dataclass(frozen=True, slots=True)
class Candidate:
    """A suspect step, with the evidence that raised its score."""

    step: int
    agent: str
    probability: float
    excerpt: str
    reasons: tuple[str, ...] = ()
    place: str | None = None
    span_id: str | None = None
    tool: str | None = None

    @classmethod
    def at(
        cls, trajectory: Trajectory, step: int, probability: float, reasons: Sequence[str] = ()
    ) -> "Candidate":
        source = trajectory.steps[step]
        shown, where = excerpt(source.content), (source.place, source.span_id)
        tool = trajectory.tool_at(step)
        return cls(step, source.agent, probability, shown, tuple(reasons), *where, tool)


@dataclass(frozen=True, slots=True)
class ConformalSet:
    """Steps that hold the root cause in a share `coverage` of runs like the training runs."""

    steps: tuple[int, ...]
    coverage: float


@dataclass(frozen=True, slots=True)
class Attribution:
    trajectory: Trajectory = field(repr=False)
    probabilities: tuple[float, ...] = field(repr=False)
    """One for each step; they sum to 1."""
    candidates: tuple[Candidate, ...]
    """The top suspects, the likeliest first."""
    parts: Mapping[str, tuple[float, ...]] = field(default_factory=dict, repr=False)
    """Named terms, one value a step, whose sum is the score that the probabilities come from."""
    conformal_set: ConformalSet | None = None
    """None when no coverage can be claimed for this run."""
    familiar: bool | None = None
    """Whether the run is like the model's training logs; None when no model was used."""
    warnings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """What is wrong, with evidence; the likeliest root cause first. Empty if nothing was found."""

    @property
    def id(self) -> str:
        return self.trajectory.id

    @property
    def succeeded(self) -> bool | None:
        return self.trajectory.succeeded

    @property
    def step(self) -> int:
        return self.candidates[0].step

    @property
    def agent(self) -> str:
        return self.candidates[0].agent

    @property
    def blame(self) -> dict[str, float]:
        """Each agent's summed probability, the largest first."""
        names: dict[str, str] = {}
        totals: dict[str, float] = {}
        for step, probability in zip(self.trajectory.steps, self.probabilities, strict=True):
            name = names.setdefault(agent_key(step.agent), base_agent(step.agent))
            totals[name] = totals.get(name, 0.0) + probability
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    def to_dict(self) -> dict[str, Any]:
        """The line that `stepfinder attribute --json` prints."""
        run = self.trajectory
        return {
            "id": self.id,
            "step": self.step,
            "agent": self.agent,
            "probabilities": list(self.probabilities),
            "candidates": [asdict(candidate) for candidate in self.candidates],
            "conformal_set": asdict(self.conformal_set) if self.conformal_set else None,
            "familiar": self.familiar,
            "blame": self.blame,
            "warnings": list(self.warnings),
            "findings": [finding.to_dict() for finding in self.findings],
            "span_ids": {str(one.step): run.steps[one.step].span_id for one in self.findings},
            "succeeded": run.succeeded,
            "source": run.source,
            "trace_id": run.trace_id,
            "fingerprint": run.fingerprint(),
            "label": run.label and asdict(run.label),
            "task": task_name(run),
            "calls": [_summary(exchange) for exchange in Reading(run).exchanges],
        }


def _summary(exchange: Exchange) -> dict[str, Any]:
    """Enough of a call for `triage` to compare runs without their logs."""
    call = json.dumps([exchange.call.name, exchange.call.arguments], sort_keys=True, default=str)
    return {
        "step": exchange.step,
        "tool": exchange.call.name,
        "digest": hashlib.sha256(call.encode()).hexdigest()[:8],
        "changes": exchange.changes,
        "reply": exchange.reply_step,
        "error": exchange.failure.quote if exchange.failure else None,
    }
