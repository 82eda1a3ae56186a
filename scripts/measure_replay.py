"""Count the reruns that replay needs on the simulated team, against trying every step in order.

python scripts/measure_replay.py
python scripts/measure_replay.py --noise 0.1 --repeats 5
python scripts/measure_replay.py --references 0
"""

import argparse
import itertools
import sys
from collections import Counter
from collections.abc import Sequence

from stepfinder import Attributor, References
from stepfinder.attribution.replay import replay
from stepfinder.attribution.result import Attribution
from stepfinder.data.simulation import Scenario
from stepfinder.errors import StepFinderError
from stepfinder.evaluation.metrics import estimate
from stepfinder.trajectory import Trajectory

TOPS = (1, 3, 5)


def strategies(log: Trajectory, attribution: Attribution) -> dict[str, Sequence[int]]:
    ranked = [candidate.step for candidate in attribution.candidates]
    return {
        "Every step in order": range(len(log)),
        "Every agent's step in order": [i for i, step in enumerate(log.steps) if step.is_decision],
        **{f"Top {top}": ranked[:top] for top in TOPS},
    }


def try_steps(
    scenario: Scenario, steps: Sequence[int], noise: float, repeats: int
) -> tuple[int | None, int]:
    """The step that replay settles on, and its reruns. Every strategy meets the same luck."""
    attempts: Counter[int] = Counter()

    def rerun(step: int) -> Trajectory:
        attempts[step] += 1
        return scenario.rerun(step, noise=noise, attempt=attempts[step])

    result = replay(rerun, steps, repeats=repeats)
    for attempt in result.attempts:
        if attempt.error is not None:
            raise attempt.error
    return result.step, result.reruns


def cell(values: Sequence[float], scale: int) -> str:
    mean = estimate(values)
    return f"{scale * mean.value:.1f} ({scale * mean.low:.1f} to {scale * mean.high:.1f})"


def measure(arguments: argparse.Namespace) -> None:
    attributor = Attributor.from_pretrained()
    rows: dict[str, list[tuple[int, bool, bool]]] = {}
    for index in range(arguments.count):
        scenario = Scenario(index, seed=arguments.seed)
        log = scenario.failed()
        root = log.require_label().step
        passing = References(scenario.successful(take + 1) for take in range(arguments.references))
        ranked = attributor.attribute(log, top=max(TOPS), references=passing)
        for title, steps in strategies(log, ranked).items():
            step, reruns = try_steps(scenario, steps, arguments.noise, arguments.repeats)
            rows.setdefault(title, []).append((reruns, step == root, step not in (root, None)))
    print(f"{arguments.count} simulated failed runs. Means, with 95% bootstrap intervals.\n")
    print("| Candidates | Reruns | Root cause, % | Another step, % |\n|---|---|---|---|")
    for title, results in rows.items():
        columns = zip(zip(*results, strict=True), (1, 100, 100), strict=True)
        print(f"| {title} | {' | '.join(itertools.starmap(cell, columns))} |")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--references", type=int, default=5, help="passing runs of each task")
    parser.add_argument("--count", type=int, default=400, help="simulated runs (default: 400)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0.0, help="share of reruns left to luck")
    parser.add_argument("--repeats", type=int, default=1, help="reruns a candidate, at most")
    arguments = parser.parse_args(argv)
    if arguments.count < 1:
        parser.error("--count must be 1 or more")
    try:
        measure(arguments)
    except StepFinderError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
