"""What a run supplied to its agents, for telling a looked-up value from an invented one."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from stepfinder.checks.effects import name_words
from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.finding import Evidence
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.quotes import line_at, texts_outside_steps
from stepfinder.checks.run_reading import Reading
from stepfinder.trajectory import StepKind

# A value that was supplied is found close by. Only a miss reads the whole run, so after this many
# misses every value is taken as supplied, which keeps the work linear.
_MOST_MISSES = 40
_NEARBY = 20_000
DOTTED_NAME = Pattern(r"([a-z_]{3,30})\.[a-z][a-z\d_]{5,60}")
_PAPER = Pattern(r"arXiv:|PMID|\b10\.\d{4,9}/| et al\b")
_SEARCHING = word_set("search retrieve lookup find query fetch browse buscar papers")


def _is_search(one: Exchange) -> bool:
    lists_papers = not one.command and bool(_PAPER.search(one.reply[:2000]))
    return lists_papers or not _SEARCHING.isdisjoint(name_words(one.tool))


class Sources:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._misses = 0
        self._seen: dict[str, int] = {}

    @property
    def is_complete(self) -> bool:
        """Whether the log holds what the agents were told, as far as one can tell."""
        reading = self._reading
        has_task = bool(reading.user_turns or reading.run.question)
        return has_task and any(one.reply_step for one in reading.exchanges)

    @cached_property
    def _given(self) -> tuple[str, list[int]]:
        """All that was given, in lower case, and where each step starts in it."""
        reading = self._reading
        created = {
            one.step
            for one in reading.exchanges
            if one.actions & {"create", "save"} or one.command or "write" in one.tool.lower()
        }
        texts = [" ".join(texts_outside_steps(reading.run)).lower()]
        texts += [
            step.content.lower() if not step.is_decision or t in created else ""
            for t, step in enumerate(reading.steps)
        ]
        return "\n".join(texts), list(accumulate(len(text) + 1 for text in texts))

    def supplied(self, value: str, step: int) -> bool:
        """Whether the value came before the step, in any letter case and with any separators."""
        value = value.lower().lstrip("#")
        if self._seen.get(value, step + 1) <= step or self._misses > _MOST_MISSES:
            return True
        text, starts = self._given
        end = starts[step]
        found = text.find(value, max(0, end - _NEARBY), end) >= 0
        if not found:
            self._misses += end > _NEARBY
            found = text.find(value, 0, end) >= 0 or self._is_respelled(value, end)
        if found:
            self._seen[value] = step
        return found

    def _is_respelled(self, value: str, end: int) -> bool:
        """`ORD-58314` for "order 58314", or `5550192` for "555-0192"."""
        text, _ = self._given
        digits = re.fullmatch(r"[a-z]{1,8}[-_]?(\d{3,})", value)
        if digits and re.search(rf"(?<![\w.-]){digits[1]}(?!\w)", text[:end]):
            return True
        letters = re.sub(r"[\W_]", "", value)
        spaced = r"[ _.()-]{0,2}".join(map(re.escape, letters))
        return 4 <= len(letters) <= 24 and bool(re.search(spaced, text[:end]))

    def kin(self, value: str, step: int) -> Evidence | None:
        """The latest supplied value of the same form: what the agent could have used instead."""
        if "://" in value:
            scheme = "https?" if value.startswith("http") else value.partition(":")[0]
            form = rf"{scheme}://[\w.-]+/[^\s\"')\]]+"
        elif "@" in value:
            form = r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+"
        elif dotted := DOTTED_NAME.fullmatch(value):
            form = rf"(?<![\w.]){dotted[1]}\.\w+"
        elif "." in value or "/" in value:
            suffix = (
                re.escape(value.rpartition(".")[2]).replace("yaml", "yml").replace("yml", "ya?ml")
            )
            form = rf"(?<![\w./-])[\w./-]{{1,200}}\.{suffix}\b"
        elif re.fullmatch(r"[\da-f]{7,40}", value) and not value.isdigit():
            form = r"\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}\b"
        elif prefix := re.match(r"#?[A-Za-z]{1,8}[-_]|#?[A-Za-z]{1,8}(?=\d)", value):
            rest = len(value) - prefix.end()
            body = rf"[A-Za-z\d-]{{{max(rest - 1, 1)},{rest + 1}}}"
            form = rf"(?<![A-Za-z\d]){prefix[0]}(?=[A-Za-z-]{{0,40}}\d){body}(?![A-Za-z\d])"
        elif value.isupper():
            form = rf"(?<![\w-])[A-Z]{{{len(value)}}}(?![\w-])"
        else:
            return None
        pattern = re.compile(form)
        for t in range(step - 1, max(step - 60, 0) - 1, -1):
            given = self._reading.steps[t]
            if not given.is_decision and (found := pattern.search(given.content, 0, _NEARBY)):
                return Evidence(t, line_at(given.content, *found.span()))
        return None

    def first_said(self, value: str, step: int) -> int:
        """The step in which an agent first brought up the value, at the latest this one."""
        reading = self._reading
        recent = reading.decisions[: bisect_right(reading.decisions, step)][-20:]
        return next((t for t in recent if value in reading.prose(t)), step)

    def was_passed(self, value: str, step: int) -> bool:
        """Whether a recent call took the value. If it is invented, that call is to blame."""
        earlier = self._reading.exchanges_before(step, 50)
        return any(value in str(given)[:2000] for one in earlier for _, given in one.values)

    def is_used_later(self, value: str, step: int) -> bool:
        """Whether a call soon takes the value, and so shows if it is real, new or invented."""
        later = self._reading.exchanges_after(step - 1, 8)
        return any(value in str(given)[:2000] for one in later for _, given in one.values)

    @cached_property
    def _first_reply(self) -> int:
        steps = self._reading.steps
        return next(t for t, step in enumerate(steps) if step.kind is StepKind.TOOL_RESULT)

    def has_replies_before(self, step: int) -> bool:
        return self._first_reply < step

    @cached_property
    def _searches(self) -> list[int]:
        return sorted(
            one.reply_step for one in self._reading.exchanges if one.reply_step and _is_search(one)
        )

    def has_searched_before(self, step: int) -> bool:
        return bool(self._searches) and self._searches[0] < step

    def last_search(self, step: int) -> Evidence:
        t = self._searches[bisect_right(self._searches, step) - 1]
        return Evidence(t, line_at(self._reading.steps[t].content.strip()))
