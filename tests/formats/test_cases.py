"""Small inputs in many tools' formats, each of which the first release misread or refused."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from stepfinder.formats import read, to_record
from tests.formats.helpers import run

CASES = Path(__file__).parent / "cases"
with (CASES / "EXPECTED.tsv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
TASK = "What does it cost to ship 12 kg to Lyon?"
# The stream of `codex exec --json` leaves the prompt out.
QUESTIONS = {"codex-exec-json.jsonl": ""}
FAILURES = {
    "adk-error-event.json": "could not parse the call",
    "inspect-tool-error.json": "gave no answer",
    "mini-swe-agent.traj.json": "no such file",
    "pydantic-ai-messages.json": "Field required",
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_small_input_reads_as_expected(row):
    logs = read(CASES / row["file"])
    steps = [step for log in logs for step in log.steps]
    assert len(logs) == int(row["runs"])
    assert set(row["agents"].split(",")) - {"-"} <= {step.agent for step in steps}
    (holder,) = [step for step in steps if row["once_text"] in step.content]
    assert int(row["min_steps"]) <= len(steps) <= int(row["max_steps"])
    assert logs[0].question == QUESTIONS.get(row["file"], TASK)
    if row["once_text"].startswith("tariff"):
        assert (holder.kind, bool(holder.answers)) == ("tool_result", True)
    elif row["once_text"].endswith("94.20 EUR."):
        assert holder.is_decision
    if failure := FAILURES.get(row["file"]):
        assert [failure in step.content for step in steps if step.error] == [True]
    for log in logs:
        assert replace(run(to_record(log)), id=log.id) == log
