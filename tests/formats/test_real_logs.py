"""Public corpora and real exports, which are not part of the project."""

import csv
import json
from dataclasses import replace

from stepfinder.formats import read, to_record
from tests.formats.helpers import run


def expectations(folder):
    with (folder / "EXPECTED.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def test_every_export_reads_as_expected(real_traces):
    rows = expectations(real_traces)
    wrong = []
    for row in rows:
        steps = [step for each in read(real_traces / row["file"]) for step in each.steps]
        missing = set(row["agents"].split("|")) - {"-"} - {step.agent for step in steps}
        times = sum(row["once_text"] in step.content for step in steps)
        if (
            missing
            or times != 1
            or not int(row["min_steps"]) <= len(steps) <= int(row["max_steps"])
        ):
            wrong.append((row["file"], missing, times, len(steps)))
    assert rows
    assert wrong == []


def test_every_export_survives_convert(real_traces):
    for row in expectations(real_traces):
        for original in read(real_traces / row["file"]):
            assert replace(run(to_record(original)), id=original.id) == original


def test_a_result_has_the_id_or_the_caller_of_its_call(real_traces):
    linked = 0
    for row in expectations(real_traces):
        for log in read(real_traces / row["file"]):
            links = [step.answers for step in log.steps if step.answers]
            assert len(set(links)) == len(links), row["file"]
            for t, step in enumerate(log.steps):
                if step.answers:
                    linked += 1
                    assert log.answered_call(t), (row["file"], t)
                    caller = log.steps[step.answers.step].agent
                    # AG2 has an agent of its own run the tools.
                    assert step.agent == caller or "ag2" in row["file"], (row["file"], t)
    assert linked > 50


def test_appended_runs_are_split(real_traces):
    assert [len(r) for r in read(real_traces / "openai-responses/counter-five-runs.jsonl")] == [
        8
    ] * 5
    crews = read(real_traces / "crewai/sql-output-log-2024.log")
    assert sorted(map(len, crews)) == [1] * 6 + [6] * 7


def test_the_corpora_keep_their_labels(real_data):
    sizes = {
        "who_and_when/Algorithm-Generated": 126,
        "who_and_when/Hand-Crafted": 58,
        "promas": 192,
    }
    for folder, size in sizes.items():
        logs = read(real_data / folder)
        assert len({log.id for log in logs}) == size
        assert all(log.label and log.question for log in logs)


def test_tau_has_a_step_for_each_message(real_data):
    path = real_data / "agentrx/tau_dataset_full.json"
    records = json.loads(path.read_text(encoding="utf-8"))
    logs = read(path)
    assert [len(log) for log in logs] == [len(record["traj"]) for record in records]
    assert sum(log.succeeded for log in logs) == 73
