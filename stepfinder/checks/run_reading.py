"""One reading of a run, which all the checks share."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from stepfinder.checks.effects import argument_values, name_words
from stepfinder.checks.exchanges import Exchange, exchanges_of
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.quotes import call_quote, line_at, opening
from stepfinder.checks.wording import OTHER, Wording, language_of, sentences, wording_for
from stepfinder.trajectory import StepKind, Trajectory

# Claims stand at a message's start or end, and reading no more keeps huge steps cheap.
_PROSE_EDGE = 4000
_LANGUAGE_SAMPLE = 300
_STATUS_CODE = Pattern(r"(?<![\w$€£.,-])(?:40[1-9]|42\d|50[0-4])(?![\w%]|[.,]\d)")
_STEPS_HEARD = 12
_SHORTEST_STATEMENT = 15
_JSON_KEY = Pattern(r"""["']\w+["']:""")
_TERM = Pattern(r"[^\W\d_]{5,}|\d{2,}")
_CLOSING_WORDS = word_set("finish final answer done complete completion respond terminate")


class Reading:
    def __init__(self, run: Trajectory) -> None:
        self.run = run
        self.steps = run.steps
        self._prose: dict[int, str] = {}

    @cached_property
    def exchanges(self) -> list[Exchange]:
        return exchanges_of(self.steps)

    @cached_property
    def failed(self) -> list[Exchange]:
        return [one for one in self.exchanges if one.failure]

    def exchanges_after(self, step: int, most: int) -> list[Exchange]:
        start = bisect_right(self.exchanges, step, key=lambda one: one.step)
        return self.exchanges[start : start + most]

    def exchanges_before(self, step: int, most: int) -> list[Exchange]:
        end = bisect_left(self.exchanges, step, key=lambda one: one.step)
        return self.exchanges[max(0, end - most) : end]

    @cached_property
    def decisions(self) -> list[int]:
        return [t for t, step in enumerate(self.steps) if step.is_decision]

    def decisions_after(self, step: int, most: int) -> list[int]:
        start = bisect_right(self.decisions, step)
        return self.decisions[start : start + most]

    @cached_property
    def user_turns(self) -> list[int]:
        return [t for t, step in enumerate(self.steps) if step.kind is StepKind.USER]

    @cached_property
    def language(self) -> str:
        texts = [self.steps[t].content for t in self.user_turns[:2]] or [self.run.question]
        texts += map(self.prose, self.decisions[:2] + self.decisions[2:][-3:])
        texts += [step.content for step in self.steps[-1:] if step.kind is StepKind.SYSTEM]
        return language_of(" ".join(text[:_LANGUAGE_SAMPLE] for text in texts))

    @property
    def knows_language(self) -> bool:
        return self.language != OTHER

    @cached_property
    def wording(self) -> Wording:
        return wording_for(self.language)

    def prose(self, step: int) -> str:
        """What an agent says in the step, without its calls and code. Each line is verbatim."""
        if step not in self._prose:
            self._prose[step] = self._read_prose(step)
        return self._prose[step]

    def _read_prose(self, t: int) -> str:
        step = self.steps[t]
        text = step.content
        if step.kind is StepKind.TOOL_CALL and step.calls:
            call = step.calls[0]
            end = 0 if text.startswith(call.name) else text.find(f"\n{call.name}")
            text = text[:end] if end >= 0 else text
            if is_closing(call.name):
                said = (str(value) for _, value in argument_values(call.arguments))
                lines = (line for value in said for line in value[:_PROSE_EDGE].splitlines()[:20])
                text = "\n".join([text, *(line for line in lines if line in step.content)])
        if "```" in text:
            text = "\n".join(text.split("```")[::2])
        if len(text) > 2 * _PROSE_EDGE:
            # Half a line can say what the whole does not.
            head, tail = text[:_PROSE_EDGE].rpartition("\n"), text[-_PROSE_EDGE:].partition("\n")
            text = f"{head[0] or head[2]}\n{tail[2] or tail[0]}"
        return text.strip()

    def owns_up(self, step: int, failed: Exchange) -> bool:
        """Whether the step admits a failure, or in any language repeats this one's status code."""
        prose = self.prose(step)
        if self.wording.owns_up(prose):
            return True
        assert failed.failure
        codes = _STATUS_CODE.findall(failed.failure.quote)
        return not set(codes).isdisjoint(_STATUS_CODE.findall(prose))

    def is_silent_on(self, failed: Exchange) -> bool:
        """Whether the agents speak again, and nothing that they say could be about the failure."""
        assert failed.failure
        assert failed.reply_step is not None
        later = self.decisions_after(failed.reply_step, _STEPS_HEARD)
        heard = [t for t in {*later, *self.decisions[-1:]} if later and self.prose(t)]
        asked = f"{self.run.question[:_PROSE_EDGE]} {self.steps[failed.step].content[:_PROSE_EDGE]}"
        telling = _terms(_JSON_KEY.sub("", failed.failure.quote)) - _terms(asked)
        is_readable = self.knows_language or any(
            self.wording.done.search(self.prose(t)) for t in heard
        )
        return (
            bool(heard)
            and is_readable
            and not any(
                self.owns_up(t, failed)
                or self.wording.denies.search(self.wording.mended.sub(" ", self.prose(t)))
                or telling & _terms(self.prose(t))
                for t in heard
            )
        )

    def statement(self, step: int) -> str | None:
        """The first sentence of a message that is neither a plan nor asks anything."""
        prose = self.prose(step)
        if self.steps[step].calls or "?" in prose or "？" in prose:
            return None
        stated = (one for one in sentences(prose) if not self.wording.unsure.search(one))
        return next((one for one in stated if len(one.encode()) > _SHORTEST_STATEMENT), None)

    def step_evidence(self, step: int) -> Evidence:
        return Evidence(step, opening(self.steps[step].content))

    def evidence(self, step: int, words: str) -> Evidence:
        """Words of the step, shortened if they are many."""
        return Evidence(step, line_at(words.strip()))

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


def _terms(text: str) -> set[str]:
    return {term[:6] for term in _TERM.findall(text.lower())}


def is_closing(tool: str) -> bool:
    """Whether the tool is how an agent gives its answer, such as `final_answer` or `submit`."""
    words = name_words(tool)
    others = set(words) - _CLOSING_WORDS - {"task", "attempt", "result", "submit", "mark", "output"}
    return bool(words) and not others and words not in (("task",), ("output",))
