"""Cutting short quotes out of a log, and testing that a finding's quotes are in it."""

import json
from collections.abc import Iterator

from stepfinder.checks.finding import Finding
from stepfinder.trajectory import Step, Tool, ToolCall, Trajectory

LONGEST_QUOTE = 160


def quotes_are_verbatim(finding: Finding, run: Trajectory) -> bool:
    """Whether the finding names a step of the run and has quotes, each really where it says."""

    def is_there(step: int | None, quote: str) -> bool:
        if step is None:
            return any(quote in text for text in texts_outside_steps(run))
        return 0 <= step < len(run) and quote in run.steps[step].content

    return (
        0 <= finding.step < len(run)
        and bool(finding.evidence)
        and all(item.quote.strip() and is_there(item.step, item.quote) for item in finding.evidence)
    )


def texts_outside_steps(run: Trajectory) -> Iterator[str]:
    yield run.question
    yield from run.roles.values()
    for tool in run.tools:
        yield from (tool.name, tool.description, schema_text(tool))


def schema_text(tool: Tool) -> str:
    return json.dumps(tool.parameters or {}, ensure_ascii=False, default=str)


def line_at(text: str, start: int = 0, end: int | None = None) -> str:
    """The line that holds `text[start:end]`, or of a long line the part around it."""
    end = start if end is None else min(end, start + LONGEST_QUOTE)
    floor = max(0, start - LONGEST_QUOTE)
    left = max(floor, text.rfind("\n", floor, start) + 1)
    right = text.find("\n", end, start + LONGEST_QUOTE)
    if right < 0:
        right = min(len(text), start + LONGEST_QUOTE)
    if right - left > LONGEST_QUOTE:
        near = max(left, start - (LONGEST_QUOTE - (end - start)) // 4)
        left = near if near == left else (text.find(" ", near, start) + 1 or near)
        right = min(right, left + LONGEST_QUOTE)
    if right < len(text) and not text[right].isspace():
        right = max(text.rfind(" ", max(end, right - 30), right), 0) or right
    return text[left:right].strip()


def opening(text: str) -> str:
    return line_at(text, len(text) - len(text.lstrip()))


def ending(text: str) -> str:
    return text.rstrip()[-LONGEST_QUOTE // 2 :].rpartition("\n")[2].strip()


def call_quote(step: Step, call: ToolCall, telling: str = "") -> str:
    """Where the step spells out the call, at its `telling` part if that is there as written."""
    text = step.content
    start = text.find(f"\n{call.name}") + 1
    if text.startswith(call.name) or not (start or "```" in text):
        start = max(text.find(call.name), 0)
    elif not start:
        start = text.find("\n", text.find("```")) + 1
    if telling and (at := text.find(telling, start)) >= 0:
        return line_at(text, at, at + len(telling))
    return line_at(text, start) or opening(text)
