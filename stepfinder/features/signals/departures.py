"""Signals of a run changing course, or failing to: turning points, dissent and loops."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Set
from itertools import pairwise

from stepfinder.features.signals.definition import (
    INNOCENT,
    NEUTRAL,
    SUSPICIOUS,
    Family,
    Hit,
    Hits,
    found,
    ranked,
    share,
)
from stepfinder.features.signals.run import Run

course = Family("course")

_NEIGHBOURS = 2
_TURNS_COMPARED = 4
_NEAR_COPY = 0.7


@course.signal(NEUTRAL, "echoes the step before it", "has little in common with the step before")
def follows_previous(run: Run) -> list[float]:
    return _ranked_among(run, dict(enumerate(_echoes(run), start=1)))


@course.signal(NEUTRAL, "the next step echoes it", "the next step has little in common with it")
def followed_by_next(run: Run) -> list[float]:
    return _ranked_among(run, dict(enumerate(_echoes(run))))


@course.signal(SUSPICIOUS, "is a turning point: more like the steps after it than those before")
def turning_point(run: Run) -> list[float]:
    turn = dict.fromkeys(run.contributions, 0.0)
    for gap in range(1, _NEIGHBOURS + 1):
        for earlier, later in zip(run.contributions, run.contributions[gap:], strict=False):
            likeness = _likeness(run.vocabulary[earlier], run.vocabulary[later])
            turn[earlier] += likeness
            turn[later] -= likeness
    return _ranked_among(run, turn)


@course.signal(NEUTRAL, "has much wording that no other step has", "has little wording of its own")
def outlier(run: Run) -> list[float]:
    counts = run.steps_with_word
    own = {t: sum(counts[word] == 1 for word in run.new_words[t]) for t in run.contributions}
    return _ranked_among(run, {t: run.share_of_step(t, count) for t, count in own.items()})


@course.signal(NEUTRAL, "is much like {agent}'s adjacent turn", "is unlike {agent}'s adjacent turn")
def like_own_turns(run: Run) -> list[float]:
    latest: dict[str, int] = {}
    likeness: dict[int, float] = {}
    for t in run.contributions:
        earlier = latest.get(run.steps[t].agent)
        if earlier is not None:
            likeness[t] = _likeness(run.vocabulary[earlier], run.vocabulary[t])
            likeness.setdefault(earlier, likeness[t])
        latest[run.steps[t].agent] = t
    return _ranked_among(run, likeness)


@course.signal(SUSPICIOUS, "changes the answer from {detail}")
def changes_answer(run: Run) -> Hits:
    return {
        t: Hit(f'"{before}" to "{now}"')
        for (_, before), (t, now) in pairwise(run.answers.items())
        if before.casefold() != now.casefold()
    }


@course.signal(
    SUSPICIOUS,
    'brings in the answer "{detail}", which a later step repeats',
    special_case="first_with_last_answer",
)
def answer_adopted(run: Run) -> Hits:
    counts = Counter(answer.casefold() for answer in run.answers.values())
    return found({t: text for t, text in run.new_answers.items() if counts[text.casefold()] > 1})


@course.signal(SUSPICIOUS, 'brings in the answer "{detail}" after steps had agreed on another')
def answer_dissents(run: Run) -> Hits:
    agreed = min(run.answers.keys() - run.new_answers.keys(), default=len(run))
    return found({t: text for t, text in run.new_answers.items() if t > agreed})


@course.signal(INNOCENT, "repeats step {detail}", "doesn't repeat an earlier step")
def repeats_earlier(run: Run) -> Hits:
    return {t: Hit(str(earlier)) for t, earlier in _near_copies(run).items()}


@course.signal(SUSPICIOUS, "starts a loop: step {detail} repeats it")
def starts_loop(run: Run) -> Hits:
    copies = _near_copies(run)
    return {
        earlier: Hit(str(t)) for t, earlier in reversed(copies.items()) if earlier not in copies
    }


def _echoes(run: Run) -> list[float]:
    """For each step but the first, the share of its words that the step before has too."""
    return [share(before, now) for before, now in pairwise(run.vocabulary)]


def _near_copies(run: Run) -> dict[int, int]:
    """Each contribution that says much the same as one of its speaker's last few, with that one."""
    recent: defaultdict[str, deque[tuple[int, Set[str]]]] = defaultdict(
        lambda: deque(maxlen=_TURNS_COMPARED)
    )
    copies = {}
    for t in run.contributions:
        terms = run.vocabulary[t].union(run.values[t])
        for earlier, earlier_terms in recent[run.speakers[t]]:
            if _likeness(terms, earlier_terms) > _NEAR_COPY:
                copies[t] = earlier
                break
        recent[run.speakers[t]].append((t, terms))
    return copies


def _likeness(first: Set[str], second: Set[str]) -> float:
    """The Jaccard index."""
    common = len(first & second)
    return common / (len(first) + len(second) - common or 1)


def _ranked_among(run: Run, values: Mapping[int, float]) -> list[float]:
    """Ranks among the steps that have a value. The others stand in the middle."""
    ranks = dict(zip(values, ranked(list(values.values())), strict=True))
    return [ranks.get(t, 0.5) for t in range(len(run))]
