"""Replies of bounded size, however long the log."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from stepfinder.console import excerpt
from stepfinder.errors import ConfigError
from stepfinder.trajectory import Trajectory

PAGE_CHARACTERS = 12_000
"""Of a reply's list, as JSON. What stands around the list is cut to a few thousand more."""

Json = dict[str, Any]

_NAME_WIDTH = 100


def to_json(value: object) -> str:
    # A file's name may hold a lone surrogate, which only an escape can carry.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def page(name: str, items: Iterable[Json], offset: int) -> Json:
    """As many items as fit, from `offset` on, and the offset of the rest."""
    shown: list[Json] = []
    room = PAGE_CHARACTERS
    for item in islice(items, offset, None):
        room -= len(to_json(item)) + len(", ")
        if shown and room < 0:
            return {name: shown, "next_offset": offset + len(shown)}
        shown.append(item)
    return {name: shown, "next_offset": None}


def steps_page(run: Trajectory, start: int, offset: int, count: int) -> Json:
    """Whole steps while they fit. One that is longer than a page comes in pieces."""
    if start >= len(run):
        raise ConfigError(f"There is no step {start}. The run has steps 0 to {len(run) - 1}.")
    if offset > (length := len(run.steps[start].content)):
        raise ConfigError(f"Step {start} has only {length} characters. Give a smaller offset.")
    steps = page("steps", _pieces(run, start, offset, count), 0)["steps"]
    last = steps[-1]
    end = last.get("offset", 0) + len(last["content"])
    if end < len(run.steps[last["step"]].content):
        following = {"start": last["step"], "offset": end}
    else:
        following = {"start": last["step"] + 1, "offset": 0}
    return {"steps": steps, "next": following if following["start"] < len(run) else None}


def text_page(text: str, offset: int) -> Json:
    shown = _fitting(text, offset, PAGE_CHARACTERS)
    end = offset + len(shown)
    return {"text": shown, "next_offset": end if end < len(text) else None}


def heading(run: Trajectory, index: int) -> Json:
    """What a step is, without its text."""
    step, tool = run.steps[index], run.tool_at(index)
    known = {
        "step": index,
        "agent": excerpt(step.agent, _NAME_WIDTH),
        "kind": step.kind,
        "tool": tool and excerpt(tool, _NAME_WIDTH),
        "error": step.error or None,
        "answers_step": step.answers and step.answers.step,
        "parent_step": step.parent,
    }
    return {key: value for key, value in known.items() if value is not None}


def _pieces(run: Trajectory, start: int, offset: int, count: int) -> Iterator[Json]:
    for index in range(start, min(start + count, len(run))):
        content = run.steps[index].content
        facts, where = heading(run, index), {"offset": offset, "characters": len(content)}
        room = PAGE_CHARACTERS - len(to_json(facts | where | {"content": ""}))
        shown = _fitting(content, offset, room)
        yield facts | ({} if shown == content else where) | {"content": shown}
        if offset + len(shown) < len(content):
            return
        offset = 0


def _fitting(text: str, offset: int, room: int) -> str:
    shown = text[offset : offset + room]
    # Escapes make JSON longer than its text.
    while len(to_json(shown)) > room:
        shown = shown[: len(shown) * 9 // 10]
    return shown
