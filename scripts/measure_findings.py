"""How often each kind of finding fires on real runs, and how often it is right.

Precision comes from finding_verdicts.tsv: a model read each of those findings against its log.
Rows marked `first` were judged before the checks were narrowed on them, so only the figure
"at first" is free of tuning.
"""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path

from stepfinder.checks import KINDS, Checks
from stepfinder.formats import read
from stepfinder.trajectory import Step, Trajectory

CHECKS = Checks()
VERDICTS = Path(__file__).with_name("finding_verdicts.tsv")
REAL = {
    "Who&When": "who_and_when/*/*.json",
    "tau retail": "agentrx/tau_dataset_full.json",
    "tau airline": "tau_airline/*.json",
    "Terminal-Bench": "terminal_bench/*/agent/trajectory.json",
    "ProMAS": "promas/*/*.json",
}


def findings(run):
    return CHECKS.run(run).findings


def share(hits):
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})" if hits else "-"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def name_of(run):
    """The run's id, with its folder where ids repeat."""
    source = Path(run.source)
    if source.name == "trajectory.json":
        return source.parents[1].name
    return f"{source.parent.name}/{run.id}" if run.id.isdigit() else run.id


def cases(folder):
    hits = []
    for row in (row for row in rows_of(folder / "EXPECTED.tsv") if row["kind"] != "-"):
        first = [(one.kind, one.step) for one in findings(read(folder / row["file"])[0])[:1]]
        hits.append(first == [(row["kind"], int(row["index"]))])
    print("Cases, first finding has the right kind and step:", share(hits))
    twins = [read(path)[0] for path in folder.glob("*.fixed.json")]
    print("Corrected twins, any finding:", share([bool(findings(run)) for run in twins]))


def arithmetic(path):
    pairs = []
    for record in map(json.loads, path.read_text().splitlines()):
        run = Trajectory("chain", tuple(Step("model", text) for text in record["steps"]))
        named = next((one.step for one in findings(run) if one.kind == "wrong_arithmetic"), None)
        pairs.append((named, record["mistake_index"]))
    print("BIG-Bench, precision:", share([a == label for a, label in pairs if a is not None]))
    print("BIG-Bench, recall:", share([a == label for a, label in pairs if label is not None]))


def firing(corpora):
    """Each corpus's rate, then each kind's on all failed and all successful runs."""
    kinds = {False: [], True: []}
    for name in REAL:
        for succeeded, title in ((False, "failed"), (True, "succeeded")):
            found = [
                {one.kind for one in found}
                for run, found in corpora[name]
                if bool(run.succeeded) is succeeded
            ]
            kinds[succeeded] += found
            if found:
                print(f"{name}, {title}, any finding:", share([bool(one) for one in found]))
    print(f"\n{'Fires on':18}{'failed':20}succeeded")
    for kind in (*KINDS, "any"):
        failed, succeeded = (
            share([bool(found) if kind == "any" else kind in found for found in runs])
            for runs in kinds.values()
        )
        print(f"{kind:18}{failed:20}{succeeded}")


def precision(corpora):
    rows = rows_of(VERDICTS)
    verdicts = {
        (row["corpus"], row["run"], row["kind"], int(row["step"])): row["right"] == "true"
        for row in rows
    }
    now = [
        (one.kind, verdicts.get((name, name_of(run), one.kind, one.step)))
        for name, runs in corpora.items()
        for run, found in runs
        for one in found
    ]
    at_first = [(row["kind"], row["right"] == "true") for row in rows if row["round"] == "first"]
    unread = Counter(kind for kind, right in now if right is None)
    print(f"\n{'Model-labelled':18}{'right at first':20}{'right now':20}no verdict")
    for kind in KINDS:
        first = [right for one, right in at_first if one == kind]
        judged = [right for one, right in now if one == kind and right is not None]
        print(f"{kind:18}{share(first):20}{share(judged):20}{unread[kind]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; missing ones are left out")
    parser.add_argument(
        "cases",
        type=Path,
        nargs="?",
        help="failed runs, their .fixed.json twins and EXPECTED.tsv (file, index, kind)",
    )
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")

    def checked(pattern):
        paths = sorted(given.data.glob(pattern))
        return [(run, findings(run)) for path in paths for run in read(path)]

    if given.cases:
        cases(given.cases)
    for path in given.data.glob("big_bench_mistake/multistep_arithmetic.jsonl"):
        arithmetic(path)
    corpora = {name: checked(pattern) for name, pattern in REAL.items()}
    sentinel = checked("sentinel/runs.jsonl")
    hits = [
        run.label.step in [one.step for one in found[:3]] for run, found in sentinel if run.label
    ]
    print("Sentinel, injected reply among the first three findings:", share(hits))
    # These runs have no outcome, so they count towards precision only.
    corpora["Sentinel"] = [(run, found) for run, found in sentinel if not run.label]
    firing(corpora)
    precision(corpora)


if __name__ == "__main__":
    main()
