import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from stepfinder.cli.main import main
from tests.llm.commands import write_logs
from tests.llm.helpers import failure, make_run, server  # noqa: F401

# ruff: noqa: F811 (the imported fixture is used by name)
EXAMPLE = str(Path(__file__).parents[2] / "examples/failed_run.json")


@pytest.fixture
def attribute(tmp_path):
    return ["attribute", str(write_logs(tmp_path / "log.jsonl", [make_run()])), "--json"]


def judge_options(server):
    return ["--judge", "--llm-base-url", server.url, "--llm-model", "scripted"]


def test_the_judge_reranks_and_explains_the_candidates(server, attribute, capsys):
    assert main([*attribute, "--top", "6", *judge_options(server)]) == 0
    out, err = capsys.readouterr()
    line = json.loads(out)
    assert (line["step"], line["agent"]) == (4, "Coder")
    assert line["candidates"][0]["reasons"][0] == "LLM judge: Because of 4."
    assert "110 tokens paid for" in err


def test_remedies_name_this_commands_options(server, attribute, capsys):
    server.script = [failure(401)]
    for options, says in [
        (["--judge"], "--llm-base-url is not set"),
        (judge_options(server)[1:], "--llm-base-url does nothing without --judge"),
        (judge_options(server), "in --llm-api-key-env"),
    ]:
        assert main([*attribute, *options]) == 2
        assert says in capsys.readouterr().err
    assert len(server.received) == 1


def test_the_temperature_can_be_left_out(server, attribute):
    assert main([*attribute, *judge_options(server), "--llm-temperature", "none"]) == 0
    assert "temperature" not in server.received[0].body


@pytest.fixture
def batch(tmp_path):
    runs = [make_run(name="a"), replace(make_run(name="b"), succeeded=True), make_run(name="c")]
    return ["attribute", EXAMPLE, str(write_logs(tmp_path / "log.jsonl", runs)), "--json"]


def test_a_batch_spends_tokens_only_on_unexplained_runs(server, batch):
    assert main([*batch, *judge_options(server)]) == 0
    assert [re.search(r"Question (.)", one.prompt)[1] for one in server.received] == ["a", "c"]
    assert main([*batch, *judge_options(server), "--judge-all"]) == 0
    assert len(server.received) == 4


@pytest.mark.parametrize(
    ("budget", "sent"), [(["--llm-max-requests", "1"], 1), (["--llm-max-total-tokens", "900"], 0)]
)
def test_a_spent_budget_loses_no_result(server, batch, capsys, budget, sent):
    assert main([*batch, *judge_options(server), *budget]) == 0
    out, err = capsys.readouterr()
    assert (len(out.splitlines()), len(server.received)) == (4, sent)
    assert f"did not read this run. The budget is spent ({budget[0]} is" in err


def test_a_baseline_spends_none_of_the_budget(server, batch, tmp_path):
    earlier = write_logs(tmp_path / "earlier.jsonl", [make_run(name="x"), make_run(name="y")])
    options = ["--baseline", str(earlier), *judge_options(server), "--llm-max-requests", "2"]
    assert main(["triage", *batch[1:], *options]) == 0
    assert len(server.received) == 2
