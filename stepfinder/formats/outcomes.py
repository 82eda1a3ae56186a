"""Whether a run succeeded, from the scores that it was given."""

import math
from collections.abc import Iterable

from stepfinder.formats.values import Json, as_flag, as_name, dig, first

OUTCOME_FLAGS = ("is_correct", "is_corrected", "succeeded", "resolved", "passed")
VERDICTS = {
    **dict.fromkeys(("success", "succeeded", "passed", "pass", "correct"), True),
    **dict.fromkeys(("failed", "failure", "fail", "error", "incorrect"), False),
}
_ADK_STATUSES = {"1": True, "2": False}


def succeeded(record: Json) -> bool | None:
    """A score other than 0 or 1 has no known scale, and `completed` says nothing of the answer."""
    for reward in map(_number, (record.get("reward"), dig(record, "reward_info", "reward"))):
        if reward is not None:
            return reward > 1 - 1e-6
    scores = () if is_rating(record.get("max_score")) else ("score",)
    for key in (*OUTCOME_FLAGS, "success", *scores):
        if (flag := as_flag(record.get(key))) is not None:
            return flag
    if record.get("state") == "max_steps_error":
        return False
    stated = VERDICTS.get(as_name(first(record, "outcome", "status")).lower())
    return _ADK_STATUSES.get(as_name(record.get("final_eval_status")), stated)


def is_rating(score: object) -> bool:
    """Whether it shows that its scale is not 0 to 1."""
    return not 0 <= (_number(score) or 0) <= 1


def verdict(scores: Iterable[object]) -> bool | None:
    """Full marks on every score is success and on none is failure. A mix decides nothing."""
    numbers = [score for score in scores if isinstance(score, int | float)]
    # Past 1 it is a count or a rating, whose pass mark is unknown. NaN marks a missing score.
    if not all(0 <= number <= 1 for number in numbers):
        return None
    passed = {number > 1 - 1e-6 for number in numbers}
    return passed.pop() if len(passed) == 1 else None


def _number(value: object) -> float | None:
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
