"""The messages, arguments and results in a span's input and output."""

import re

from stepfinder.formats.messages.containers import find_items
from stepfinder.formats.messages.content import text_of
from stepfinder.formats.messages.dialects import parse_message
from stepfinder.formats.python_repr import from_repr
from stepfinder.formats.spans.cut_json import is_cut_json, mended
from stepfinder.formats.spans.events import CHOICE, event_message
from stepfinder.formats.spans.span import Span
from stepfinder.formats.transcript import Message, Result
from stepfinder.formats.values import Json, as_dict, as_list, as_name, as_text, decoded, dicts, dig
from stepfinder.trajectory import StepKind

_WRAPPER_KEYS = {
    "input", "inputs", "output", "outputs", "result", "response", "value", "data", "kwargs",
    "args", "update", "prompt", "prompts", "completion", "answer", "question", "query", "text",
    "content", "task", "raw",
}  # fmt: skip
_ADK_RESPONSE = {"model_version", "usage_metadata", "error_code"}
_PRINTED_MESSAGES = re.compile(r"\[?\{'(?:role|messages)': |ChatCompletion\(id=")
_ROLE_LINE = re.compile(r"^(system|user|assistant|tool): ", re.MULTILINE)


def is_cut(value: object) -> bool:
    return is_cut_json(decoded(value))


def input_messages(span: Span) -> list[Message]:
    events = [event_message(*event) for event in span.events if event[0] != CHOICE]
    request = decoded(_split_by_role(span.input) or span.input or events)
    if isinstance(request, list):
        request = [item for item in request if not is_tool_definition(item)]
    found = messages(request if isinstance(request, list | dict) else span.input, StepKind.USER)
    if not any(message.kind is StepKind.SYSTEM for message in found) or span.instructions:
        # Gemini has them in the request's settings, and the Responses API in the response.
        instructions = decoded(
            span.instructions
            or dig(request, "config", "system_instruction")
            or (dig(response := decoded(span.output), "output") and response.get("instructions"))
        )
        if instructions:
            text = text_of(dig(instructions, "parts") or instructions)
            found.insert(0, Message(StepKind.SYSTEM, text=text))
    return found


def output_messages(span: Span) -> list[Message]:
    events = [event_message(*event) for event in span.events if event[0] == CHOICE]
    return [m for m in messages(span.output or events, StepKind.AGENT) if not m.is_empty]


def _split_by_role(prompt: object) -> list[Json]:
    """OpenLIT joins a prompt's messages into one text, each after its role."""
    if not isinstance(prompt, str) or not _ROLE_LINE.match(prompt):
        return []
    parts = _ROLE_LINE.split(prompt)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return [{"role": role, "content": text.strip()} for role, text in pairs]


def is_tool_definition(item: object) -> bool:
    """Langfuse appends the definitions of the tools to a prompt, as if they were results."""
    if dig(item, "role") != "tool" or dig(item, "tool_call_id"):
        return False
    data = as_dict(decoded(dig(item, "content")))
    return "input_schema" in data or "parameters" in as_dict(data.get("function"))


def _repaired(item: object) -> object:
    """A message as it was before an instrumentation bent it to fit its conventions."""
    message = as_dict(item)
    parts = dicts(message.get("parts"))
    if message.get("role") == "tool" and (results := [p for p in parts if p.get("id")]):
        # The Agents SDK's gives a result as text too, and a reply with calls as Python prints it.
        return message | {"parts": results}
    text = parts[0].get("content") if len(parts) == 1 else None
    if isinstance(text, str) and text.startswith("{'") and dig(said := from_repr(text), "role"):
        return said
    calls = dicts(decoded(message.get("content")))
    if calls and not message.get("tool_call_id") and all(dig(c, "function", "name") for c in calls):
        # Koog's gives calls as content, even under the role of a tool.
        return {"role": "assistant", "content": None, "tool_calls": calls}
    return item


def messages(value: object, kind: StepKind) -> list[Message]:
    data = decoded(value)
    if is_cut_json(data):
        data = mended(data)
    elif isinstance(data, str) and _PRINTED_MESSAGES.match(data):
        data = from_repr(data) or data
    if data in (None, "", [], {}, "HIDDEN:non-empty"):
        return []
    found = [parse_message(_repaired(item)) for item, _ in find_items(data)]
    if parsed := [message for message in found if message]:
        return parsed
    if "parts" in as_dict(dig(data, "content")) or not _ADK_RESPONSE.isdisjoint(as_dict(data)):
        return messages(data.get("content"), kind)
    is_message = not as_dict(data).keys().isdisjoint(("role", "type", "kwargs", "parts", "content"))
    # One choice of a completion, or Ollama's reply.
    is_message = is_message or bool(dig(data, "message", "role"))
    if is_message and (message := parse_message(_repaired(data))):
        return [message]
    inner = _unwrapped(data)
    if inner is not data:
        return messages(inner, kind)
    reply = {"role": "assistant"} | as_dict(data)
    if any("toolName" in as_dict(item) for item in as_list(data)):
        reply["tool_calls"] = data
    if "tool_calls" in reply and (message := parse_message(reply)):
        return [message]
    return [Message(kind, text=text_of(data))]


def _unwrapped(data: object) -> object:
    """The content of an object that only wraps it, such as `{"output": ...}`."""
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], str | list):
        return data[0]
    given = {key: item for key, item in as_dict(data).items() if item not in (None, "", [], {})}
    if isinstance(data, dict) and not given:
        return None
    if len(given) == 1:
        ((key, inner),) = given.items()
        if key in _WRAPPER_KEYS or find_items(inner):
            return inner
    return data


def tool_arguments(span: Span) -> str:
    if span.input is None:
        # Strands records them as an event.
        return next((as_text(e.get("content")) for name, e in span.events if name != CHOICE), "")
    data = decoded(span.input)
    if as_dict(data).keys() == {"input"}:
        return as_text(data["input"])
    if "kwargs" in as_dict(data) and not data.get("args"):
        return as_text(data["kwargs"])
    if as_dict(data).keys() >= {"args", "kwargs"} and not data["kwargs"]:
        return as_text(data["args"])
    return as_text(span.input or None)


def tool_result(span: Span) -> Result | None:
    """None if the span has neither an output nor an error."""
    error = True if span.error else None
    output = span.output
    if output is None and (said := output_messages(span)):
        output = said[0].results[0].text if said[0].results else said[0].text
    data = decoded(output)
    while as_dict(data).keys() in ({"output"}, {"outputs"}):
        (output,) = data.values()
        data = decoded(output)
    if as_dict(data).keys() - {"id"} == {"name", "response"}:  # Gemini's function response
        return Result(text_of(data["response"]), as_name(data.get("id")), error=error)
    # A LangChain tool returns a whole message, or a command that adds one to the state.
    last = next(reversed(as_list(dig(data, "update", "messages"))), data)
    if len(dicts(last)) == 1 and "parts" in dicts(last)[0]:  # `gen_ai.output.messages`
        last = dicts(last)[0]
    message = parse_message(last) if isinstance(last, dict) else None
    if message and message.kind is StepKind.TOOL_RESULT and message.results:
        result = message.results[0]
        result.error = error or result.error
        return result
    if output in (None, {}) and not error:
        return None
    text = text_of(output) if output not in (None, {}) else ""
    return Result(text or span.error or "", error=error)
