"""From the records of a batch to its causes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepfinder.triage.patterns import Pattern, basis, family
from stepfinder.triage.record import RunRecord, Suspect
from stepfinder.triage.result import Cause, CauseRun
from stepfinder.triage.wording import counted

# A note must hold for this many of a cause's runs, and for this share of them.
_NOTE_RUNS, _NOTE_SHARE = 2, 0.25
_BASES = ("label", "finding", "lead")


@dataclass(frozen=True, slots=True)
class _Member:
    run: RunRecord
    suspect: Suspect
    patterns: tuple[Pattern, ...]
    """All that could be its cause; the first is."""

    def entry(self) -> CauseRun:
        run, cause = self.run, self.patterns[0]
        return CauseRun(run.id, cause.step, cause.quote, run.source, run.fingerprint)


class Grouping:
    def __init__(self, runs: Sequence[RunRecord]) -> None:
        successes = [run for run in runs if run.succeeded]
        self._successes = len(successes)
        self._in_successes = Counter(
            key
            for run in successes
            for key in {one.key for one in (*_patterns(run, run.suspects[0]), *run.errors)}
        )
        self._passing: dict[str | None, _PassingTrials] = {}
        for run in successes:
            if run.task is not None:
                self._passing.setdefault(run.task, _PassingTrials(run)).add(run)
        self._members = [
            _Member(run, suspect, patterns)
            for run in runs
            if not run.succeeded and (patterns := _patterns(run, suspect := self._suspect(run)))
        ]

    @property
    def patterns(self) -> Counter[tuple[str, ...]]:
        return Counter(tuple(one.key for one in member.patterns) for member in self._members)

    @property
    def titles(self) -> dict[str, str]:
        found = (one for member in self._members for one in member.patterns)
        return {one.key: one.title for one in sorted(found, key=lambda one: one.title)}

    def causes(self) -> list[Cause]:
        groups: dict[str, list[_Member]] = defaultdict(list)
        for member in self._members:
            groups[member.patterns[0].key].append(member)
        titles = self.titles
        causes = [self._cause(key, titles[key], members) for key, members in groups.items()]
        return sorted(causes, key=lambda one: (-one.count, _BASES.index(one.basis), one.key))

    def _suspect(self, run: RunRecord) -> Suspect:
        """The model's first suspect, passing over calls that a passing trial made as well."""
        passing = self._passing.get(run.task)
        left = (one for one in run.suspects if not (passing and passing.made(one)))
        return next(left, run.suspects[0])

    def _cause(self, key: str, title: str, members: list[_Member]) -> Cause:
        def clearest_first(member: _Member) -> tuple[bool, float]:
            agrees = member.suspect.step == member.patterns[0].step
            return member.run.succeeded is None, -member.suspect.probability * agrees

        runs = tuple(member.entry() for member in sorted(members, key=clearest_first))
        kind = family(key) if basis(key) == "finding" else None
        notes = tuple(self._notes(key, members))
        return Cause(key, title, kind, basis(key), runs, self._in_successes[key], notes)

    def _notes(self, key: str, members: list[_Member]) -> Iterator[str]:
        least = max(_NOTE_RUNS, _NOTE_SHARE * len(members))
        if basis(key) == "lead":
            tried = [(m, self._passing[m.run.task]) for m in members if m.run.task in self._passing]
            differences = Counter(text for m, passing in tried for text in passing.differences(m))
            for text, count in _commonest(differences, max(_NOTE_RUNS, _NOTE_SHARE * len(tried))):
                yield f"Of {counted(len(tried), 'run')} with a passing trial, {count:,} {text}."
            errors = {one.key: one.title for m in members for one in m.run.errors if one.key != key}
            met = Counter(one.key for m in members for one in m.run.errors if one.key != key)
            for error, count in _commonest(met, least):
                also = f", as did {self._in_successes[error]:,} successful" * bool(self._successes)
                yield f"{count:,} met an error{also}: {errors[error].partition(': ')[2]}."
        tasks = {member.run.task for member in members}
        if None not in tasks and 2 * len(tasks) <= len(members):
            yield f"These are trials of only {counted(len(tasks), 'task')}."


class _PassingTrials:
    """What the successful runs of one task did."""

    def __init__(self, first: RunRecord) -> None:
        self._always = first.tools
        self._ever: set[str] = set()
        self._calls: set[str] = set()

    def add(self, run: RunRecord) -> None:
        self._always &= run.tools
        self._ever |= run.tools
        self._calls |= run.calls

    def made(self, suspect: Suspect) -> bool:
        return bool(suspect.calls) and suspect.calls <= self._calls

    def differences(self, member: _Member) -> Iterator[str]:
        for tool in self._always - member.run.tools:
            yield f"never call `{tool}`, which every passing trial does"
        if member.suspect.calls and member.suspect.tool not in self._ever:
            yield "call it where no passing trial does"
        elif member.suspect.calls and not self.made(member.suspect):
            yield "give it other arguments than any passing trial"


def _patterns(run: RunRecord, suspect: Suspect) -> tuple[Pattern, ...]:
    """A run with no outcome gets no lead: the model names a suspect in good runs too."""
    lead = None if run.succeeded is None else suspect.lead
    return tuple(one for one in (run.label, *run.findings, lead) if one)


def _commonest(counts: Counter[str], least: float) -> list[tuple[str, int]]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [item for item in ranked[:1] if item[1] >= least]
