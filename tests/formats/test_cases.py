"""Small inputs in many tools' formats, each of which the first release misread or refused."""

import csv
import json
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


def case(name):
    text = (CASES / name).read_text()
    return json.loads(text.splitlines()[-1] if name.endswith(".jsonl") else text)


@pytest.mark.parametrize(
    "name", ["amp-thread.json", "mini-swe-agent.traj.json", "swe-agent-text-actions.traj"]
)
def test_an_annotation_labels_the_step_shown_and_mistake_step_says_that_it_may_not(name):
    record = case(name)
    annotated = run(record | {"annotations": [{"step": 2}]})
    assert (annotated.steps, annotated.label.step) == (run(record).steps, 2)
    assert '"annotations"' in run(record | {"mistake_step": 2}).warnings[-1]


def test_mini_swe_agent_before_it_named_its_format():
    record = case("mini-swe-agent.traj.json")
    info = {"exit_status": "Submitted", "submission": ""}
    assert run({"info": info, "messages": record["messages"]}).steps == run(record).steps


def test_a_gemini_checkpoint_has_the_task_after_the_injected_context():
    said = ["This is the Gemini CLI. We are setting up the context.", "Got it.", TASK, "94.20"]
    roles = ["user", "model"] * 2
    turns = [{"role": r, "parts": [{"text": t}]} for r, t in zip(roles, said, strict=True)]
    assert run(turns).question == TASK


def test_what_an_openhands_delegate_returns_is_its_result():
    asked = {"id": 1, "source": "agent", "action": "delegate", "args": {"agent": "Browser"}}
    returned = {"source": "agent", "observation": "delegate", "cause": 1, "content": ""}
    log = run([asked, returned | {"extras": {"outputs": {"content": "4.10 EUR"}}}])
    assert "4.10 EUR" in log.steps[1].content
