"""Say what went wrong in each run, with the evidence, and which step is the likeliest cause.

examples:
  stepfinder attribute run.json
  stepfinder attribute logs/ --html report.html       a page to explore and label the runs in
  stepfinder attribute logs/ --json                   a line for each run
  stepfinder attribute run.json --model my-model      a model from `stepfinder train`
  stepfinder attribute run.json --reference trials/   also compare with passing runs of its task
"""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path

from stepfinder.cli.remarks import Remarks
from stepfinder.cli.scoring import Attributions, add_scoring_arguments
from stepfinder.console import note
from stepfinder.errors import ConfigError
from stepfinder.reports.attribution.page import AttributionPage
from stepfinder.reports.attribution.terminal import BatchSummary, print_attribution


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "--top", type=_positive, default=3, metavar="K", help="suspects to show (default: 3)"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each run")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write an offline page")


def run(arguments: argparse.Namespace) -> int:
    _check_page_path(arguments.html, [*arguments.logs, *arguments.reference])
    results = Attributions(arguments, top=arguments.top)
    summary, remarks = BatchSummary(), Remarks()
    with _page(arguments) if arguments.html else nullcontext() as page:
        for result in results:
            if page is not None:
                page.add(result)
            if arguments.json:
                print(json.dumps(result.to_dict()), flush=True)
            else:
                print_attribution(result)
                summary.add(result)
            remarks.add(result)
    summary.print()
    remarks.print()
    if arguments.html and arguments.html.exists():
        note(f"The page is in {arguments.html}")
    return results.exit_status


def _page(arguments: argparse.Namespace) -> AttributionPage:
    one_source = len(arguments.logs) == 1 and arguments.logs != ["-"]
    return AttributionPage(arguments.html, logs=arguments.logs[0] if one_source else None)


def _check_page_path(page: Path | None, inputs: list[str]) -> None:
    if page is None:
        return
    if page.is_dir():
        raise ConfigError(f"--html {page} is a folder. Give a file's name, such as report.html.")
    # `--html *.json` would take the first log as the page's name.
    is_log = page.resolve() in (Path(name).resolve() for name in inputs)
    if is_log or (page.is_file() and page.stat().st_size and page.suffix not in (".html", ".htm")):
        raise ConfigError(f"--html {page} would overwrite that file. Give a name ending in .html.")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
