"""A comparison, group by group."""

from collections.abc import Sequence
from statistics import fmean

from stepfinder.evaluation.baselines import chance_of
from stepfinder.evaluation.breakdown import BREAKDOWNS, Grouping
from stepfinder.evaluation.metrics import estimate, outcome, tasks_of
from stepfinder.evaluation.predictions import Prediction
from stepfinder.reports.comparison.document import Cell, Column, Row, Table, estimate_cell, percent
from stepfinder.reports.comparison.pairing import Comparison, Difference
from stepfinder.reports.comparison.runs import Run
from stepfinder.reports.comparison.tables import STAR_NOTE, difference_cell

_FEWEST_TASKS_FOR_AN_INTERVAL = 5


def breakdown_table(comparison: Comparison, by: str) -> Table:
    runs, reference, metric = comparison.runs, comparison.reference, comparison.metric
    grouping = Grouping(by, [one for run in (reference, *runs) for one in run.result.predictions])
    paired = len(runs) > 1

    def row(name: str, run: Run) -> Row:
        own = grouping.members(name, run.result.predictions)
        cells = [Cell(name), Cell(run.label), Cell(f"{len(tasks_of(own)):,}")]
        if by == "agent":
            blaming = grouping.blaming(name, run.result.predictions)
            blamed = round(len(blaming) * comparison.test_logs / len(run.result.predictions), 1)
            cells.append(Cell(f"{blamed:g}"))
            cells += [_mean(blaming, "agent_accuracy"), _mean(own, "agent_accuracy")]
        chance = percent(fmean(chance_of(one)[metric] for one in own)) if own else ""
        cells += [_mean(own, metric), Cell(chance)]
        if paired and own and run is not reference:
            theirs = grouping.members(name, reference.result.predictions)
            few = len(set(tasks_of(own).values())) < _FEWEST_TASKS_FOR_AN_INTERVAL
            cell = difference_cell(Difference.between(own, theirs, metric))
            cells.append(Cell(cell.text) if few else cell)
        elif paired:
            cells.append(Cell(""))
        return Row(cells, "reference" if paired and run is reference else "")

    figures = [
        "Logs",
        *(("Blamed", "Precision", "Recall") * (by == "agent")),
        comparison.metric_title,
    ]
    notes = [
        f"Percent, with 95% intervals over {comparison.resampled}; a group of fewer than "
        f"{_FEWEST_TASKS_FOR_AN_INTERVAL} gets none."
    ]
    if by == "agent":
        notes.append(
            "Logs are those whose label names the agent, and recall is the share of them in which "
            "it was blamed. Precision is the share of the logs blamed on it that were its."
            " Counts are means over seeds."
        )
    if paired:
        notes.append(
            f"Differences are from {reference.label}; {STAR_NOTE}. Among many, some do by luck."
        )
    return Table(
        f"by-{by}",
        f"{comparison.metric_title} by {by}",
        [
            *(Column(title, numeric=False) for title in (BREAKDOWNS[by], "Run")),
            *map(Column, [*figures, "Chance", *(["Difference"] * paired)]),
        ],
        [row(name, run) for name in grouping.names for run in runs],
        " ".join(notes),
    )


def _mean(predictions: Sequence[Prediction], metric: str) -> Cell:
    if not predictions:
        return Cell("")
    tasks = [one.task or one.id for one in predictions]
    cell = estimate_cell(estimate([outcome(one)[metric] for one in predictions], tasks))
    return cell if len(set(tasks)) >= _FEWEST_TASKS_FOR_AN_INTERVAL else Cell(cell.text)
