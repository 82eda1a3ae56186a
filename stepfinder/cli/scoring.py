"""The options and the loop that `attribute` and `triage` share: log files in, attributions out."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

from stepfinder.attribution.attributor import Attributor
from stepfinder.attribution.references import References
from stepfinder.attribution.result import Attribution
from stepfinder.checks import Checks
from stepfinder.cli.judging import add_judge_arguments, open_judge
from stepfinder.cli.reading import Logs, add_reading_arguments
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
    parser.add_argument(
        "--all-reasons",
        action="store_true",
        help="also give the reasons that only say how a step sits in its run",
    )
    add_judge_arguments(parser)


class Attributions:
    """The runs that the command line names, attributed in order. A bad file costs only itself.

    `prepare` can give each run, references too, an outcome or a label first.
    """

    def __init__(
        self,
        arguments: argparse.Namespace,
        *,
        top: int = 3,
        prepare: Callable[[Trajectory], Trajectory] = lambda run: run,
    ) -> None:
        self._arguments, self._prepare = arguments, prepare
        self._logs = Logs(arguments)
        checks = Checks(skip=[kind.strip() for kind in arguments.skip_check])
        self._attribute = partial(
            Attributor.from_pretrained(arguments.model, checks=checks).attribute,
            top=top,
            references=References(self._references()) if arguments.reference else None,
            all_reasons=arguments.all_reasons,
        )

    @property
    def exit_status(self) -> int:
        return self._logs.exit_status

    def __iter__(self) -> Iterator[Attribution]:
        with open_judge(self._arguments) as judge:
            for log in self._logs:
                result = self._attribute(self._prepare(log))
                yield result if judge is None else judge(result)

    def _references(self) -> Iterator[Trajectory]:
        logs = Logs(
            argparse.Namespace(**vars(self._arguments) | {"logs": self._arguments.reference})
        )
        yield from map(self._prepare, logs)
        self._logs.exit_status = logs.exit_status
