"""What the readers here share: a run that is told what happened, one event at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from stepfinder.errors import LogError
from stepfinder.formats.account import Account
from stepfinder.formats.declared_tools import declared_tools
from stepfinder.formats.limits import check_steps
from stepfinder.formats.log_file import LogFile, attempt
from stepfinder.formats.messages.content import text_of
from stepfinder.formats.records import Record, within
from stepfinder.formats.transcript import Call, Message, Result, Transcript
from stepfinder.formats.values import Json, as_dict, as_list, as_name, as_text, as_time
from stepfinder.trajectory import StepKind, Trajectory

Runs = Iterator[Trajectory | LogError]


class Session:
    """An agent's words and the calls that follow them are one step, until something else comes."""

    def __init__(self, agent: str = "assistant", place: str = "") -> None:
        self.agent = agent
        self.account = Account()
        self.messages: list[Message] = []
        self.delegator: Message | None = None
        """The turn that delegated the work that is being read."""
        self.callers: dict[str, Message] = {}
        self.tools: list[object] = []
        """The declared tools, as the log has them."""
        self.place = self._outer = place
        self._time: datetime | None = None
        self._turn: Message | None = None

    def lines(self, records: Iterable[Record], time: str = "timestamp") -> Iterator[Json]:
        """Each record's object. Steps get the place and the time of the one last given."""
        for record in records:
            if record.ends_file:
                raise record.error()
            place = within(self._outer, record.place)
            if record.damage:
                self.account.damaged(place)
            elif isinstance(record.value, dict):
                self.place, self._time = place, as_time(record.value.get(time))
                yield record.value
            else:
                self.account.unread("an item that is not an object", place, record.value)

    def items(self, record: Json, key: str, time: str = "timestamp") -> Iterator[Json]:
        """Like `lines`, for a list inside a document."""
        yield from self.lines(listed(record.get(key), key), time)
        # What is added next, such as how the run ended, is not from the last item.
        self.place, self._time = self._outer, None

    def at(self, time: object) -> None:
        self._time = as_time(time)

    def user(self, content: object) -> None:
        if self.delegator:
            # A sub-agent's "user" is the agent that delegated to it.
            self.context(content)
        elif text := text_of(content):
            self._add(StepKind.USER, text)

    def context(self, content: object, name: str = "") -> None:
        """Instructions or notices from the tool itself, which no person typed."""
        if text := text_of(content):
            self._add(StepKind.SYSTEM, text).name = name

    def failure(self, reason: object) -> None:
        """A limit, a crash or an interruption."""
        self._add(StepKind.SYSTEM, as_text(reason) or "The run was cut off.").error = True

    def say(self, content: object, joint: str = "\n") -> None:
        """Streamed pieces of one text have no `joint`, and some of them are only a space."""
        text = text_of(content)
        if text.strip() or (self._turn and self._turn.text and not joint):
            turn = self._open_turn()
            turn.text += joint + text if turn.text else text

    def call(self, tool: object, arguments: object, call_id: object = "") -> None:
        call = Call(as_name(tool) or "tool", as_text(arguments), as_name(call_id))
        turn = self.callers[call.id] = self._open_turn()
        turn.calls.append(call)

    def result(self, content: object, call_id: object = "", error: bool | None = None) -> None:
        result = Result(text_of(content), as_name(call_id), error=error)
        self._add(StepKind.AGENT).results.append(result)

    def end_turn(self) -> None:
        self._turn = None

    def passed(self, sort: object) -> None:
        self.account.known(f"{as_name(sort)[:60]} records")

    def unknown(self, sort: object, value: object) -> None:
        name = as_name(sort)[:60]
        what = f"a record of the unknown type {name}" if name else "a record without a type"
        self.account.unread(what, self.place, value)

    def finish(self, name: str = "", **known: Any) -> Trajectory:
        """The run. `name` tells it from the others in its file."""
        transcript = Transcript(self.account)
        for message in self.messages:
            transcript.add(message)
        given = {key: value for key, value in known.items() if value not in (None, "")}
        return replace(transcript.finish(tools=declared_tools(self.tools), **given), id=name)

    def _open_turn(self) -> Message:
        if self._turn is None or self._turn.name != self.agent:
            self._turn = self._add(StepKind.AGENT)
        return self._turn

    def _add(self, kind: StepKind, text: str = "") -> Message:
        check_steps(len(self.messages) + 1)
        name = self.agent if kind is StepKind.AGENT else ""
        message = Message(kind, name, text, time=self._time, place=self.place)
        message.delegator = self.delegator
        self.messages.append(message)
        self._turn = None
        return message


def listed(values: object, path: str) -> list[Record]:
    return [Record(value, f"{path}[{index}]") for index, value in enumerate(as_list(values))]


def opening(log: LogFile) -> Json:
    """The first record. One with a label is left to the reader whose steps the label counts."""
    record = as_dict(next(iter(log.sample), None))
    return {} if "mistake_step" in record else record


def objects(log: LogFile) -> list[Json]:
    """The first few records: enough to know a stream by, even if it has lost its start."""
    return [value for value in log.sample[:16] if isinstance(value, dict)]


def each_document(log: LogFile, build: Callable[[Json, str], Trajectory]) -> Runs:
    """For a format in which each record is a run. `build` is given the record and its place."""
    for record in log.records():
        if record.damage:
            yield record.error()
        else:
            yield attempt(record.place, build, as_dict(record.value), record.place)


def each_stream(
    log: LogFile, build: Callable[[list[Record]], Trajectory], session_id: Callable[[Json], object]
) -> Runs:
    """For a stream of events. Another run starts where a record names another session."""
    run: list[Record] = []
    current, has_events = "", False
    for record in log.records():
        named = as_name(session_id(as_dict(record.value)))
        # A forked session opens with its own header and then its parent's.
        if named and current and named != current and has_events:
            yield attempt("", build, run)
            run = []
        has_events = bool(run) and (not named or named == current)
        current = named or current
        run.append(record)
    yield attempt("", build, run)


def between(text: str, opener: str, closer: str) -> str:
    """What a prompt template has put between two marks. Empty unless both are there."""
    inner, found, _ = text.partition(opener)[2].partition(closer)
    return inner.strip() if found else ""


def templated_task(prompt: str) -> str:
    """The issue inside the prompt that a SWE-bench harness wraps around it, else the prompt."""
    issue = (
        between(prompt, "<pr_description>", "</pr_description>")
        or between(prompt, "<issue_description>", "</issue_description>")
        or between(prompt, "ISSUE:\n", "\nINSTRUCTIONS:")
        or between(prompt, "Please solve this issue: ", "\nYou can execute bash commands")
    )
    return issue.removeprefix("Consider the following PR description:").strip() or prompt


def verdict(scores: Iterable[object]) -> bool | None:
    """Full marks on every score is success and on none is failure. A mix decides nothing."""
    numbers = [score for score in scores if isinstance(score, int | float)]
    # Past 1 it is a count or a rating, whose pass mark is unknown. NaN marks a missing score.
    if not all(0 <= number <= 1 for number in numbers):
        return None
    passed = {number > 1 - 1e-6 for number in numbers}
    return passed.pop() if len(passed) == 1 else None
