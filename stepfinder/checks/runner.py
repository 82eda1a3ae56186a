"""Running the checks on a run, the built-in ones and the user's own."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from itertools import islice

from stepfinder.checks.finding import Finding
from stepfinder.checks.quotes import quotes_are_verbatim
from stepfinder.checks.reading import Reading
from stepfinder.errors import ConfigError
from stepfinder.trajectory import Trajectory

ENTRY_POINT_GROUP = "stepfinder.checks"
KINDS = (
    "forbidden_action",
    "invalid_call",
    "unsourced_value",
    "wrong_arithmetic",
    "false_success",
    "ignored_error",
    "tool_fault",
    "loop",
    "unfinished",
)
"""The built-in kinds. Of two findings at one step, the kind that is listed first leads."""
MOST_OF_A_KIND = 3

Check = Callable[[Trajectory], Iterable[Finding]]


@dataclass(frozen=True, slots=True)
class CheckReport:
    findings: tuple[Finding, ...] = ()
    """The likeliest root cause first."""
    warnings: tuple[str, ...] = ()


class Checks:
    """The built-in checks, the installed ones and those in `extra`, less the kinds in `skip`."""

    def __init__(
        self, skip: Collection[str] = (), extra: Mapping[str, Check] | None = None
    ) -> None:
        own = {**_installed(), **(extra or {})}
        known = [*KINDS, *(kind for kind in own if kind not in KINDS)]
        skipped = {skip} if isinstance(skip, str) else set(skip)
        if unknown := sorted(skipped.difference(known)):
            raise ConfigError(
                f"There is no check '{unknown[0]}' to skip. Choose from: {', '.join(known)}."
            )
        self.kinds = tuple(kind for kind in known if kind not in skipped)
        self._own = own

    def run(self, trajectory: Trajectory) -> CheckReport:
        run = _without_answers(trajectory)
        reading = Reading(run)
        findings: list[Finding] = []
        warnings: list[str] = []
        for kind in self.kinds:
            if kind in KINDS[:6] or kind == "unfinished":  # Not written yet.
                continue
            try:
                own = self._own.get(kind)
                found = (
                    own(run) if own else import_module(f"{__package__}.kinds.{kind}").find(reading)
                )
                given = list(islice(found, MOST_OF_A_KIND))
                kept = [one for one in given if one.kind == kind and quotes_are_verbatim(one, run)]
            except Exception as error:
                warnings.append(f"The check {kind} crashed, and was left out: {error!r:.200}")
                continue
            findings += kept
            if own and len(kept) < len(given):
                warnings.append(
                    f"The check {kind} gave a finding of another kind, or with a quote that is "
                    "not in the log. It was left out."
                )
        return CheckReport(_root_cause_first(findings), tuple(warnings))


def _without_answers(run: Trajectory) -> Trajectory:
    """What a check may see: no label, outcome or id."""
    return Trajectory("run", run.steps, run.question, roles=run.roles, tools=run.tools)


def _root_cause_first(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.kind == "unfinished", finding.step)))


@cache
def _installed() -> dict[str, Check]:
    from importlib.metadata import EntryPoint, entry_points

    def load_and_run(entry: EntryPoint, run: Trajectory) -> Iterable[Finding]:
        # Loaded late, so that a check that fails to import can be skipped, and costs only itself.
        check: Check = entry.load()
        return check(run)

    return {one.name: partial(load_and_run, one) for one in entry_points(group=ENTRY_POINT_GROUP)}
