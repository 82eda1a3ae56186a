"""The spans of one trace as a tree: who is whose ancestor, and what came first."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from stepfinder.formats.spans.span import Span, SpanKind, telling_name
from stepfinder.formats.values import as_name, decoded, dig

Moment = tuple[datetime, int]
"""A time, and a position in the walk of the tree that settles ties."""

_NO_TIME = datetime.min.replace(tzinfo=UTC)


class SpanTree:
    def __init__(self, spans: list[Span]) -> None:
        self.spans: list[Span] = []
        """Parents before their children, and siblings by time."""
        self.parent: dict[Span, Span] = {}
        self.opens: dict[Span, Moment] = {}
        self.closes: dict[Span, Moment] = {}
        self._work_ends: dict[Span, datetime] = {}
        self._timed = all(span.start for span in spans if span.kind)
        by_id = {span.id: span for span in spans}
        children: dict[Span | None, list[Span]] = defaultdict(list)
        ordered = sorted(spans, key=lambda s: (self._time(s.start), self._time(s.end)))
        for span in ordered:
            children[by_id.get(span.parent) if span.parent else None].append(span)
        # Spans that are their own ancestors hang from no root, so every span gets its turn.
        for root in (*children[None], *ordered):
            if root not in self.opens:
                self._walk(root, children)
        inner = self.below(span for span in spans if span.kind)
        self.tops = [span for span in self.spans if span not in inner]
        """The spans that have only infrastructure above them."""
        self._agents = self._inherited(self._agent_name)
        self._functions = self._inherited(self._function_name)

    def _time(self, time: datetime | None) -> datetime:
        return time if time and self._timed else _NO_TIME

    def _walk(self, root: Span, children: dict[Span | None, list[Span]]) -> None:
        stack = [(root, False)]
        while stack:
            span, is_done = stack.pop()
            position = len(self.opens) + len(self.closes)
            if is_done:
                # Clocks disagree, but a span cannot end before the work inside it.
                inner = (self._work_ends.get(c, _NO_TIME) for c in children[span] if c.kind)
                work = max((self.opens[span][0], *inner))
                self.closes[span] = (max(self._time(span.end), work), position)
                # Some tracers leave an agent's empty span open until the whole run ends.
                is_empty = span.kind is SpanKind.AGENT and not (span.output or span.error)
                self._work_ends[span] = work if is_empty else self.closes[span][0]
                continue
            self.opens[span] = (self._time(span.start), position)
            self.spans.append(span)
            stack.append((span, True))
            for child in reversed(children[span]):
                if child not in self.opens:
                    self.parent[child] = span
                    stack.append((child, False))

    def _inherited(self, name_of: Callable[[Span], str]) -> dict[Span | None, str]:
        names: dict[Span | None, str] = {None: ""}
        for span in self.spans:
            names[span] = name_of(span) or names[self.parent.get(span)]
        return names

    def _agent_name(self, span: Span) -> str:
        """Claude's sub-agents are named only in the arguments of the tool that starts them."""
        parent = self.parent.get(span)
        if span.agent or span.kind is not SpanKind.AGENT or parent is None:
            return span.agent
        return as_name(dig(decoded(parent.input), "subagent_type"))

    def _function_name(self, span: Span) -> str:
        """Where nothing is marked as an agent, the traced function around a call stands for one."""
        is_inner = span.kind is SpanKind.CHAIN and span in self.parent
        return telling_name(span.name) if is_inner else ""

    def agent(self, span: Span) -> str:
        return self._agents[span] or self._functions[span]

    def is_in_named_agent(self, span: Span) -> bool:
        return bool(self._agents[span])

    def overlap(self, one: Span, other: Span) -> bool:
        begun = max(self.opens[one][0], self.opens[other][0])
        return begun < min(self.closes[one][0], self.closes[other][0])

    def above(self, spans: Iterable[Span]) -> set[Span]:
        found: set[Span] = set()
        for span in spans:
            while (parent := self.parent.get(span)) and parent not in found:
                found.add(parent)
                span = parent
        return found

    def below(self, spans: Iterable[Span]) -> set[Span]:
        given = set(spans)
        found: set[Span] = set()
        for span in self.spans:
            parent = self.parent.get(span)
            if parent in given or parent in found:
                found.add(span)
        return found
