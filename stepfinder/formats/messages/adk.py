"""Google ADK's events: a saved session's `events`, what a runner yields, or an eval set."""

from stepfinder.formats.messages.content import add_content, failed
from stepfinder.formats.transcript import Message, Result
from stepfinder.formats.values import (
    Json,
    as_dict,
    as_flag,
    as_list,
    as_name,
    as_text,
    as_time,
    dicts,
    dig,
    fields,
)
from stepfinder.trajectory import StepKind

CHUNK = "streamed_chunk"


def fits(record: Json) -> bool:
    if "parts" in as_dict(record.get("user_content")):
        return True
    return isinstance(record.get("author"), str) and (
        "invocation_id" in record
        or "parts" in as_dict(record.get("content"))
        or not fields(record.get("actions")).keys().isdisjoint(("state_delta", "artifact_delta"))
    )


def read(record: Json) -> list[Message]:
    """Nothing for an event that only changes the session's state."""
    if "author" not in record:
        return [message for event in _invocation(record) for message in read(event)]
    author = as_name(record["author"])
    message = Message(
        StepKind.USER if author == "user" else StepKind.AGENT,
        author,
        time=as_time(record.get("timestamp")),
        type=CHUNK if as_flag(record.get("partial")) else "",
        kind_is_stated=True,
    )
    for part in dicts(as_dict(record.get("content")).get("parts")):
        _add_part(message, {key: item for key, item in fields(part).items() if item is not None})
    for key in ("input_transcription", "output_transcription"):
        add_content(message, as_dict(record.get(key)).get("text"))
    if error := ": ".join(
        filter(None, (as_text(record.get(key)) for key in ("error_code", "error_message")))
    ):
        add_content(message, error)
        message.error = True
    return [] if message.is_empty else [message]


def _invocation(record: Json) -> list[Json]:
    """One turn of an eval case, as the events that it was made from."""
    between = fields(record.get("intermediate_data"))
    events = [fields(event) for event in dicts(between.get("invocation_events"))]
    agent = events[-1].get("author") if events else ""
    pairs = map(as_list, as_list(between.get("intermediate_responses")))
    said = [
        ("user", dig(record, "user_content", "parts")),
        *((event.get("author"), dig(event, "content", "parts")) for event in events),
        (agent, [{"function_call": call} for call in dicts(between.get("tool_uses"))]),
        (agent, [{"function_response": each} for each in dicts(between.get("tool_responses"))]),
        *(pair for pair in pairs if len(pair) == 2),
        (agent, dig(record, "final_response", "parts")),
    ]
    return [{"author": author, "content": {"parts": parts}} for author, parts in said]


def _add_part(message: Message, part: Json) -> None:
    if "function_response" in part:
        message.results.append(_result(fields(part["function_response"])))
    elif "text" in part:
        add_content(message, as_text(part["text"]))
    elif part.keys() - {"thought", "thought_signature"}:
        add_content(message, part)


def _result(answer: Json) -> Result:
    """ADK wraps whatever is not an object in `result`. Tools report failure by convention."""
    value = answer.get("response")
    response = as_dict(value)
    error = failed(fields(response)) or None
    text = as_text(response["result"] if response.keys() == {"result"} else value)
    return Result(text, as_name(answer.get("id")), as_name(answer.get("name")), error)


def join_unfinished_streams(messages: list[Message]) -> None:
    """Chunks repeat the whole message that follows. If none does, they are all that was said."""
    streams: dict[str, list[Message]] = {}
    for message in messages:
        if message.type == CHUNK:
            streams.setdefault(message.name, []).append(message)
        elif message.kind is StepKind.USER or message.error:
            _join(streams)
        else:
            streams.pop(message.name, None)
    _join(streams)


def _join(streams: dict[str, list[Message]]) -> None:
    for chunks in streams.values():
        last = chunks[-1]
        last.text, last.type = "".join(chunk.text for chunk in chunks), ""
        last.calls = [call for chunk in chunks for call in chunk.calls]
    streams.clear()
