import json
from dataclasses import replace

import pytest

from stepfinder.errors import LogError
from stepfinder.evaluation.answers_file import read_answers
from stepfinder.evaluation.other_method import OtherMethod
from stepfinder.reports.comparison import compare_runs
from tests.factories import error_of, make_log, run, simulated, write_corpus
from tests.reports.comparison.helpers import rows_of

LOGS = [
    replace(
        make_log(name), id=f"set/{name}", source=f"/data/set/{name}.json", question_id=f"q{name}"
    )
    for name in "ab"
]


@pytest.fixture
def score(tmp_path):
    def score(content, logs=LOGS, **options):
        path = tmp_path / "answers"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        method = OtherMethod(logs, **options)
        return method.predictions(read_answers(path)), " ".join(method.warnings)

    return score


@pytest.mark.parametrize(
    "content",
    [
        '{"id": "set/a", "step": 2}\n\n{"id": "set/b", "step": "0"}\n',
        '[{"log_id": "b", "ranking": [0, 3]}, {"log_id": "a", "ranking": [2]}]',
        '{"id": "qa", "scores": [-3, -2, -0.1, -Infinity]}\n{"id": "qb", "scores": [9, 1, 1, 0]}',
        '{"a.json": 2, "b.json": {"step": 0}}',
        '{"a": [0.1, 0.1, 0.7, 0.1], "b": [0, 1]}',
        '{"method": "x", "predictions": [{"id": "a", "step": 2}, {"id": "b", "step": 0}]}',
        ",id,step\n0,a,2.0\n1,b,0.0\n",
        "My results\n\nLog ID;Mistake step;Predicted Step\r\na;1;Step 2\r\n;;\r\nb;1;0\r\n",
        "file\tranking\nC:\\logs\\set\\a.json\t2 1\n/other/set/b.json\t0;1\n".encode("utf-16"),
        '\ufeffid,probabilities\na,"[0.1, 0.2, 0.6, 0.1]"\nb,[0.7 0.1 0.1 0.1]\n',
        "id;step;score\na;1;0,2\na;2;0,7\nb;0;0,9\nb;3;0,1\n",
        "id,top1,top2\na,2,\nb,0,1\n",
    ],
)
def test_every_way_of_writing_gives_the_same_answers(score, content):
    predictions, _ = score(content)
    assert [(one.id, one.step) for one in predictions] == [("set/a", 2), ("set/b", 0)]
    assert [sum(one.probabilities) for one in predictions] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,step\na,1\n", r"no row: 1 \(set/b\).*allow_missing=true"),
        ("id,step\na,1\nb,1\nc,1\n", r"not of a labelled test log: 1 \(c\).*skip_unknown=true"),
        ("id,step\nelsewhere/a.json,1\nelsewhere/b.json,1\n", "ids such as set/a"),
        ("id,step\na,1\nb,1\nset/a,2\n", "line 2 and line 4 are both for"),
        ("id,step\na,4\nb,1\n", "first_step=1"),
        ("id,step\na,1.5\nb,1\n", "line 2: 1.5 is not a whole number"),
        ("id,step\na,the last\nb,1\n", "line 2: 'the' is not a number"),
        ("id,ranking\na,[1,2]\nb,1\n", "line 2 has more cells"),
        ("id,scores\na,1 2 3\nb,1 2 3 4\n", "3 scores, but set/a has 4 steps"),
        ("id,step,seed\na,1,0\nb,1,0\na,1,1\n", "for some seed"),
        ("name,answer\na,1\n", "needs an `id`"),
        ("", "needs an `id`"),
        ('{"id": "a", "step": 1}\n{"id": "b", "step": 1}\n{"id": "b", "st', "line 3"),
        ('{"id": "a", "step": 1}\n{"id": "b", "answer": 1}\n', "line 2 has id, answer"),
        ('{"a": 1, "b": 1, "a": 2}', "both for"),
    ],
)
def test_nothing_is_dropped_or_guessed(score, content, message):
    with pytest.raises(LogError, match=message):
        score(content)


def test_an_id_that_fits_two_logs_is_refused(score):
    with pytest.raises(LogError, match="fits several"):
        score("id,step\na,1\n", [LOGS[0], replace(LOGS[1], id="other/a")])


def test_what_is_let_through_counts_as_wrong_and_is_reported(score):
    content = "id,step\na,N/A\nc,1\n"
    predictions, warnings = score(content, allow_missing=True, skip_unknown=True)
    assert [one.step for one in predictions] == [None, None]
    assert all(f"1 ({name})" in warnings for name in ("set/a", "set/b", "c"))


def test_counting_from_one_and_the_methods_own_agent(score):
    (first, second), _ = score("id,ranking,agent\na,4 1,Planner\nb,9 2,\n", first_step=1)
    assert (first.ranking, first.agent, second.ranking) == ((3, 0), "Planner", ())


def test_a_file_is_paired_with_our_run_and_our_own_file_scores_the_same(
    tmp_path, small_model, capsys
):
    data = f"data.test={write_corpus(tmp_path / 'logs', simulated(30, seed=9))}"
    ours = run("evaluate", tmp_path / "ours", f"checkpoint={small_model}", data, "skip_seen=true")
    assert ours["details"]["parameters"] > 10_000
    file = tmp_path / "ours" / "predictions.jsonl"
    again = run("evaluate", tmp_path / "again", f"predictions={file}", data, "name=theirs")
    assert again["metrics"] == ours["metrics"]
    report = compare_runs([tmp_path / "ours", tmp_path / "again"])
    assert rows_of(report, "differences")["theirs"][1:] == ["0.0", "0 / 0", "within noise"]

    shuffled = run(
        "evaluate", tmp_path / "x", f"predictions={file}", data, "data.shuffle_labels=true"
    )
    assert "shuffle_labels" in json.dumps(shuffled["warnings"])
    same = (f"predictions={file}", data, f"output_dir={file.parent}")
    assert "would replace" in error_of(capsys, "evaluate", *same)
