import json
import subprocess
import sys
from pathlib import Path

import pytest

from stepfinder import Attributor, read, redact
from stepfinder.cli.main import main
from stepfinder.data.labels import apply_labels, log_identity
from stepfinder.triage import triage
from tests.llm.helpers import server  # noqa: F401
from tests.redaction.planted import API_KEY, CARD, EMAIL, PASSWORD, PHONE

# ruff: noqa: F811 (the imported fixture is used by name)
ALL = f"{API_KEY} {EMAIL}, {PHONE}, {CARD}, password={PASSWORD}"


def leaks(text):
    pieces = API_KEY[13:25], API_KEY[-12:], EMAIL[-13:], PHONE[-9:], CARD[:9], PASSWORD[:8]
    return [piece for piece in pieces if piece in text]


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """Two failed runs with secrets in every field, one of them in a file named by an address."""
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    arguments = json.dumps({"key": API_KEY, "password": PASSWORD, "to": EMAIL})
    for name in (EMAIL, "other"):
        call = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": arguments}}
        messages = [
            {"role": "system", "content": f"Be kind. {ALL}"},
            {"role": "user", "content": f"Pay bill {name}. {ALL}"},
            {"role": "assistant", "name": EMAIL, "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": f"Error: declined for {ALL}"},
            {"role": "assistant", "name": EMAIL, "content": f"I have paid it. {PASSWORD} {ALL}"},
        ]
        tools = [{"type": "function", "function": {"name": "pay", "description": ALL}}]
        record = {"messages": messages, "tools": tools, "ground_truth": ALL}
        Path(f"logs/{name}.json").write_text(json.dumps(record))
    return "logs"


def output(capsys, *arguments, status=0):
    assert main(list(arguments)) == status
    return capsys.readouterr()


def write_labels(run):
    label = log_identity(run) | {"step": 2, "agent": run.steps[2].agent, "reason": ALL, "type": "x"}
    Path("labels.json").write_text(json.dumps({"format_version": 1, "labels": [label]}))


@pytest.mark.parametrize(
    "command", ["attribute", "attribute --json --html out.html", "convert", "convert --account"]
)
def test_no_output_holds_a_secret(logs, capsys, command):
    def everything(*flags):
        printed = output(capsys, *command.split(), logs, *flags)
        return "".join([*printed, *(path.read_text() for path in Path().glob("out.*"))])

    assert leaks(everything())
    assert leaks(everything("--redact")) == []


@pytest.mark.parametrize("given", ["logs", "lines.jsonl"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_triage_redacts_whatever_it_is_given(logs, capsys, given, flags):
    Path("lines.jsonl").write_text(output(capsys, "attribute", logs, "--json").out)
    Path(f"{EMAIL}.json").write_text(output(capsys, "triage", logs, "--json").out)
    Path("graded.csv").write_text(f"id,succeeded\n{EMAIL},false\nother.json,false\n")
    write_labels(read(logs)[0])
    options = (
        f"--redact --labels labels.json --outcomes graded.csv --baseline {EMAIL}.json "
        "--html out.html --junit out.xml --markdown out.md"
    )
    out, err = output(capsys, "triage", given, *options.split(), *flags)
    assert "labelled: x" in out
    assert "no run has" not in err
    assert leaks("".join([out, err, *(path.read_text() for path in Path().glob("out.*"))])) == []


def test_an_error_that_quotes_a_log(tmp_path, capsys):
    step = {"name": "a", "content": "b", "kind": "agent", "answers": API_KEY}
    (log := tmp_path / "log.json").write_text(json.dumps({"question": "q", "history": [step]}))
    assert leaks(output(capsys, "convert", str(log), "--redact", status=2).err) == []
    assert leaks(output(capsys, "convert", str(log), status=2).err)


def test_an_error_that_quotes_half_a_secret(tmp_path, capsys):
    (log := tmp_path / "log.json").write_text(f'[{{"content": "password="{PASSWORD}"}}]')
    assert leaks(output(capsys, "convert", str(log), "--redact", status=2).err) == []
    assert leaks(output(capsys, "convert", str(log), status=2).err)


def test_the_judge_is_sent_no_secret(logs, capsys, server):
    judge = ["--judge-all", "--llm-base-url", server.url, "--llm-model", "scripted"]
    output(capsys, "attribute", logs, "--redact", *judge)
    sent = json.dumps([request.body for request in server.received])
    assert "[KEY-" in sent
    assert leaks(sent) == []


def test_labels_match_with_and_without_redaction(logs, capsys):
    Path("shared.jsonl").write_text(output(capsys, "convert", logs, "--redact").out)
    original, shared = read(logs), read("shared.jsonl")
    for labelled, other in [(original, shared), (shared, original)]:
        write_labels(labelled[0])
        assert apply_labels(other, "labels.json")[0].label.step == 2


def test_a_page_with_secrets_is_warned_of_once(logs, capsys):
    for command in ("attribute", "triage"):
        page = [command, logs, "--html", "page.html"]
        assert output(capsys, *page).err.count("Add --redact") == 1
        assert "Add --redact" not in output(capsys, *page, "--redact").err
        assert "Add --redact" not in output(capsys, command, logs).err


def test_nothing_is_imported_unless_it_is_asked_for(logs):
    code = (
        "import sys; from stepfinder.cli.main import main; main(['attribute', 'logs']);"
        "sys.exit(bool({'stepfinder.redaction', 'detect_secrets'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_findings_and_causes_are_the_same(logs):
    attributor = Attributor.from_pretrained()

    def answer(runs):
        results = list(map(attributor.attribute, runs))
        found = [[(one.kind, one.step) for one in result.findings] for result in results]
        return found, [(cause.key, cause.count) for cause in triage(results).causes]

    plain = answer(read(logs))
    assert all(plain[0])
    assert answer(map(redact, read(logs))) == plain
