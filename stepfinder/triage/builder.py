"""The way in: attributions, one at a time, and at the end their triage."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stepfinder.attribution.result import Attribution
from stepfinder.data.labels import LabelsFile
from stepfinder.errors import LogError
from stepfinder.trajectory import Label
from stepfinder.triage import comparison
from stepfinder.triage.grouping import Grouping
from stepfinder.triage.outcomes_file import names_of
from stepfinder.triage.patterns import family
from stepfinder.triage.result import Accuracy, Batch, RunCounts, Triage
from stepfinder.triage.run_record import Line, RunRecord


def triage(
    results: Iterable[Attribution | Line],
    *,
    baselines: Sequence[Batch] = (),
    outcomes: Mapping[str, bool] | None = None,
    labels: LabelsFile | None = None,
) -> Triage:
    """Group attributions, or parsed lines of `attribute --json`, into causes.

    >>> tonight = triage(map(attributor.attribute, read("logs")), baselines=[last_night.batch])
    >>> tonight.causes[0].title, tonight.regressions
    """
    builder = TriageBuilder(outcomes=outcomes, labels=labels)
    for result in results:
        builder.add(result)
    return builder.result(baselines)


class TriageBuilder:
    """Keeps a small record of each run, and none of its steps.

    `outcomes`, by run id, and `labels` win over a log's own. `skipped` are kinds of finding.
    """

    def __init__(
        self,
        name: str = "this batch",
        *,
        outcomes: Mapping[str, bool] | None = None,
        labels: LabelsFile | None = None,
        skipped: Iterable[str] = (),
    ) -> None:
        self._name, self._outcomes, self._labels = name, outcomes or {}, labels
        self._skipped = frozenset(skipped)
        self._runs: list[RunRecord] = []
        self._ids: Counter[str] = Counter()
        self._seen: set[tuple[str, str, str | None]] = set()
        self.unused_outcomes = dict(self._outcomes)
        """Those whose id no run has had so far."""
        self.labels_used = self.repeats = 0

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, result: Attribution | Line) -> RunRecord | None:
        """The run's record; None if it was added before, as when shards overlap."""
        line = result.to_dict() if isinstance(result, Attribution) else result
        try:
            run = RunRecord.of(line, self._outcome(line), self._label(line), self._skipped)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise LogError(
                "this is not a whole line of `stepfinder attribute --json`, or it is from a "
                "release that had no findings. Attribute the logs again."
            ) from error
        identity = run.id, run.fingerprint, run.source and os.path.abspath(run.source)  # noqa: PTH100
        if identity in self._seen:
            self.repeats += 1
            return None
        self._seen.add(identity)
        # Each shard names its runs without knowing of the others.
        self._ids[run.id] += 1
        uses = self._ids[run.id]
        self._runs.append(run if uses == 1 else replace(run, id=f"{run.id}~{uses}"))
        return self._runs[-1]

    def result(self, baselines: Sequence[Batch] = ()) -> Triage:
        """The causes, compared with the last of `baselines` and traced through them all."""
        if not self._runs:
            raise LogError(f"no run of {self._name} could be read, so there is nothing to triage.")
        grouping = Grouping(self._runs)
        counts = Counter(run.succeeded for run in self._runs)
        runs = RunCounts(len(self._runs), counts[False], counts[True], counts[None])
        batch = Batch(
            self._name, runs, grouping.patterns, grouping.titles, self._skipped, self._accuracy()
        )
        kinds = Counter(
            kind for run in self._runs for kind in {family(one.key) for one in run.findings}
        )
        result = Triage(
            batch,
            causes=tuple(grouping.causes()),
            findings=dict(sorted(kinds.items())),
            outcomes={run.id: run.succeeded for run in self._runs},
            drift=comparison.drift(batch, baselines),
        )
        return _compared(result, baselines) if baselines else result

    def _outcome(self, line: Line) -> bool | None:
        for name in names_of(str(line["id"]), line.get("trace_id"), line.get("source")):
            if name in self._outcomes:
                self.unused_outcomes.pop(name, None)
                return self._outcomes[name]
        own = line["succeeded"]
        if not isinstance(own, bool | None):
            raise TypeError(own)
        return own

    def _label(self, line: Line) -> Label | None:
        if self._labels and (label := self._labels.label_of(line["fingerprint"])):
            self.labels_used += 1
            return label
        return Label(**line["label"]) if line.get("label") else None

    def _accuracy(self) -> Accuracy | None:
        hits = [
            [suspect.step == run.label.step for suspect in run.suspects]
            for run in self._runs
            if run.label
        ]
        first = sum(ranked[0] for ranked in hits)
        return Accuracy(len(hits), first, sum(map(any, hits))) if hits else None


def _compared(result: Triage, baselines: Sequence[Batch]) -> Triage:
    changes, totals = comparison.compare(baselines[-1], result.batch)
    verdicts = {change.key: change.verdict for change in changes}
    trends = comparison.trends([*baselines, result.batch])
    causes = (
        replace(one, trend=trends[one.key], verdict=verdicts.get(one.key)) for one in result.causes
    )
    return replace(
        result,
        causes=tuple(causes),
        baselines=tuple(baselines),
        changes=tuple(changes),
        totals=tuple(totals),
        warnings=tuple(comparison.caveats(baselines[-1], result.batch)),
    )
