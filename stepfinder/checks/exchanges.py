"""Calls paired with their replies, and failures with the later calls that put them right."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from stepfinder.checks.effects import (
    argument_values,
    changes_something,
    command_of,
    is_acknowledgement,
    name_words,
    program_of,
)
from stepfinder.checks.failed_replies import Failure, Trouble, failure_of
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.wording import wording_for
from stepfinder.trajectory import Step, StepKind, ToolCall

# Only the latest failures wait to be put right, which keeps the work linear.
_OPEN_FAILURES = 16
_VALUE_HEAD = 300
_ASKS_TO_REFUSE = Pattern(r"(?i)\b(?:reject|decline|deny|refuse|turn (?:\w+ )?down|rechaza)\b|拒绝")
_REFUSED_AS_ASKED = Pattern(
    r"(?i)(?!.{0,20}(?:error|access|permission)).{0,60}(?:rejected|declined|denied|rechazad|已拒绝)"
)
_ASKS_FOR_STATUS = Pattern(r"curl(?: \S++){0,8}? (?:-[a-z]*I[a-z]*\b|--head\b|\S*http_code)")
_SERVER_ERROR = Pattern(r"\b5\d\d\b")
_TERM = Pattern(r"[^\W_]+(?:[-_.@][^\W_]+)*")


@dataclass(eq=False)
class Exchange:
    """A call and the reply to it."""

    step: int
    call: ToolCall
    reply_step: int | None = None
    reply: str = ""
    failure: Failure | None = None
    put_right_at: int | None = None
    """For a failure, the step of the reply that made up for it."""

    @property
    def tool(self) -> str:
        return self.call.name

    @property
    def worked(self) -> bool:
        return self.reply_step is not None and self.failure is None

    def stands(self, *troubles: Trouble) -> bool:
        """Whether it failed in one of these ways, and was never put right."""
        return bool(self.failure and self.failure.trouble in troubles and not self.put_right_at)

    @property
    def is_news(self) -> bool:
        """Whether the call ran, and reports that something else failed."""
        return bool(self.failure and (self.check or self.failure.trouble is Trouble.BAD_NEWS))

    @property
    def tells_outcome(self) -> bool:
        """Whether its reply says if some work was done: it is a change, a probe or bad news."""
        return self.changes or self.is_news or self.verifies

    @property
    def verifies(self) -> bool:
        """Whether it is made to see if some work is sound."""
        words = [*name_words(self.doing), *self.terms]
        is_probe = any(word.startswith(("health", "smoke", "readyz")) for word in words)
        # A 401 or a 404 may be just what the work was to bring about.
        is_down = self.failure and _SERVER_ERROR.search(self.failure.quote)
        is_probe = is_probe or bool(is_down and _ASKS_FOR_STATUS.match(self.command))
        is_verdict = self.is_news and self.doing.startswith(("valid", "verif", "compare", "check"))
        return bool(self.check) or is_probe or is_verdict

    @cached_property
    def command(self) -> str:
        return command_of(self.call)

    @cached_property
    def doing(self) -> str:
        """What it runs, such as `git push`, or else its tool."""
        return program_of(self.command) or self.tool

    @cached_property
    def changes(self) -> bool:
        is_acknowledged = not self.command and is_acknowledgement(self.call, self.reply)
        return is_acknowledged or changes_something(self.call)

    @cached_property
    def actions(self) -> set[str]:
        """The sorts of thing that it does, such as `send` or `delete`."""
        found = wording_for("English").actions_in(" ".join(name_words(self.doing)))
        is_a_noun = len(found - {"create"}) > 1 and "publish" not in self.doing  # `save_post`
        return found - {"use", "publish" * is_a_noun}

    @cached_property
    def check(self) -> str | None:
        """`tests`, `build` or `lint`, if that is what it runs."""
        runs_a_file = self.doing in ("python", "python3", "bash", "sh", "node", "uv", "mvn")
        named = self.command[:60] if runs_a_file else self.doing
        words = " ".join(name_words(named.replace("e2e", "tests")))
        found = [one.lastgroup for one in wording_for("English").checks.finditer(words)]
        return None if self.changes or not found else "tests" if "tests" in found else found[0]

    @cached_property
    def values(self) -> list[tuple[str, str | int | float]]:
        return list(argument_values(self.call.arguments))

    @cached_property
    def terms(self) -> set[str]:
        texts = [self.command] if self.command else [str(value) for _, value in self.values]
        return {term for text in texts for term in _TERM.findall(text[:_VALUE_HEAD].lower())}

    @cached_property
    def signature(self) -> tuple[str, str]:
        """Equal for two calls that ask for the same thing."""
        if 0 < len(self.command) < 1000 and len(self.values) <= 3:
            return self.tool, self.command  # Its description may be reworded.
        return self.tool, json.dumps(self.call.arguments, sort_keys=True, default=str)


def exchanges_of(steps: Sequence[Step]) -> list[Exchange]:
    """Every call, in order."""
    by_link = {(t, call.id): Exchange(t, call) for t, one in enumerate(steps) for call in one.calls}
    for t, step in enumerate(steps):
        if step.answers and step.kind is StepKind.TOOL_RESULT:
            exchange = by_link.get((step.answers.step, step.answers.call))
            if exchange and not exchange.failure:
                exchange.reply_step, exchange.reply = t, step.content
                exchange.failure = failure_of(step, exchange.call)
    exchanges = list(by_link.values())
    task = next((step.content[:2000] for step in steps if step.kind is StepKind.USER), "")
    for one in exchanges if _ASKS_TO_REFUSE.search(task) else ():
        if one.failure and one.changes and _REFUSED_AS_ASKED.match(one.reply):
            one.failure = None
    waiting: deque[Exchange] = deque()
    for one in exchanges:
        if one.failure:
            waiting.append(one)
            if len(waiting) > _OPEN_FAILURES:
                # No longer watched, so nothing may be said to follow from it.
                waiting.popleft().put_right_at = one.reply_step
        elif one.worked:
            for failed in [failed for failed in waiting if _puts_right(one, failed)]:
                failed.put_right_at = one.reply_step
                waiting.remove(failed)
    return exchanges


def _puts_right(later: Exchange, failed: Exchange) -> bool:
    assert failed.failure
    trouble = failed.failure.trouble
    if later.step == failed.step:
        return False
    if failed.check and (failed.command or trouble is Trouble.BAD_NEWS):
        targets = failed.terms - set(failed.doing.split())
        may_build = failed.check == "build" and bool(later.terms & targets)
        return later.check == failed.check or later.signature == failed.signature or may_build
    shared = len(later.terms & failed.terms) / len(failed.terms) if failed.terms else 1
    is_next = later.step <= (failed.reply_step or 0) + 1  # A search may be retried in other words.
    if later.tool == failed.tool and (trouble is Trouble.BAD_CALL or later.doing == failed.doing):
        if trouble is Trouble.OUTAGE:
            return shared >= 0.5 or ("search" in failed.tool and is_next)
        return not _is_next_in_batch(later, failed)
    # Another tool does the same job.
    if failed.changes:
        nouns = set(name_words(later.doing)[1:]) & set(name_words(failed.doing)[1:])
        is_on_files = later.command or failed.command or any("." in term for term in later.terms)
        is_vague = failed.actions <= {"change", "create"}
        same_job = nouns or is_on_files if is_vague else later.actions & failed.actions
        return later.changes and bool(same_job) and shared >= 0.3 and "delete" not in later.actions
    if trouble is Trouble.BAD_CALL:
        return shared >= 0.5
    alike = set(name_words(later.doing)) & set(name_words(failed.doing)) - {"get", "check", "list"}
    asks_the_same = later.terms >= failed.terms if failed.terms else not later.terms
    return not later.changes and shared >= 0.5 and (bool(alike) or asks_the_same)


def _is_next_in_batch(later: Exchange, failed: Exchange) -> bool:
    """Whether a change goes to another target, though the error has no quarrel with the first."""
    if failed.command or not (failed.changes and failed.values and later.values):
        return False
    assert failed.failure
    is_mistaken = any(
        word in failed.reply.lower() for word in ("found", "exist", "invalid", "read")
    )
    is_bad_call = failed.failure.trouble is Trouble.BAD_CALL
    return failed.values[0] != later.values[0] and not is_mistaken and not is_bad_call
