"""Signals of a run changing course, or failing to: turning points, dissent and loops."""

from collections import Counter
from collections.abc import Mapping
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
)
from stepfinder.features.signals.run import Run, likeness

course = Family("course")

_NEIGHBOURS = 2


@course.signal(NEUTRAL, "echoes the step before it", "has little in common with the step before")
def follows_previous(run: Run) -> list[float]:
    return _ranked_among(run, dict(enumerate(run.echoes, start=1)))


@course.signal(NEUTRAL, "the next step echoes it", "the next step has little in common with it")
def followed_by_next(run: Run) -> list[float]:
    return _ranked_among(run, dict(enumerate(run.echoes)))


@course.signal(SUSPICIOUS, "is a turning point: more like the steps after it than those before")
def turning_point(run: Run) -> list[float]:
    turn = dict.fromkeys(run.contributions, 0.0)
    for gap in range(1, _NEIGHBOURS + 1):
        for earlier, later in zip(run.contributions, run.contributions[gap:], strict=False):
            alike = likeness(run.vocabulary[earlier], run.vocabulary[later])
            turn[earlier] += alike
            turn[later] -= alike
    return _ranked_among(run, turn)


@course.signal(NEUTRAL, "has much wording that no other step has", "has little wording of its own")
def outlier(run: Run) -> list[float]:
    own = {t: len(run.new_words[t]) - run.taken_up[t] for t in run.contributions}
    return _ranked_among(run, {t: run.share_of_step(t, count) for t, count in own.items()})


@course.signal(NEUTRAL, "is much like {agent}'s adjacent turn", "is unlike {agent}'s adjacent turn")
def like_own_turns(run: Run) -> list[float]:
    latest: dict[str, int] = {}
    alike: dict[int, float] = {}
    for t in run.contributions:
        earlier = latest.get(run.steps[t].agent)
        if earlier is not None:
            alike[t] = likeness(run.vocabulary[earlier], run.vocabulary[t])
            alike.setdefault(earlier, alike[t])
        latest[run.steps[t].agent] = t
    return _ranked_among(run, alike)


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
    return {t: Hit(str(earlier)) for t, earlier in run.near_copies.items()}


@course.signal(SUSPICIOUS, "starts a loop: step {detail} repeats it")
def starts_loop(run: Run) -> Hits:
    copies = run.near_copies
    return {
        earlier: Hit(str(t)) for t, earlier in reversed(copies.items()) if earlier not in copies
    }


def _ranked_among(run: Run, values: Mapping[int, float]) -> list[float]:
    """Ranks among the steps that have a value. The others stand in the middle."""
    ranks = dict(zip(values, ranked(list(values.values())), strict=True))
    return [ranks.get(t, 0.5) for t in range(len(run))]
