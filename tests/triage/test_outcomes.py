from pathlib import Path

import pytest

from stepfinder.errors import LogError
from stepfinder.triage import read_outcomes, triage
from tests.triage.lines import line


@pytest.mark.parametrize(
    "content",
    [
        b"id,succeeded\na,true\n7,false\n",
        b"\xef\xbb\xbfNight 3\r\n\r\nSucceeded;Note; ID \r\nTRUE;x;a\r\n;;\r\nFALSE;;7\r\n;;c\r\n",
        "run id\tpassed\na\t1.0\n7\t0\n".encode("utf-16"),
        b'"","id","succeeded"\n0,"a","Pass"\n1,"7","failed"\n2,"a",yes\n',
        b'{"id": "a", "succeeded": true}\n\n{"ID": 7, "succeeded": 0}\n{"id":1,"succeeded":null}',
        b'[{"id": "a", "succeeded": "true"}, {"id": 7, "succeeded": false}]',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "outcomes").write_bytes(content)
    assert read_outcomes(tmp_path / "outcomes") == {"a": True, "7": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,succeeded\na,0.5\n", "line 2: succeeded is '0.5'"),
        ("id,succeeded\na,1\na,0\n", "line 3: a both succeeded and failed"),
        ("id,succeeded\n,1\n", "line 2: there is an outcome with no id"),
        ("id,succeeded\na,1,0\n", "line 2: the row has more cells"),
        ("id,score\na,1\n", "no header names both"),
        ("id,succeeded\n", "holds no outcomes"),
        ('{"id": "a", "succeeded": true}\n{"id": "b"}\n', "line 2: the record lacks"),
        ('{"id": "a", "succeeded": true}\n{"id": "b", "succ', "line 2: .* cut off"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, message):
    (tmp_path / "outcomes").write_text(content)
    with pytest.raises(LogError, match=message):
        read_outcomes(tmp_path / "outcomes")


@pytest.mark.parametrize(
    "name", ["a", "a.json", "logs/a.json", "./logs/a.json", "logs\\a.json", "@", "trace-1"]
)
def test_an_outcome_finds_its_run_and_wins_over_the_log(name):
    run = line(True, id="a", source="logs/a.json", trace_id="trace-1")
    outcomes = {name.replace("@", str(Path.cwd() / "logs/a.json")): False}
    assert triage([run], outcomes=outcomes).runs.failed == 1


def test_an_outcome_may_use_the_harnesss_name_for_a_run_but_not_its_place_in_a_file():
    runs = [line(None, id=one, source="x") for one in ("t1/agent/trajectory", "x#bug-7", "x#0")]
    result = triage(runs, outcomes={"t1": True, "bug-7": False, "0": True, "x": True})
    assert list(result.outcomes.values()) == [True, False, None]
