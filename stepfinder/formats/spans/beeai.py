"""BeeAI's first instrumentation, which wrote a span for each event and not for each operation."""

import re
from datetime import UTC, datetime

from stepfinder.formats.spans.span import Span, SpanKind
from stepfinder.formats.values import as_name, as_text, decoded, dicts

_EVENT_NAME = re.compile(r"((?:agent|backend|tool)\.[\w.]{1,200})-\d{1,9}")
_UPDATE = "agent.react.update"


def fold_events(spans: list[Span]) -> None:
    """Give each model call and each tool call one span. The other events are left with no kind."""
    if not any(span.attributes.keys() >= {"target", "traceId"} for span in spans):
        return
    # By name, since a streamed reply's tokens push the other attributes out.
    targets = {span: found[1] for span in spans if (found := _EVENT_NAME.fullmatch(span.name))}
    for span in spans:
        if "beeai.version" in span.attributes:
            span.agent = as_name(span.attributes.get("source")) or span.agent
    # A ReAct agent's updates have its replies parsed; the model's own events have them in tokens.
    is_react = _UPDATE in targets.values()
    asked, error = None, None
    for span in sorted(targets, key=lambda span: span.start or datetime.min.replace(tzinfo=UTC)):
        target, kind = targets[span], span.kind
        source, _, event = target.rpartition(".")
        # Every span stays open until the run ends.
        span.kind, span.agent, span.end = None, "", span.start
        if kind is SpanKind.MODEL and event == "start":
            asked = span.input
        elif target == _UPDATE:
            _read_update(span)
            if span.kind is SpanKind.TOOL:
                span.error, error = span.error or error, None
        elif is_react and kind is SpanKind.TOOL:
            error = span.error or error
        elif span.error or (event == "success" and kind is not SpanKind.AGENT and not is_react):
            span.kind, span.name = kind, source.rpartition(".")[2]
            span.input = span.input or span.attributes.get("tool.parameters")
            tokens = dicts(span.output) if kind is SpanKind.MODEL else []
            if tokens[1:] and not any(token.get("tool_calls") for token in tokens):
                span.output = "".join(as_text(token.get("content") or "") for token in tokens)
        if span.kind is SpanKind.MODEL:
            span.input = span.input or asked


def _read_update(span: Span) -> None:
    """Each update repeats the turn so far: the thought, then the tool, its input, its output."""
    thought = as_text(span.attributes.get("thought"))
    arguments = span.attributes.get("tool.parameters")
    if span.tool and span.output is not None:
        span.kind, span.input = SpanKind.TOOL, arguments
    elif span.output is not None:
        answer = "\n".join(filter(None, (thought, as_text(span.output))))
        span.kind, span.output = SpanKind.MODEL, [{"role": "assistant", "content": answer}]
    elif span.tool and decoded(arguments) not in (None, "null"):
        calls = [{"name": span.tool, "arguments": arguments}]
        span.kind = SpanKind.MODEL
        span.output = [{"role": "assistant", "content": thought, "tool_calls": calls}]
