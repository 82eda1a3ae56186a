"""tool_fault"""

from collections.abc import Iterator

from stepfinder.checks.finding import Finding
from stepfinder.checks.reading import Reading
from stepfinder.checks.replies import Trouble


def find(reading: Reading) -> Iterator[Finding]:
    last_worked = {one.call.name: one.step for one in reading.exchanges if one.worked}
    for one in reading.exchanges:
        tool = one.call.name
        if (
            one.failure
            and one.failure.trouble is Trouble.OUTAGE
            and last_worked.get(tool, -1) < one.step
        ):
            evidence = reading.reply_evidence(one), reading.call_evidence(one)
            yield reading.finding(
                "tool_fault", tool, f"{tool} was down, and never recovered.", *evidence
            )
            return
