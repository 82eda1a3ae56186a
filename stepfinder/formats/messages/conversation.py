"""From a list of messages to a run, with what only the list as a whole can tell."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from stepfinder.errors import LogError
from stepfinder.formats.account import Account
from stepfinder.formats.delegation import with_parents
from stepfinder.formats.exit_codes import exit_failed
from stepfinder.formats.labels import is_labelled, with_labels
from stepfinder.formats.limits import check_steps
from stepfinder.formats.messages import adk
from stepfinder.formats.messages.items import read_item
from stepfinder.formats.messages.pydantic_ai import INSTRUCTIONS
from stepfinder.formats.records import within
from stepfinder.formats.run_fields import run_fields
from stepfinder.formats.transcript import Message, Result, Transcript
from stepfinder.formats.values import Json, fields
from stepfinder.trajectory import StepKind, Trajectory

_PERSON = re.compile(
    r"_?(?:user|human|admin|customer)(?:[ _-]?(?:proxy|agent)){0,2}", re.IGNORECASE
)
_ECHOES = {"model_client_streaming_chunk_event", "user_input_requested_event", adk.CHUNK}
BESIDE_MESSAGES = "beside_messages"
"""The type of a system prompt that stands outside the list, where labels do not count it."""


@dataclass(slots=True)
class Conversation:
    """The messages of one run, and the record that they came from."""

    messages: list[Message] = field(default_factory=list)
    record: Json = field(default_factory=dict)
    counted: list[tuple[Message, object]] = field(default_factory=list)
    """The items that `mistake_step` counts, each as its main message and its `is_mistake`."""
    account: Account = field(default_factory=Account)

    def add(self, value: object, place: str) -> Message | None:
        """Add an item of any dialect. It may hold several messages, and the last is returned."""
        messages = read_item(value, place, self.account)
        if messages is None:
            return None
        self.messages += messages[:-1]
        mark = fields(value).get("is_mistake")
        self.append(messages[-1] if messages else Message(type=adk.CHUNK), mark)
        return messages[-1] if messages else None

    def append(self, message: Message, mark: object = None) -> None:
        # Streamed chunks are no steps, so only a list far past the limit is refused here.
        check_steps(len(self.messages) // 10)
        if not (message.type in _ECHOES and message.is_empty):
            self.messages.append(message)
        if message.type != BESIDE_MESSAGES:
            self.counted.append((message, mark))

    def finish(self, transcript: Transcript) -> Trajectory:
        """The run with its labels, once the messages are in the transcript."""
        marks = [mark for _, mark in self.counted]
        skipped = self.account.first_unread
        if skipped is not None and is_labelled(self.record, marks):
            raise LogError(
                f"{skipped} cannot be read as a message, and skipping it would move the "
                "label to another step. Correct it."
            )
        run = with_parents(transcript.finish(**run_fields(self.record)))
        # A chunk stands for the message that it grew into.
        step_of, step = [], len(run) - 1
        for message, _ in reversed(self.counted):
            step = step if message.step is None else message.step
            step_of.append(step)
        return with_labels(run, self.record, marks, step_of[::-1])

    def move_under(self, place: str) -> None:
        for message in self.messages:
            message.place = within(place, message.place)


def to_trajectory(conversation: Conversation) -> Trajectory:
    transcript = Transcript(conversation.account)
    adk.join_unfinished_streams(conversation.messages)
    messages = [message for message in conversation.messages if message.type not in _ECHOES]
    transcript.account.known("streamed chunks", len(conversation.messages) - len(messages))
    if {"chat_history", "summary"} <= conversation.record.keys():
        _name_ag2_sides(messages)
    _settle_speakers(messages)
    for previous, message in pairwise([Message(), *messages]):
        if message.type == INSTRUCTIONS:
            transcript.roles.setdefault("assistant", message.text)
        elif _sums_up(message, previous):
            transcript.account.known("summaries that repeat a tool's result")
            message.step = previous.step
        elif message.type == "reasoning" and message.is_empty:
            transcript.account.known("empty reasoning items")
        else:
            transcript.add(message)
    return conversation.finish(transcript)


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
