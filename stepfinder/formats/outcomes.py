"""Whether a run succeeded, from the scores that it was given."""

from collections.abc import Iterable


def verdict(scores: Iterable[object]) -> bool | None:
    """Full marks on every score is success and on none is failure. A mix decides nothing."""
    numbers = [score for score in scores if isinstance(score, int | float)]
    # Past 1 it is a count or a rating, whose pass mark is unknown. NaN marks a missing score.
    if not all(0 <= number <= 1 for number in numbers):
        return None
    passed = {number > 1 - 1e-6 for number in numbers}
    return passed.pop() if len(passed) == 1 else None
