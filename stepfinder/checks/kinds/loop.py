"""Flags the first needless repeat of a call, or of a short cycle, that brings nothing new.

An agent that asks the same thing and hears the same answer three times is stuck, and spends its
budget there. Not flagged: one repeat; a repeat after something new happened or the user spoke;
polling, paging or retrying that in the end gets another answer.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from stepfinder.checks.effects import name_words
from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.failed_replies import Trouble
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.quotes import opening
from stepfinder.checks.run_reading import Reading
from stepfinder.trajectory import StepKind

_TIMES = 3
_TIMES_WHEN_WAITING = 8
# After this many new moves, asking again is a fresh look.
_LONGEST_CYCLE = 5
_SHORTEST_MESSAGE = 20
_REPEATABLE = word_set("wait sleep poll scroll next press key keys step advance tick roll sample")
_IN_PROGRESS = Pattern(
    r"(?i)pending|running|queued|in.?progress|processing|waiting|building|starting|creating"
    r"|provisioning|not.?ready|pendiente|en (?:curso|proceso|cola)|处理中|进行中|运行中|排队|等待"
)
_VOLATILE = Pattern(
    r"\d\d:\d\d:\d\d[.\d]*+|\b\d++(?:\.\d++)? ?(?:ms|s|seconds)\b"
    r"|(?:request_?[iI]d|trace_?[iI]d|elapsed\w*+|took\w*+|latency\w*+)\W{1,4}[\w.-]++"
)


@dataclass(frozen=True, slots=True)
class _Move:
    step: int
    ask: Hashable
    answer: str
    exchange: Exchange | None = None


def find(reading: Reading) -> Iterator[Finding]:
    for moves in (_calls(reading), _messages(reading)):
        last_answers = {move.ask: move.answer for move in moves}
        for first, repeats in _stale_stretches(moves, reading.user_turns):
            # Calls of one step were made before any of their replies came.
            counts = Counter(ask for ask, _ in {(move.ask, move.step) for move in repeats})
            times = counts[first.ask] + 1
            if times < _TIMES:
                continue
            if any(_may_wait(move) for move in repeats[:4]) and (
                times < _TIMES_WHEN_WAITING
                or any(last_answers[move.ask] != move.answer for move in repeats)
            ):
                continue
            yield _finding(reading, first, repeats[0], times, len(counts))
            return


def _calls(reading: Reading) -> list[_Move]:
    if len(reading.exchanges) < _TIMES:
        return []
    asked = Counter(one.signature for one in reading.exchanges)
    return [
        _Move(one.step, one.signature, _steady(one.reply) if asked[one.signature] > 1 else "", one)
        for one in reading.exchanges
        if one.reply_step is not None
    ]


def _steady(reply: str) -> str:
    return _VOLATILE.sub("", reply) if len(reply) < 2000 else reply


def _messages(reading: Reading) -> list[_Move]:
    """Agents that hand the same words back and forth. Any other step counts as news."""
    return [
        _Move(t, (step.agent, step.content) if is_message else t, "")
        for t, step in enumerate(reading.steps)
        if (is_message := step.kind is StepKind.AGENT and len(step.content) >= _SHORTEST_MESSAGE)
        or step.kind is StepKind.TOOL_RESULT
    ]


def _stale_stretches(
    moves: list[_Move], user_turns: list[int]
) -> Iterator[tuple[_Move, list[_Move]]]:
    """Each unbroken stretch of moves made before, with the move that it first repeats."""
    seen: dict[tuple[Hashable, str], tuple[_Move, int]] = {}
    turns = user_turns[::-1]
    stretch: list[_Move] = []
    news = 0
    for move in moves:
        user_spoke = False
        while turns and turns[-1] < move.step:
            user_spoke = turns.pop() >= 0
        earlier, news_then = seen.get((move.ask, move.answer), (None, 0))
        if earlier and not user_spoke and news - news_then < _LONGEST_CYCLE:
            stretch += [move] if earlier.step != move.step else []
            continue
        if stretch:
            yield seen[stretch[0].ask, stretch[0].answer][0], stretch
            stretch = []
        if user_spoke:
            seen.clear()
        news += 1
        seen[move.ask, move.answer] = move, news
    if stretch:
        yield seen[stretch[0].ask, stretch[0].answer][0], stretch


def _may_wait(move: _Move) -> bool:
    one = move.exchange
    if one is None:
        return False
    if one.failure:
        return one.failure.trouble is Trouble.OUTAGE or one.put_right_at is not None
    is_repeatable = not _REPEATABLE.isdisjoint(name_words(one.doing))
    is_a_status = len(one.reply) < 600 and name_words(one.doing)[-1:] not in (("file",), ("cat",))
    return is_repeatable or bool(is_a_status and _IN_PROGRESS.search(one.reply))


def _finding(reading: Reading, first: _Move, repeat: _Move, times: int, length: int) -> Finding:
    if not (first.exchange and repeat.exchange):
        said = opening(reading.steps[first.step].content)
        message = f"Says the very same thing {times} times."
        evidence = Evidence(repeat.step, said), Evidence(first.step, said)
        return reading.finding("loop", None, message, *evidence)
    tool = first.exchange.tool
    message = (
        f"Makes the same call to {tool} {times} times, and gets the same reply each time."
        if length == 1
        else f"Goes round the same {length} calls {times} times, and gets the same replies."
    )
    return reading.finding(
        "loop",
        tool,
        message,
        reading.call_evidence(repeat.exchange),
        reading.call_evidence(first.exchange),
        reading.reply_evidence(repeat.exchange),
    )
