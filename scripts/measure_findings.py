"""How often each kind of finding fires, and how often it names the labelled step.

    python scripts/measure_findings.py DATA_FOLDER [CASES_FOLDER]

A cases folder holds failed runs, their `.fixed.json` twins and EXPECTED.tsv (file, index, kind).
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path

from stepfinder.checks import Checks
from stepfinder.formats import read
from stepfinder.trajectory import Step, Trajectory

CHECKS = Checks()
REAL = {
    "Who&When": "who_and_when/*/*.json",
    "tau retail": "agentrx/tau_dataset_full.json",
    "tau airline": "tau_airline/*.json",
    "Terminal-Bench": "terminal_bench/*/agent/trajectory.json",
}


def findings(run):
    return CHECKS.run(run).findings


def share(title, hits):
    if hits:
        print(f"{title}: {sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})")


def firing(title, runs):
    kinds = [{one.kind for one in findings(run)} for run in runs]
    share(f"{title}, any finding", [bool(found) for found in kinds])
    for kind, count in Counter(kind for found in kinds for kind in found).most_common():
        print(f"    {kind}: {count}")


def cases(folder):
    rows = list(csv.DictReader((folder / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))
    hits = []
    for row in (row for row in rows if row["kind"] != "-"):
        first = [(one.kind, one.step) for one in findings(read(folder / row["file"])[0])[:1]]
        hits.append(first == [(row["kind"], int(row["index"]))])
    share("Cases, first finding has the right kind and step", hits)
    firing("Corrected twins", [read(path)[0] for path in folder.glob("*.fixed.json")])


def sentinel(path):
    runs = read(path)
    injected = [run for run in runs if run.label]
    hits = [run.label.step in [one.step for one in findings(run)[:3]] for run in injected]
    share("Sentinel, injected reply among the first three findings", hits)
    firing("Sentinel, not injected", [run for run in runs if not run.label])


def arithmetic(path):
    pairs = []
    for record in map(json.loads, path.read_text().splitlines()):
        run = Trajectory("chain", tuple(Step("model", text) for text in record["steps"]))
        named = next((one.step for one in findings(run) if one.kind == "wrong_arithmetic"), None)
        pairs.append((named, record["mistake_index"]))
    share("BIG-Bench, precision", [named == label for named, label in pairs if named is not None])
    share("BIG-Bench, recall", [named == label for named, label in pairs if label is not None])


def main(data, cases_folder=None):
    if cases_folder:
        cases(cases_folder)
    arithmetic(data / "big_bench_mistake/multistep_arithmetic.jsonl")
    failed = []
    for name, pattern in REAL.items():
        runs = [run for path in sorted(data.glob(pattern)) for run in read(path)]
        firing(f"{name}, failed", [run for run in runs if not run.succeeded])
        firing(f"{name}, succeeded", [run for run in runs if run.succeeded])
        failed += [run for run in runs if not run.succeeded]
    firing("All real failures", failed)
    if (path := data / "sentinel/runs.jsonl").exists():
        sentinel(path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
