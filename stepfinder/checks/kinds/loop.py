"""loop"""

from collections.abc import Iterator

from stepfinder.checks.finding import Finding
from stepfinder.checks.reading import Reading


def find(reading: Reading) -> Iterator[Finding]:
    calls = reading.exchanges
    for first, second, third in zip(calls, calls[1:], calls[2:], strict=False):
        if len({(one.signature, one.reply) for one in (first, second, third)}) == 1:
            message = f"Repeats the same call to {first.call.name}, and gets the same reply."
            evidence = reading.call_evidence(second), reading.call_evidence(first)
            yield reading.finding("loop", first.call.name, message, *evidence)
            return
