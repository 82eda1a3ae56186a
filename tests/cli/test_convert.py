import json

import pytest

from stepfinder.cli.main import main
from tests.formats.helpers import FIXTURES, assistant, labelled, lines, user


def convert(capsys, *arguments):
    status = main(["convert", *map(str, arguments)])
    printed = capsys.readouterr()
    return status, [json.loads(line) for line in printed.out.splitlines()], printed.err


def test_a_line_for_each_run_with_its_labels(tmp_path, capsys):
    (tmp_path / "runs.jsonl").write_text(lines(labelled(), labelled(mistake_step=0)))
    status, records, errors = convert(capsys, tmp_path)
    assert (status, errors) == (0, "")
    assert [(r["id"], r["mistake_step"]) for r in records] == [("runs#0", 1), ("runs#1", 0)]
    step = {"name": "Counter", "role": "assistant", "content": "There are 21.", "kind": "agent"}
    assert records[0]["history"][1] == step


def test_converting_the_output_again_changes_nothing(tmp_path, capsys):
    _, (record,), _ = convert(capsys, FIXTURES / "agentchat-task-result.json")
    again = tmp_path / f"{record['id']}.jsonl"
    again.write_text(lines(record))
    assert convert(capsys, again)[1] == [record]
    assert record["history"][4]["error"] is True
    assert record["history"][4]["time"].endswith("+00:00")


def test_a_bad_file_loses_no_other_and_exits_2(tmp_path, capsys):
    (tmp_path / "good.jsonl").write_text(lines(user("a"), assistant("b")) + '{"role": "us')
    status, records, errors = convert(capsys, tmp_path / "gone.json", tmp_path / "good.jsonl")
    assert (status, [record["id"] for record in records]) == (2, ["good"])
    assert "gone.json: there is no such file" in errors
    assert "warning: good: skipped a damaged record (line 3)" in errors


def test_a_logs_control_characters_do_not_reach_the_terminal(tmp_path, capsys):
    (tmp_path / "run.json").write_text(json.dumps([assistant("\x1b[2J\x9b"), {"type": "\x1b[2J"}]))
    assert main(["convert", str(tmp_path)]) == 0
    printed = "".join(capsys.readouterr())
    assert "[2J" in printed
    assert not {"\x1b", "\x9b"} & set(printed)


def test_format_and_columns(tmp_path, capsys):
    path = tmp_path / "run.txt"
    path.write_text("Wer;Was\nA;Hallo\n")
    options = ["--column", "agent=Wer", path, "--column", "content=Was", "--format", "CSV"]
    assert convert(capsys, *options)[1][0]["history"][0]["content"] == "Hallo"
    status, _, errors = convert(capsys, path, "--format", "xml")
    assert status == 2
    assert "Choose from" in errors
    with pytest.raises(SystemExit, match="2"):
        main(["convert", str(path), "--column", "Wer"])
