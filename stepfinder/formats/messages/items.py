"""One item of a list of messages: which dialect it is in, and what of it was not understood."""

import re

from stepfinder.formats.account import Account, holds_words
from stepfinder.formats.messages import adk, pydantic_ai, smolagents
from stepfinder.formats.messages.dialects import READ_KEYS, is_plain, parse_message, unwrapped
from stepfinder.formats.transcript import Message
from stepfinder.formats.values import Json, as_name, fields

_FRAMEWORKS = (adk, pydantic_ai, smolagents)
# Where logs keep what an agent did. Under any other key, there is only metadata.
_ACTIVITY = re.compile(
    r"(?:^|_)(?:tool_?calls?|tool_(?:use|result|output|response|invocation)s?|function_calls?|args"
    r"|observations?|actions?|thoughts|results?|outputs?|commands?)(?:_states?)?$"
)


def is_item(value: object) -> bool:
    if is_plain(value):
        return True
    record = fields(value)
    return any(each.fits(record) for each in _FRAMEWORKS) or parse_message(value) is not None


def read_item(value: object, place: str, account: Account) -> list[Message] | None:
    """The messages that it holds, or None if it is not understood."""
    if is_plain(value) and (plain := parse_message(value, place)):
        return [plain]
    record = fields(value)
    for framework in _FRAMEWORKS:
        if framework.fits(record):
            messages: list[Message] = framework.read(record)
            account.known("events that say nothing", not messages)
            for each in messages:
                each.place = place
            return messages
    message = parse_message(value, place)
    if message is None:
        sort = as_name(record.get("type"))[:40]
        account.unread(f"an item that is not a message{f': {sort}' * bool(sort)}", place, value)
        return None
    for sort in message.unknown_parts:
        account.unread_part(f"the structure of a part of type {sort[:40]}, kept as JSON", place)
    if lost := _lost_keys(unwrapped(record), message):
        account.unread_part(f"what a message holds under {', '.join(lost[:3])[:80]}", place)
    return [message]


def _lost_keys(record: Json, message: Message) -> list[str]:
    """Keys with words that the message lacks: any if it came out empty, else those of activity."""
    others = sorted(record.keys() - READ_KEYS)
    if not others:
        return []
    said = "\n".join([message.content, *(result.text for result in message.results)])
    return [
        key
        for key in others
        if (_ACTIVITY.search(key) or not (said.strip() or "meta" in key))
        and holds_words(record[key])
        and not (isinstance(record[key], str) and record[key] in said)
        and not (message.type.endswith("_call") or message.type == "tool_call_summary_message")
    ]
