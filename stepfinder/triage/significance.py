"""Whether a count rose by more than chance would make it, when many are tested at once."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp, lgamma


def chance_of_rise(before: int, runs_before: int, after: int, runs_after: int) -> float:
    """Fisher's exact test, one-sided: the p-value of `after` being this large a part of the sum."""
    return _tails(before + after, runs_before, runs_after)[after]


def significant_rises(
    counts: Sequence[tuple[int, int]], runs_before: int, runs_after: int, alpha: float
) -> list[bool]:
    """For each (before, after), whether it rose. If none truly did, any says so with chance alpha.

    This is Bonferroni's bound for discrete tests: each is charged only the p-values that it can
    reach, so a long tail of causes with one or two runs costs the large ones no power.
    """
    tails = {total: _tails(total, runs_before, runs_after) for total in set(map(sum, counts))}
    charges = sorted(
        (p, p - smaller)
        for pair in counts
        for smaller, p in pairwise([0.0, *(p for p in tails[sum(pair)].values() if p <= alpha)])
    )
    spent = accumulate(charge for _, charge in charges)
    too_dear = next((p for (p, _), total in zip(charges, spent, strict=True) if total > alpha), 1)
    found = (tails[before + after][after] for before, after in counts)
    return [p <= alpha and p < too_dear for p in found]


def _tails(total: int, runs_before: int, runs_after: int) -> dict[int, float]:
    """For each k, largest first: the chance that k or more of `total` fall in the later batch."""
    possible = range(min(total, runs_after), max(0, total - runs_before) - 1, -1)
    whole = _log_ways(runs_before + runs_after, total)
    chances = (
        exp(_log_ways(runs_after, k) + _log_ways(runs_before, total - k) - whole) for k in possible
    )
    return dict(zip(possible, accumulate(chances), strict=True))


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
