"""Which step delegated the work in a span."""

from collections import defaultdict

from stepfinder.formats.spans.selection import Selection
from stepfinder.formats.spans.span import Span, SpanKind
from stepfinder.formats.spans.tree import SpanTree


class Delegation:
    """Work inside a tool was delegated by the call, and an inner agent by the outer's last step."""

    def __init__(self, tree: SpanTree, chosen: Selection) -> None:
        self._tools = set(chosen.tools)
        self._scopes: dict[Span | None, Span | None] = {None: None}
        """The nearest tool or named agent around each span."""
        for span in tree.spans:
            parent = tree.parent.get(span)
            is_scope = parent is not None and (parent in self._tools or _is_named_agent(parent))
            self._scopes[span] = parent if is_scope else self._scopes[parent]
        self._started_by = self._agents_run_as_tools(tree, chosen)
        self._latest: dict[Span | None, int] = {}
        self._parents: dict[Span | None, int | None] = {None: None}

    def _agents_run_as_tools(self, tree: SpanTree, chosen: Selection) -> dict[Span, Span]:
        """Tracers may put the agent beside the tool, which then spans it and returns its words."""
        returning = defaultdict(list)
        for tool in chosen.tools:
            if result := chosen.results[tool]:
                returning[result.text.strip()].append(tool)
        last_replies = {self._scopes[span]: span for span in chosen.answered}
        return {
            agent: tool
            for agent, span in last_replies.items()
            if agent and (said := chosen.outputs[span][-1].text.strip())
            for tool in returning[said]
            if tree.opens[tool] < tree.opens[agent] and tree.opens[span] < tree.closes[tool]
        }

    def note_decision(self, span: Span, step: int) -> None:
        self._latest[self._scopes[span]] = step

    def note_call(self, tool: Span, step: int) -> None:
        self._parents[tool] = step
        self.note_decision(tool, step)

    def parent(self, span: Span) -> int | None:
        """Settled at a scope's first step, so the outer agent's later steps don't move it."""
        scope = span if _is_named_agent(span) else self._scopes[span]
        passed = []
        while scope is not None and scope not in self._parents:
            outer = self._scopes[scope]
            is_other_agent = outer and outer not in self._tools and outer.agent != scope.agent
            if (tool := self._started_by.get(scope)) and tool in self._parents:
                self._parents[scope] = self._parents[tool]
            elif is_other_agent and outer in self._latest:
                self._parents[scope] = self._latest[outer]
            else:
                passed.append(scope)
                scope = outer
        self._parents |= dict.fromkeys(passed, self._parents[scope])
        return self._parents[scope]


def _is_named_agent(span: Span) -> bool:
    return span.kind is SpanKind.AGENT and bool(span.agent)
