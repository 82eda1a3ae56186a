"""The Vercel AI SDK's UI messages, where one reply holds all its turns, calls and results."""

from stepfinder.formats.messages.content import add_content, read_call, text_of
from stepfinder.formats.transcript import Message, Result
from stepfinder.formats.values import Json, as_name, as_time, dicts, fields

_OUTCOMES = ("error_text", "output", "result")
_FAILED = ("output-error", "output-denied")


def fits(record: Json) -> bool:
    parts = _parts(record) if record.get("role") == "assistant" else []
    # Before version 5, `content` has the whole text of a reply that calls nothing.
    has_steps = not record.get("content") and {"type": "step-start"} in parts
    return has_steps or any(map(_invocation, parts))


def read(record: Json) -> list[Message]:
    time = as_time(record.get("created_at"))
    turns = [Message(time=time)]
    for part in _parts(record):
        sort, tool = as_name(part.get("type")), _invocation(part)
        if sort == "step-start" or (turns[-1].calls and not tool):
            turns.append(Message(time=time))
        if tool:
            _add_call(turns[-1], tool, sort.removeprefix("tool-"))
        elif sort != "step-start" and not sort.startswith(("source", "data-")):
            add_content(turns[-1], [part])
    return [turn for turn in turns if not turn.is_empty]


def _parts(record: Json) -> list[Json]:
    return dicts(record.get("parts")) or [
        *({"toolInvocation": each} for each in dicts(record.get("tool_invocations"))),
        {"type": "text", "text": record.get("content")},
    ]


def _invocation(part: Json) -> Json:
    tool = fields(part.get("toolInvocation") or part)
    return tool if {"tool_call_id", "state"} <= tool.keys() else {}


def _add_call(turn: Message, tool: Json, name: str) -> None:
    call = read_call(tool, default_tool=name)
    turn.calls.append(call)
    outcomes = [tool[key] for key in _OUTCOMES if tool.get(key) is not None]
    error = tool["state"] in _FAILED or None
    if outcomes or error:
        turn.results.append(Result(text_of([*outcomes, tool["state"]][0]), call.id, error=error))
