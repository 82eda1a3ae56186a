"""Flags a sum, product, share or total that an agent states, and that is wrong.

The figure is then filed, paid or reported. Not flagged: rounding; a change of unit; algebra, dates
and code; a total that a tool or the user gave; a total that some choice of the listed amounts, or a
tax or discount, could explain.
"""

from collections.abc import Iterator

from stepfinder.checks.finding import Finding
from stepfinder.checks.kinds.wrong_arithmetic.equations import (
    wrong_change,
    wrong_equation,
    wrong_share,
)
from stepfinder.checks.kinds.wrong_arithmetic.totals import (
    wrong_price,
    wrong_remainder,
    wrong_total,
)
from stepfinder.checks.run_reading import Reading

_CHECKS = (wrong_equation, wrong_share, wrong_change, wrong_price, wrong_remainder, wrong_total)


def find(reading: Reading) -> Iterator[Finding]:
    for t in reading.decisions:
        for check in _CHECKS if reading.prose(t) else ():
            if found := check(reading, t):
                # Later slips are mostly this one, carried on.
                yield found
                return
