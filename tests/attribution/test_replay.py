import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepfinder.attribution.contrast import Contrast
from stepfinder.attribution.replay import replay
from stepfinder.data.simulation import Scenario
from stepfinder.errors import ConfigError
from stepfinder.trajectory import Step, Trajectory

quick = settings(derandomize=True, deadline=None)


def scripted(*outcomes):
    """A rerun function that returns, or raises, each outcome in turn."""
    remaining = iter(outcomes)

    def rerun(_step):
        outcome = next(remaining)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    return rerun


@quick
@given(st.lists(st.integers(0, 12), min_size=1), st.sets(st.integers(0, 12)))
def test_the_earliest_saving_candidate_is_found_in_any_order(candidates, saving):
    result = replay(saving.__contains__, candidates)
    tried = [attempt.step for attempt in result.attempts]
    assert result.step == min(saving.intersection(candidates), default=None)
    assert len(tried) == len(set(tried))
    assert (set(result.cleared), result.undecided) == (set(tried) - saving, ())


def test_later_candidates_are_not_tried_once_one_saves_the_run():
    result = replay(lambda step: step >= 4, [6, 9, 4, 5, 2])
    assert [attempt.step for attempt in result.attempts] == [6, 4, 2]
    assert (result.step, result.cleared, result.reruns) == (4, (2,), 3)


@quick
@given(st.lists(st.booleans(), min_size=1, max_size=25), st.integers(1, 100))
def test_stopping_early_gives_the_verdict_of_all_the_repeats(outcomes, percent):
    result = replay(scripted(*outcomes), [0], repeats=len(outcomes), threshold=percent / 100)
    assert (result.step == 0) == (100 * sum(outcomes) >= percent * len(outcomes))


def test_repeats_stop_once_the_verdict_is_settled():
    result = replay(lambda step: step == 1, [0, 1], repeats=5)
    assert [attempt.step for attempt in result.attempts] == [0, 0, 0, 1, 1, 1]


def test_a_threshold_met_exactly_is_met():
    outcomes = [False] * 18 + [True] * 7
    assert replay(scripted(*outcomes), [0], repeats=25, threshold=0.28).step == 0


def test_the_budget_leaves_earlier_candidates_undecided():
    result = replay(lambda step: step >= 4, [6, 4, 9, 2], repeats=3, budget=3)
    assert (result.step, result.undecided, result.reruns) == (6, (2, 4), 3)


def test_an_error_is_recorded_and_clears_nothing():
    error = TimeoutError("no reply")
    result = replay(scripted(True, error, False), [5, 3, 1])
    assert (result.step, result.undecided, result.cleared) == (5, (3,), (1,))
    assert (result.attempts[1].saved, result.attempts[1].error) == (None, error)


def test_repeats_can_outvote_an_error():
    assert replay(scripted(SystemExit(1), True, True), [2], repeats=3).step == 2


def test_ctrl_c_keeps_the_work_so_far():
    result = replay(scripted(True, KeyboardInterrupt()), [5, 3, 1])
    assert (result.step, result.undecided, result.reruns) == (5, (1, 3), 2)
    assert result.interrupted


@pytest.mark.parametrize("verdict", [None, "failed", 0.2, Trajectory("run", (Step("a", "b"),))])
def test_a_reply_that_is_no_verdict_is_an_error(verdict):
    result = replay(scripted(verdict), [1])
    assert (result.step, result.undecided) == (None, (1,))
    assert "Return True, False" in str(result.attempts[0].error)


def test_numpy_steps_and_verdicts_are_taken():
    assert replay(lambda step: np.int64(step) > 1, np.arange(4)).step == 2


@pytest.mark.parametrize(
    "options",
    [
        {"candidates": []},
        {"candidates": [-1]},
        {"candidates": [1.5]},
        {"candidates": 3},
        {"repeats": 0},
        {"threshold": 0},
        {"threshold": 50},
        {"threshold": float("nan")},
        {"budget": 0},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ConfigError):
        replay(scripted(), **{"candidates": [1], **options})


def test_an_attribution_of_a_simulated_run_is_confirmed_in_few_reruns():
    scenario = Scenario(2)
    failed = scenario.failed()
    attribution = Contrast([scenario.successful()]).attribute(failed)
    guided, blind = replay(scenario.rerun, attribution), replay(scenario.rerun, range(len(failed)))
    assert guided.step == blind.step == failed.label.step
    assert guided.reruns <= 3 < blind.reruns
    assert [one.step for one in guided.attempts if one.trajectory.succeeded] == [guided.step]
