"""One span for each model call, however many instrumentations recorded it."""

from collections import defaultdict

from stepfinder.formats.spans.payloads import input_messages
from stepfinder.formats.spans.span import Span, SpanKind
from stepfinder.formats.spans.tree import SpanTree
from stepfinder.formats.transcript import Message
from stepfinder.formats.values import decoded

Replies = dict[Span, list[Message]]


def one_for_each_call(tree: SpanTree, replies: Replies) -> list[Span]:
    """`replies` has every model span, in the tree's order."""
    wrappers = _wrappers(tree, replies)
    inside: dict[Span | None, list[Span]] = defaultdict(list)
    for span in reversed(replies):
        inside[wrappers[span]] += _fullest(span, inside.pop(span, []), replies)
    innermost = set(inside[None])
    kept, responses = [], set()
    latest: dict[object, Span] = {}
    for span in (span for span in replies if span in innermost):
        said = _gist(replies[span])
        twin = latest.get((tree.parent.get(span), said))
        if (span.response_id, said) in responses or (
            said and twin and tree.overlap(span, twin) and _is_twin(span, twin, replies)
        ):
            continue
        if span.response_id:
            responses.add((span.response_id, said))
        latest[tree.parent.get(span), said] = span
        kept.append(span)
    return kept


def _gist(reply: list[Message]) -> tuple[str, ...]:
    texts = [message.text.strip() for message in reply if message.text.strip()]
    return (*texts, *(f"{c.tool} {decoded(c.arguments)}" for m in reply for c in m.calls))


def _wrappers(tree: SpanTree, replies: Replies) -> dict[Span | None, Span | None]:
    """For each span, the nearest model span that it is a part of."""
    wrappers: dict[Span | None, Span | None] = {None: None}
    for span in tree.spans:
        parent = tree.parent.get(span)
        outer = parent if parent in replies else wrappers[parent]
        if span.kind in (SpanKind.TOOL, SpanKind.AGENT):
            outer = None
        elif outer and span in replies and _follows(span, outer, replies):
            outer = wrappers[outer]
        wrappers[span] = outer
    return wrappers


def _follows(span: Span, outer: Span, replies: Replies) -> bool:
    """Some tracers export each call as a child of the one before."""
    if span.start and outer.start and outer.end and outer.start < outer.end <= span.start:
        return True
    said = _gist(replies[outer])
    if not said or said == _gist(replies[span]):
        return False
    # A call that was shown the reply came after it.
    shown = [sum(_gist([m]) == said for m in input_messages(one)) for one in (span, outer)]
    return shown[0] > shown[1]


def _fullest(outer: Span, inner: list[Span], replies: Replies) -> list[Span]:
    answered = [span for span in inner if replies[span]]
    failed = [span for span in inner if span.error and not replies[span]]
    if replies[outer] and (
        not answered or (not answered[1:] and _is_less(answered[0], outer, replies))
    ):
        return [*failed, outer]
    if answered:
        return inner
    return failed or (inner if inner and not outer.error else [outer])


def _is_less(inner: Span, outer: Span, replies: Replies) -> bool:
    """OpenLIT records only a reply's text, and prints a missing one as `None`."""
    has_calls = [any(message.calls for message in replies[span]) for span in (inner, outer)]
    return has_calls == [False, True] or _gist(replies[inner]) == ("None",)


def _is_twin(span: Span, other: Span, replies: Replies) -> bool:
    """For siblings with one reply. Two real calls have their own ids, or one sort of name."""
    ids = [[call.id for m in replies[one] for call in m.calls if call.id] for one in (span, other)]
    if ids[0] and ids[1]:
        return ids[0] == ids[1]
    asked = [[m.text.strip() for m in input_messages(one)[-1:]] for one in (span, other)]
    if span.agent != other.agent or (all(asked) and asked[0] != asked[1]):
        return False
    is_as_long = (span.start, span.end) == (other.start, other.end)
    return is_as_long or span.name.split()[:1] != other.name.split()[:1]
