"""The steps of a smolagents memory: `memory.get_full_steps()`, or a `RunResult`."""

from stepfinder.formats.messages.content import read_call, text_of
from stepfinder.formats.messages.pydantic_ai import INSTRUCTIONS
from stepfinder.formats.transcript import Message, Result
from stepfinder.formats.values import Json, as_dict, as_text, as_time, dicts, dig, first
from stepfinder.trajectory import StepKind


def fits(record: Json) -> bool:
    keys = record.keys()
    return (
        {"task", "task_images"} <= keys
        or {"plan", "model_output_message"} <= keys
        or {"model_output", "observations", "tool_calls"} <= keys
    )


def read(record: Json) -> list[Message]:
    if "task_images" in record:
        return [Message(StepKind.USER, text=as_text(record["task"]))]
    time = as_time(dig(record, "timing", "start_time") or record.get("start_time"))
    if "plan" in record:
        return [Message(text=as_text(record["plan"]), time=time)]
    # The rest of each step's input repeats the steps before it.
    prompt = [m for m in dicts(record.get("model_input_messages"))[:1] if m.get("role") == "system"]
    told = [
        Message(StepKind.SYSTEM, text=text_of(m.get("content")), type=INSTRUCTIONS) for m in prompt
    ]
    # A step that failed has its calls only in the model's own message.
    listed = dicts(record["tool_calls"]) or dicts(dig(record, "model_output_message", "tool_calls"))
    calls = [read_call(call) for call in listed]
    message = Message(text=text_of(record["model_output"]), calls=calls, time=time)
    error = as_text(first(as_dict(record.get("error")), "message") or record.get("error"))
    if outcome := "\n".join(filter(None, [as_text(record["observations"]), error])):
        message.results = _results(message, outcome, failed=bool(error))
    answer = as_text(record.get("action_output"))
    if message.calls or not answer:
        return [*told, *([] if message.is_empty else [message])]
    # At the step limit, the model is asked once more for an answer.
    return [*told, *([] if message.is_empty else [message]), Message(text=answer, time=time)]


def _results(message: Message, outcome: str, *, failed: bool) -> list[Result]:
    """Parallel calls share one observation, a line to each if none has a line break of its own."""
    ids = sorted(call.id for call in message.calls)
    lines = outcome.split("\n")
    if not failed and len(ids) == len(lines):
        return [Result(line, call_id) for line, call_id in zip(lines, ids, strict=True)]
    named = [call.id for call in message.calls if f"'{call.tool}'" in outcome] if failed else []
    # An id that no call has keeps the result from being linked to an earlier step's.
    return [Result(outcome, next(iter(named + ids), "none"), error=failed or None)]
