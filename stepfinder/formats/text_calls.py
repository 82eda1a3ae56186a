"""Calls and links for logs that hold them only as text. Nothing else parses a call out of text."""

import ast
import json
import re
import warnings
from dataclasses import replace
from itertools import pairwise
from typing import Any

from stepfinder.formats.transcript import Call, OpenCall, Transcript
from stepfinder.formats.values import parsed_arguments
from stepfinder.trajectory import CallLink, Step, StepKind, ToolCall, Trajectory, agent_key

_OPENING = re.compile(r"^([A-Za-z_][\w.:/-]{0,79}+)(?=\(| \{|\s*+\Z)", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^[ \t]*+```(python|sh|bash|shell)\s*?\n(.*?)(?:```|\Z)", re.M | re.S)
_REACT_ACTION = re.compile(
    r"^Action(?: \d+)?: *+`?([\w.-]{1,80}+)`?(?:\s*+^Action Input:|(?=\[))", re.MULTILINE
)
_EXECUTOR = re.compile(
    r"(?i)(?:(?:computer|code|python)[ _-]?)?(?:terminal|executor|interpreter|shell|sandbox)"
)
_OBSERVATION = re.compile(r"\s*+Observation(?: \d+)?:")
# Lines inside long arguments can look like calls. Trying only so many keeps the work linear.
_MOST_FALSE_STARTS = 32
_LONGEST_LITERAL = 2**18


def with_text_calls(run: Trajectory) -> Trajectory:
    """The run with the calls that its text spells out, and their results linked to them.

    A run whose log has structured calls is left as it is.
    """
    if any(step.calls for step in run.steps):
        return run
    if not any(step.kind in (StepKind.TOOL_CALL, StepKind.TOOL_RESULT) for step in run.steps):
        if not (executors := _executors(run)):
            return _with_react_calls(run)
        marked = (
            replace(step, kind=StepKind.TOOL_RESULT) if step.agent in executors else step
            for step in run.steps
        )
        run = replace(run, steps=tuple(marked))
    steps, links, unrun_code = list(run.steps), Transcript(), None
    for t, step in enumerate(run.steps):
        agent = agent_key(step.agent)
        if step.kind is StepKind.TOOL_CALL:
            steps[t] = replace(step, calls=_numbered(spelled_calls(step.content)))
            for call in steps[t].calls:
                links.await_result(
                    OpenCall(Call(agent_key(call.name)), agent, CallLink(t, call.id))
                )
        elif "```" in step.content and _has_code(step):
            unrun_code = t
        elif step.kind is StepKind.TOOL_RESULT and (caller := links.claim("", agent=agent)):
            steps[t] = replace(step, answers=caller.link)
        elif step.kind is StepKind.TOOL_RESULT and unrun_code is not None:
            # A code block is a call only once something has run it, and it runs as a whole.
            languages, blocks = zip(*_CODE_BLOCK.findall(steps[unrun_code].content), strict=True)
            calls = _numbered([(languages[0], {"code": "\n".join(blocks)})])
            steps[unrun_code] = replace(steps[unrun_code], calls=calls)
            steps[t] = replace(step, answers=CallLink(unrun_code, calls[0].id))
            unrun_code = None
    return replace(run, steps=tuple(steps))


def _executors(run: Trajectory) -> set[str]:
    """Speakers that are named for running code, and do nothing but answer another's code."""
    named = {agent for agent in {step.agent for step in run.steps} if _EXECUTOR.fullmatch(agent)}
    for before, step in zip((None, *run.steps), run.steps, strict=False):
        if step.agent in named:
            follows_code = before and before.agent != step.agent and _has_code(before)
            if not follows_code or "```" in step.content:
                named.remove(step.agent)
    return named


def _has_code(step: Step) -> bool:
    return step.kind is StepKind.AGENT and bool(_CODE_BLOCK.search(step.content))


def _with_react_calls(run: Trajectory) -> Trajectory:
    """ReAct prompts pass a tool's reply back as the user's next message."""
    steps = list(run.steps)
    for t, (step, reply) in enumerate(pairwise(run.steps)):
        is_answered = step.kind is StepKind.AGENT and _OBSERVATION.match(reply.content)
        if is_answered and (action := _REACT_ACTION.search(step.content)):
            text = step.content[action.end() :].strip()
            arguments = _arguments(text)
            calls = _numbered([(action[1], {"input": text} if arguments is None else arguments)])
            steps[t] = replace(step, kind=StepKind.TOOL_CALL, calls=calls)
            steps[t + 1] = replace(
                reply, kind=StepKind.TOOL_RESULT, answers=CallLink(t, calls[0].id)
            )
    return replace(run, steps=tuple(steps)) if any(step.calls for step in steps) else run


def _numbered(calls: list[tuple[str, Any]]) -> tuple[ToolCall, ...]:
    return tuple(ToolCall(f"#{n}", name, arguments) for n, (name, arguments) in enumerate(calls))


def spelled_calls(text: str) -> list[tuple[str, Any]]:
    """The `name {json}` and `name(literals)` that end the text. What precedes them is thought."""
    openings = list(_OPENING.finditer(text))
    calls: list[tuple[str, Any]] = []
    end, false_starts = len(text), 0
    for opening in reversed(openings):
        arguments = _arguments(text[opening.end() : end].strip())
        if arguments is not None:
            calls.append((opening[1], arguments))
            end = opening.start()
        elif (false_starts := false_starts + 1) > _MOST_FALSE_STARTS:
            break
    if openings and not calls:
        # The step is known to call something, so its arguments are malformed or prose follows.
        raw = text[openings[-1].end() :].strip()
        first_line = _arguments(raw.partition("\n")[0].strip())
        return [(openings[-1][1], raw if first_line is None else first_line)]
    return calls[::-1]


def _arguments(text: str) -> Any:
    """None unless the whole text is a JSON object, or literals in brackets."""
    bracketed = text.startswith("(") and text.endswith(")")
    value = parsed_arguments(text[1:-1] if bracketed else text)
    if isinstance(value, dict):
        return value
    if not bracketed or len(text) > _LONGEST_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(f"call{text}", mode="eval").body
        if not isinstance(call, ast.Call):
            return None
        named = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
        by_position = {str(n): ast.literal_eval(value) for n, value in enumerate(call.args)}
        return json.loads(json.dumps(by_position | named, default=str))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
