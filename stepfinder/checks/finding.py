"""What a check says about a run."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Evidence:
    step: int | None
    """None for text outside the steps, such as a tool's schema."""
    quote: str
    """A verbatim piece of that step's content."""


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    step: int
    agent: str
    tool: str | None
    message: str
    evidence: tuple[Evidence, ...]
    by: str | None = None
    """`llm` for a judge's finding; None for a check's."""

    def to_dict(self) -> dict[str, Any]:
        record = asdict(self) | {"evidence": [asdict(item) for item in self.evidence]}
        return {key: value for key, value in record.items() if key != "by" or value}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        evidence = tuple(Evidence(item["step"], item["quote"]) for item in record["evidence"])
        named = (record[key] for key in ("kind", "step", "agent", "tool", "message"))
        kind, step, agent, tool, message = named
        return cls(kind, step, agent, tool, message, evidence, record.get("by"))
