"""One reading of a run, which all the checks share."""

import json
from dataclasses import dataclass
from functools import cached_property

from stepfinder.checks.effects import changes_something, command_of
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.quotes import call_quote, opening
from stepfinder.checks.replies import Failure, failure_of
from stepfinder.trajectory import Step, StepKind, ToolCall, Trajectory


@dataclass(eq=False)
class Exchange:
    """A call and the reply to it."""

    step: int
    call: ToolCall
    reply_step: int | None = None
    reply: str = ""
    failure: Failure | None = None

    @property
    def worked(self) -> bool:
        return self.reply_step is not None and self.failure is None

    @cached_property
    def command(self) -> str:
        return command_of(self.call)

    @cached_property
    def changes(self) -> bool:
        return changes_something(self.call)

    @cached_property
    def signature(self) -> tuple[str, str]:
        """Equal for two calls that ask for the same thing."""
        arguments = json.dumps(self.call.arguments, sort_keys=True, default=str)
        return self.call.name, self.command if 0 < len(self.command) < 1000 else arguments


class Reading:
    def __init__(self, run: Trajectory) -> None:
        self.run = run
        self.steps: tuple[Step, ...] = run.steps

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """Every call, in order."""
        by_link = {
            (t, call.id): Exchange(t, call)
            for t, step in enumerate(self.steps)
            for call in step.calls
        }
        for t, step in enumerate(self.steps):
            if step.kind is StepKind.TOOL_RESULT and step.answers:
                exchange = by_link.get((step.answers.step, step.answers.call))
                if exchange and not exchange.failure:
                    exchange.reply_step, exchange.reply = t, step.content
                    exchange.failure = failure_of(step, exchange.call)
        return list(by_link.values())

    def call_evidence(self, exchange: Exchange, telling: str = "") -> Evidence:
        step = self.steps[exchange.step]
        return Evidence(exchange.step, call_quote(step, exchange.call, telling))

    def reply_evidence(self, exchange: Exchange) -> Evidence:
        quote = exchange.failure.quote if exchange.failure else opening(exchange.reply)
        return Evidence(exchange.reply_step, quote)

    def finding(self, kind: str, tool: str | None, message: str, *evidence: Evidence) -> Finding:
        """A finding at the step of its first quote. An empty step has nothing to quote."""
        step = evidence[0].step
        assert step is not None
        quoted = tuple(item for item in dict.fromkeys(evidence) if item.quote)
        return Finding(kind, step, self.steps[step].agent, tool, message, quoted)
