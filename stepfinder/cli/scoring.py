"""The options and the loop that `attribute` and `triage` share: log files in, attributions out."""

import argparse
from collections.abc import Callable, Iterator

from stepfinder.attribution.attributor import Attributor
from stepfinder.attribution.result import Attribution
from stepfinder.cli.judging import add_judge_arguments, open_judge
from stepfinder.cli.reading import Logs, add_reading_arguments
from stepfinder.formats import read
from stepfinder.trajectory import Trajectory


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument("--model", metavar="DIR", help="a saved model (default: the bundled one)")
    parser.add_argument(
        "--reference",
        action="append",
        default=[],
        metavar="LOGS",
        help="runs to compare with: each failed run gets the passing ones of its own task",
    )
    parser.add_argument(
        "--skip-check",
        action="extend",
        default=[],
        type=lambda text: text.split(","),
        metavar="KIND",
        help="leave out this kind of finding",
    )
    add_judge_arguments(parser)


class Attributions:
    """The runs that the command line names, attributed in order. A bad file costs only itself.

    `prepare` can give each run, references too, an outcome or a label first. With
    `own_references`, the batch's passing runs serve as references for the others.
    """

    def __init__(
        self,
        arguments: argparse.Namespace,
        *,
        top: int = 3,
        prepare: Callable[[Trajectory], Trajectory] = lambda run: run,
        own_references: bool = False,
    ) -> None:
        self._arguments, self._top, self._prepare = arguments, top, prepare
        self._logs = Logs(arguments)
        self._attribute = Attributor.from_pretrained(arguments.model).attribute
        if arguments.reference:
            from stepfinder.attribution.contrast import Contrast

            reading = {"format": arguments.format, "columns": dict(arguments.column)}
            runs = [run for path in arguments.reference for run in read(path, **reading)]
            self._attribute = Contrast(runs).attribute

    @property
    def exit_status(self) -> int:
        return self._logs.exit_status

    def __iter__(self) -> Iterator[Attribution]:
        with open_judge(self._arguments) as judge:
            for log in self._logs:
                result = self._attribute(self._prepare(log), top=self._top)
                yield result if judge is None else judge(result)
