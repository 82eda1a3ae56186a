"""Which step delegated which work, in logs that show it only by who speaks when."""

import re
from dataclasses import replace

from stepfinder.formats.values import as_dict, as_name
from stepfinder.trajectory import StepKind, ToolCall, Trajectory, agent_key

_HANDOFF = re.compile(r"(?:transfer|handoff|delegate)\w{0,80}?_to_(.+)", re.IGNORECASE)
_ADDRESSED = re.compile(r"\(-> *+([^()]++)\)")
_TARGET_KEYS = ("agent_name", "agent", "coworker", "co_worker", "co-worker")


def with_parents(run: Trajectory) -> Trajectory:
    """An agent works for the step that named it, until the agent that delegated speaks again.

    A step names it as its addressee, in a handoff, or as the tool that it calls.
    """
    if any(step.parent is not None for step in run.steps):
        return run
    if len({step.agent for step in run.steps if step.is_decision}) < 2:
        return run
    keys = {name: _key(name) for name in {step.agent for step in run.steps}}
    steps = list(run.steps)
    named: dict[str, int] = {}
    chain: list[tuple[str, int]] = []
    """Each agent at work with its parent step, after the agent that delegated to it."""
    for t, step in enumerate(run.steps):
        agent = keys[step.agent]
        if step.answers:
            parent = steps[step.answers.step].parent
        elif step.kind is StepKind.SYSTEM:
            continue
        else:
            parent = _parent(agent, chain, named)
        if parent is not None:
            steps[t] = replace(step, parent=parent)
        targets = [*_ADDRESSED.findall(step.agent), *map(_target, step.calls)]
        if step.is_decision:
            above = {agent, *(keys[steps[by].agent] for _, by in chain)}
            named = {key: t for key in map(_key, targets) if key not in above} or (
                named if parent is not None else {}
            )
    return replace(run, steps=tuple(steps))


def _parent(agent: str, chain: list[tuple[str, int]], named: dict[str, int]) -> int | None:
    if agent in named:
        chain[:] = [link for link in chain if link[0] != agent and link[1] != named[agent]]
        chain.append((agent, named.pop(agent)))
    while chain and chain[-1][0] != agent:
        chain.pop()
    return chain[-1][1] if chain else None


def _target(call: ToolCall) -> str:
    arguments = as_dict(call.arguments)
    is_delegation = re.search("transfer|handoff|delegate|co-?_?worker", call.name, re.IGNORECASE)
    for key in _TARGET_KEYS if is_delegation else ():
        if name := as_name(arguments.get(key)):
            return name
    handoff = _HANDOFF.fullmatch(call.name)
    return handoff[1] if handoff else call.name


def _key(name: str) -> str:
    """A tool named after an agent has underscores for its spaces."""
    return "".join(filter(str.isalnum, agent_key(name)))
