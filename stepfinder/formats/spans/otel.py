"""OpenTelemetry spans: OTLP, Tempo, Jaeger, Zipkin, Phoenix, TRAIL and the SDK's own dumps."""

import base64
import re
from datetime import datetime, timedelta

from stepfinder.formats.spans.attributes import describe, flattened
from stepfinder.formats.spans.events import Event, add_events, content_attributes
from stepfinder.formats.spans.span import OTEL, Span
from stepfinder.formats.values import (
    Json,
    as_flag,
    as_list,
    as_name,
    as_text,
    as_time,
    decoded,
    dicts,
    dig,
    fields,
    first,
)

_ISO_DURATION = re.compile(r"PT(?:(\d{1,4})H)?(?:(\d{1,4})M)?(?:(\d{1,6}(?:\.\d{1,12})?)S)?")
_ATTRIBUTE_KEYS = ("attributes", "span_attributes", "tags")
_LOG_KEYS = ("body", "event_name", "severity_number", "severity_text")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_START_KEYS = ("start_time_unix_nano", "start_time", "start_timestamp", "timestamp")
_END_KEYS = ("end_time_unix_nano", "end_time", "end_timestamp")


def is_span(record: Json) -> bool:
    if "role" in record or record.keys().isdisjoint(
        ("name", "span_name", "operation_name", *_LOG_KEYS)
    ):
        return False
    if "span_id" in fields(first(record, "context", "span_context")) or "context.span_id" in record:
        return True
    if "span_id" in record:
        # A message of a home-made log may carry the id of its span.
        return "content" not in record and not {"agent", "message"} <= record.keys()
    # Zipkin, and the JavaScript SDK's dumps.
    return {"trace_id", "id"} <= record.keys() and isinstance(first(record, *_ATTRIBUTE_KEYS), dict)


def read_span(record: Json, place: str) -> Span:
    context = fields(first(record, "context", "span_context"))
    attributes = _attributes(decoded(first(record, *_ATTRIBUTE_KEYS)))
    attributes |= {
        k: v for k, v in record.items() if k.startswith("attributes.") or k == "span_kind"
    }
    attributes = flattened(attributes)
    start = as_time(first(record, *_START_KEYS))
    trace = _id(first(context | record, "trace_id", "context.trace_id"), digits=32)
    span = Span(
        id=_id(first(context | record, "span_id", "context.span_id", "id")),
        trace=as_name(attributes.get("mlflow.traceRequestId")) or trace,
        place=place,
        tracer=OTEL,
        parent=_parent(record),
        name=as_name(first(record, "name", "span_name", "operation_name")),
        start=start,
        end=as_time(first(record, *_END_KEYS)) or _end(start, record),
    )
    if not span.name and not record.keys().isdisjoint(_LOG_KEYS):
        # A log record is an event of the span that it names.
        span.start = span.end = None
        events, attributes = [_event(record | {"attributes": attributes})], {}
    else:
        events = [_event(event) for event in dicts(first(record, "events", "span_events", "logs"))]
        # Pydantic AI has kept its events in an attribute.
        listed = dicts(decoded(attributes.get("events")))
        events += [(as_name(event.get("event.name")), event) for event in listed]
        _set_status(span, record, attributes, events)
    add_events(span, events)
    describe(span, content_attributes(events) | attributes)
    return span


def _id(value: object, digits: int = 16) -> str:
    """In hex, as tracing tools show and accept ids. Protobuf writes base64, and Python integers."""
    text = as_name(value)
    if _BASE64_ID.fullmatch(text):
        text = base64.b64decode(text).hex()
    elif isinstance(value, int) and value >= 2**32:  # A smaller one is a home-made counter.
        text = f"{value:0{digits}x}"
    text = text.removeprefix("0x")
    return text if text.strip("0") else ""


def _parent(record: Json) -> str:
    given = first(record, "parent_span_id", "parent_id", "parent", "parent_span_context")
    given = given or next(iter(dicts(record.get("references"))), None)
    return _id(fields(given).get("span_id") if isinstance(given, dict) else given)


def _end(start: datetime | None, record: Json) -> datetime | None:
    duration = record.get("duration")
    if start is None or start.year > 9000:
        return None
    if isinstance(duration, int | float) and 0 <= duration < 1e13:
        return start + timedelta(microseconds=duration)
    if match := _ISO_DURATION.fullmatch(as_name(duration)):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        return start + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return None


def _attributes(value: object) -> Json:
    if isinstance(value, dict):
        return dict(value)
    return {as_name(item.get("key")): _value(item.get("value")) for item in dicts(value)}


def _value(value: object) -> object:
    """The plain form of OTLP's `{"stringValue": ...}` and its like."""
    typed = fields(value)
    if len(typed) != 1 or not next(iter(typed)).endswith("_value"):
        return None if value == {} else value
    ((sort, inner),) = typed.items()
    if sort == "array_value":
        return [_value(item) for item in as_list(dig(inner, "values"))]
    if sort == "int_value" and re.fullmatch(r"-?[0-9]{1,19}", as_name(inner)):
        return int(inner)
    return _attributes(dig(inner, "values")) if sort == "kvlist_value" else inner


def _event(event: Json) -> Event:
    event = fields(event)
    details = _attributes(first(event, "attributes", "fields"))
    name = first(event | details, "event_name", "event.name", "event") or event.get("name")
    body = decoded(_value(event.get("body")))
    return as_name(name), details | (body if isinstance(body, dict) else {"body": body})


def _set_status(span: Span, record: Json, attributes: Json, events: list[Event]) -> None:
    status = fields(record.get("status"))
    given = (
        first(status, "code", "status_code"),
        first(record, "status_code", "otel_status_code", "status"),
        attributes.get("otel.status_code"),
    )
    codes = {re.split("[._]", as_name(code).upper())[-1] for code in given}
    escaped = {as_flag(details.get("exception.escaped")) for _, details in events}
    span.is_ok = bool(codes & {"1", "OK"}) or (False in escaped and True not in escaped)
    is_marked = True in escaped or as_flag(attributes.get("error")) or attributes.get("error.type")
    if codes & {"2", "ERROR"} or (is_marked and codes.isdisjoint({"1", "OK"})):
        stated = first(
            status | record | attributes,
            "message", "description", "status_message", "otel.status_description", "error.type",
        )  # fmt: skip
        span.error = as_text(stated) or "Error"
