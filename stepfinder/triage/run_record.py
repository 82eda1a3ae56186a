"""What triage keeps of a run. It is made from the run's JSON line, wherever that was computed."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from stepfinder.checks import Finding
from stepfinder.errors import LogError
from stepfinder.trajectory import Label
from stepfinder.triage import patterns
from stepfinder.triage.patterns import Pattern
from stepfinder.triage.result import CauseRun

Line = Mapping[str, Any]

_SUSPECTS = 3


@dataclass(frozen=True, slots=True)
class Suspect:
    lead: Pattern
    step: int
    probability: float
    tool: str | None
    calls: frozenset[str]
    """A digest of each call that the step makes or answers, arguments included."""
    changes: bool
    """Whether one of them changes something."""


@dataclass(frozen=True, slots=True)
class RunRecord:
    id: str
    source: str | None
    fingerprint: str
    task: str | None
    succeeded: bool | None
    label: Pattern | None
    findings: tuple[Pattern, ...]
    """One for each key, the likeliest root cause first."""
    suspects: tuple[Suspect, ...]
    errors: tuple[Pattern, ...]
    """The tool errors that the run met, one for each key."""
    tools: frozenset[str]
    calls: frozenset[str]
    """Only a successful run's are kept, for the other trials of its task to be held against."""
    changing_tools: frozenset[str]
    """Those of its tools that changed something."""
    stops_at: str | None
    """The tool whose reply is the run's last step."""

    @classmethod
    def of(
        cls, line: Line, succeeded: bool | None, label: Label | None, skipped: Collection[str]
    ) -> Self:
        calls = line.get("calls", [])
        found = [Finding.from_dict(one) for one in line["findings"] if one["kind"] not in skipped]
        findings = list(map(patterns.of_finding, found))
        suspects = tuple(_suspect(one, calls) for one in line["candidates"][:_SUSPECTS])
        if not suspects:
            raise ValueError("no candidates")
        last_step = len(line["probabilities"]) - 1
        if label and label.step > last_step:
            raise LogError(
                f"the label of {line['id']} is step {label.step}, but the run has steps 0 to "
                f"{last_step}. Correct the label; steps count from 0."
            )
        return cls(
            id=str(line["id"]),
            source=line.get("source"),
            fingerprint=line["fingerprint"],
            task=None if line.get("task") is None else str(line["task"]),
            succeeded=succeeded,
            label=_labelled(label, findings, calls) if label else None,
            findings=_distinct(findings),
            suspects=suspects,
            errors=_distinct([_error(call) for call in calls if call["error"]]),
            tools=frozenset(sys.intern(call["tool"]) for call in calls),
            calls=frozenset(call["digest"] for call in calls if succeeded),
            changing_tools=frozenset(
                sys.intern(call["tool"]) for call in calls if call["changes"] and not call["error"]
            ),
            stops_at=next((call["tool"] for call in calls if call["reply"] == last_step), None),
        )

    def at(self, pattern: Pattern) -> CauseRun:
        return CauseRun(self.id, pattern.step, pattern.quote, self.source, self.fingerprint)


def _suspect(candidate: Line, calls: list[Line]) -> Suspect:
    step, tool, quote = int(candidate["step"]), candidate.get("tool"), str(candidate["excerpt"])
    own = _calls_at(step, calls)
    tried = [
        call for call in calls if own and call["tool"] == tool and call["step"] < own[0]["step"]
    ]
    if failed := next((call for call in own if call["error"]), None):
        lead = patterns.of_error(failed["tool"], failed["error"], step)
    elif calls and calls[-1]["error"]:
        # That the run's work ended on an error says more than a suspect that met none.
        lead = _error(calls[-1])
    elif tried and tried[-1]["error"]:
        # A second try that gets through is often still wrong, and the first one's error says how.
        lead = replace(_error(tried[-1]), step=step, quote=quote)
    else:
        lead = patterns.of_suspect(tool, candidate["agent"], step, quote)
    digests = frozenset(call["digest"] for call in own)
    changes = any(call["changes"] for call in own)
    return Suspect(lead, step, float(candidate["probability"]), tool, digests, changes)


def _labelled(label: Label, findings: list[Pattern], calls: list[Line]) -> Pattern:
    """A label with no type that agrees with a finding leaves it to the finding to say more."""
    confirmed = next((one for one in findings if one.step == label.step), None)
    if confirmed and not label.type:
        return confirmed
    tool = next((call["tool"] for call in _calls_at(label.step, calls)), None)
    return patterns.of_label(label, tool)


def _error(call: Line) -> Pattern:
    return patterns.of_error(call["tool"], call["error"], call["step"])


def _calls_at(step: int, calls: list[Line]) -> list[Line]:
    return [call for call in calls if step in (call["step"], call["reply"])]


def _distinct(found: list[Pattern]) -> tuple[Pattern, ...]:
    first: dict[str, Pattern] = {}
    for pattern in found:
        first.setdefault(pattern.key, pattern)
    return tuple(first.values())
