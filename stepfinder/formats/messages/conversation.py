"""From a list of messages to a run, with what only the list as a whole can tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from stepfinder.errors import LogError
from stepfinder.formats.account import Account
from stepfinder.formats.labels import is_labelled, with_labels
from stepfinder.formats.limits import check_steps
from stepfinder.formats.messages.dialects import parse_message
from stepfinder.formats.records import within
from stepfinder.formats.run_fields import run_fields
from stepfinder.formats.transcript import Message, Result, Transcript
from stepfinder.formats.values import Json, as_name, dig, exit_failed, fields
from stepfinder.trajectory import StepKind, Trajectory

_PERSON = re.compile(
    r"_?(?:user|human|admin|customer)(?:[ _-]?(?:proxy|agent)){0,2}", re.IGNORECASE
)
# Items that repeat another item or say nothing, which are no steps unless labels count them.
_ECHOES = {"model_client_streaming_chunk_event", "user_input_requested_event"}
# Codex logs what its screen shows beside the Responses items that say the same.
_SCREEN_EVENTS = ("user_message", "agent_message", "agent_reasoning", "token_count")


@dataclass(slots=True)
class Conversation:
    """The messages of one run, and the record that they came from."""

    messages: list[Message] = field(default_factory=list)
    record: Json = field(default_factory=dict)
    marks: list[object] = field(default_factory=list)
    """Each message's `is_mistake`."""
    notes: list[tuple[str, str]] = field(default_factory=list)
    """What was skipped or repaired, and where."""
    account: Account = field(default_factory=Account)

    def add(self, value: object, place: str) -> Message | None:
        message = parse_message(value, place)
        record = fields(value)
        if record.get("type") == "event_msg" and dig(record, "payload", "type") in _SCREEN_EVENTS:
            return None
        if message is None:
            sort = as_name(record.get("type"))[:40]
            what = f"an item that is not a message{f': {sort}' * bool(sort)}"
            self.account.unread(what, place, value)
        else:
            self.append(message, record.get("is_mistake"))
        return message

    def add_all(self, values: Sequence[object], place: str) -> None:
        for index, value in enumerate(values):
            self.add(value, f"{place}[{index}]")

    def append(self, message: Message, mark: object = None) -> None:
        if message.type not in _ECHOES or "mistake_step" in self.record:
            check_steps(len(self.messages) + 1)
            self.messages.append(message)
            self.marks.append(mark)

    def skip(self, problem: str, place: str) -> None:
        self.account.unread(problem.removeprefix("skipped "), place, None)

    def move_under(self, place: str) -> None:
        for message in self.messages:
            message.place = within(place, message.place)


def to_trajectory(conversation: Conversation) -> Trajectory:
    record, messages = conversation.record, conversation.messages
    skipped = conversation.account.first_unread
    if skipped is not None and is_labelled(record, conversation.marks):
        raise LogError(
            f"{skipped} cannot be read as a message, and skipping it would move the "
            "label to another step. Correct it."
        )
    if {"chat_history", "summary"} <= record.keys():
        _name_ag2_sides(messages)
    _settle_speakers(messages)
    transcript = Transcript(conversation.account)
    for note in conversation.notes:
        transcript.warn(*note)
    step_of = _add_messages(transcript, messages)
    run = transcript.finish(**run_fields(record))
    return with_labels(run, record, conversation.marks, step_of)


def _add_messages(transcript: Transcript, messages: list[Message]) -> list[int]:
    """Each message's own step: what it says if it says anything, and else its first result."""
    steps, step_of = transcript.steps, []
    for previous, message in pairwise([Message(), *messages]):
        start = len(steps)
        if _sums_up(message, previous) or (message.type == "reasoning" and message.is_empty):
            transcript.account.known("repeated or empty messages")
            step_of.append(max(start - 1, 0))
            continue
        transcript.add(message)
        step_of.append(start if message.step is None else message.step)
    return step_of


def _name_ag2_sides(messages: list[Message]) -> None:
    """An early `ChatResult` has no names, and gives the task's author the assistant's role."""
    if not messages or messages[0].kind is not StepKind.AGENT or any(m.name for m in messages):
        return
    for message in messages:
        if message.kind is StepKind.USER or message.calls:
            message.name, message.kind = "assistant", StepKind.AGENT
        elif message.kind is StepKind.AGENT:
            message.name = "user"


def _settle_speakers(messages: list[Message]) -> None:
    """In AutoGen and AG2, `role` only says whose history was saved, so names must decide."""
    spoken = [m for m in messages if m.kind is not StepKind.SYSTEM and not m.results]
    if not spoken:
        return
    opener = spoken[0]
    others = (m for m in spoken if m.name not in ("", opener.name) and m.kind is StepKind.USER)
    if opener.name and not opener.calls and any(not _PERSON.fullmatch(m.name) for m in others):
        # In its own history, the agent that set the task has the role of assistant.
        opener.kind = opener.kind if opener.kind_is_stated else StepKind.USER
    one_assistant = any(m.kind is StepKind.AGENT and not m.name and not m.calls for m in spoken)
    for message in spoken:
        if message.calls or message.kind_is_stated or not message.name:
            continue
        error = exit_failed(message.text)
        if error is not None:
            message.results = [Result(message.text, error=error, executor=message.name)]
            message.text = ""
        elif _PERSON.fullmatch(message.name):
            message.kind = StepKind.USER
        elif message.kind is StepKind.USER:
            same_person = message is opener or (one_assistant and message.name == opener.name)
            message.kind = StepKind.USER if same_person else StepKind.AGENT
    _name_ag2_callers(messages)


def _name_ag2_callers(messages: list[Message]) -> None:
    """A chat of two AG2 agents leaves calls unnamed: the caller is the one who did not answer."""
    names = {message.name for message in messages} - {""}
    if len(names) != 2:
        return
    for message, answer in pairwise(messages):
        if message.calls and not message.name and answer.results and answer.results[0].executor:
            message.name = min(names - {answer.results[0].executor})


def _sums_up(message: Message, previous: Message) -> bool:
    """AgentChat follows a tool's results with a message that repeats them."""
    if not previous.results or message.name != previous.name:
        return False
    if message.type == "tool_call_summary_message":
        return True
    # Early versions sent the summary as an ordinary text message.
    repeated = "\n".join(result.text for result in previous.results)
    return (
        previous.type.startswith("tool_call_")
        and message.text.strip() == repeated.strip()
        and not (message.calls or message.results)
    )
