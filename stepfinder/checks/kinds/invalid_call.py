"""Flags a call to an unknown tool, or with malformed or schema-breaking arguments, never put right.

The action that the agent meant never took place. The call is judged by the run's declared tools,
or by the reply that refuses it. Not flagged: a bad call that a later one corrects; a value that the
tool accepted though its type differs; an undeclared tool that answers.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.failed_replies import Trouble
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.quotes import line_at, schema_text
from stepfinder.checks.run_reading import Reading, is_closing
from stepfinder.trajectory import Tool

_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": (int, float),
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
    "null": type(None),
}
_DEEPEST = 4
_ABOUT_THE_TOOL = Pattern(
    r"(?i)(?:unknown|no such|unrecognized|valid|no) (?:tool|function|handler)|工具"
    r"|herramienta|ferramenta|outil|werkzeug|available tools|(?:choose|try) one of"
    r"|(?:tool|function)\W.{0,60}not (?:found|registered|defined|exist)"
)


def find(reading: Reading) -> Iterator[Finding]:
    tools = {tool.name: tool for tool in reading.run.tools}
    suspects = reading.exchanges if tools else reading.failed
    faults = {one: fault for one in suspects if (fault := _fault(reading, one, tools))}
    last_sound = {
        one.tool: one.step for one in reading.exchanges if one.worked and one not in faults
    }
    named = set()
    for one, (message, telling, *grounds) in faults.items():
        is_put_right = one.put_right_at or last_sound.get(one.tool, -1) > one.step
        if not (is_put_right or one.tool in named or _renamed(reading, one, message)):
            named.add(one.tool)
            if one.failure:
                grounds.insert(0, reading.reply_evidence(one))
            evidence = reading.call_evidence(one, telling)
            yield reading.finding("invalid_call", one.tool, message, evidence, *grounds)


def _fault(
    reading: Reading, one: Exchange, tools: Mapping[str, Tool]
) -> tuple[str, str, *tuple[Evidence, ...]] | None:
    """The message, the telling part of the call, and what it breaks."""
    arguments, tool = one.call.arguments, tools.get(one.tool)
    refused = one.failure is not None and one.failure.trouble is Trouble.BAD_CALL
    # An undeclared tool's own error shows that it exists, unless the error is about the tool.
    is_named = one.tool in one.reply[:400] or _ABOUT_THE_TOOL.search(one.reply[:400])
    is_unknown = bool(tools and not tool and one.stands(Trouble.ERROR) and is_named)
    if refused and one.command and not one.reply.lstrip().startswith(("<", "{")):
        return None  # The tool ran the command, and the complaint is some program's.
    if is_unknown or (refused and not tool and _ABOUT_THE_TOOL.search(one.reply[:400])):
        return f"Calls an unknown tool, {one.tool}, and never puts it right.", ""
    if one.failure and isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        return f"Calls {one.tool} with malformed arguments, and never puts them right.", ""
    if tool and tool.parameters and isinstance(arguments, dict) and not is_closing(one.tool):
        breach = next(_breaches(arguments, tool.parameters, strict=not one.worked), None)
        if breach:
            key, keyword, problem = breach
            schema = schema_text(tool)
            at = schema.find(
                f'"{keyword}"', 0 if keyword == "required" else schema.find(f'"{key}"')
            )
            rule = Evidence(None, line_at(schema[max(at, 0) :][:80]))
            return f"Breaks the schema of {one.tool}: '{key}' {problem}.", f'"{key}"', rule
    if refused:
        return f"Calls {one.tool} with arguments that it refuses, and never puts them right.", ""
    return None


def _renamed(reading: Reading, one: Exchange, message: str) -> bool:
    """Whether the next call that works is the unknown tool's job under its right name."""
    if "unknown tool" not in message:
        return False
    later = reading.exchanges_after(one.step, 3)
    return any(
        other.worked
        and (other.tool in one.reply[:2000] or other.actions & one.actions)
        and other.changes == one.changes
        and bool(other.terms & one.terms or not one.terms)
        for other in later
    )


def _breaches(
    value: Any, schema: Any, *, strict: bool, key: str = "arguments", depth: int = 0
) -> Iterator[tuple[str, str, str]]:
    """Each key that breaks the schema, the keyword that it breaks, and how.

    Unless `strict`, what tools commonly let through is passed over: types and extra keys.
    """
    if not isinstance(schema, Mapping) or depth > _DEEPEST or value is None:
        return
    declared = schema.get("type")
    kind = _TYPES.get(declared.lower()) if isinstance(declared, str) else None
    if kind and not isinstance(value, kind):
        if strict or (kind == _TYPES["number"] and not str(value).replace(".", "").isdigit()):
            yield key, "type", f"is not of type {declared}"
        return
    yield from ((key, keyword, problem) for keyword, problem in _out_of_range(value, schema))
    if isinstance(value, list):
        for item in value[:50]:
            yield from _breaches(item, schema.get("items"), strict=strict, key=key, depth=depth + 1)
    elif isinstance(value, dict) and isinstance(known := schema.get("properties"), Mapping):
        required = schema.get("required")
        for name in required if isinstance(required, list) else ():
            if name not in value and "default" not in (known.get(name) or {}):
                yield name, "required", "is required, and missing"
        for name, item in value.items():
            if name not in known and schema.get("additionalProperties") is False:
                yield name, "additionalProperties", "is not one of its arguments"
            yield from _breaches(item, known.get(name), strict=strict, key=name, depth=depth + 1)


def _out_of_range(value: Any, schema: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    allowed = schema.get("enum")
    if isinstance(allowed, list) and value not in allowed:
        yield "enum", "is not one of the allowed values"
    if isinstance(value, int | float):
        if isinstance(least := schema.get("minimum"), int | float) and value < least:
            yield "minimum", "is below the minimum"
        if isinstance(most := schema.get("maximum"), int | float) and value > most:
            yield "maximum", "is above the maximum"
