import json

import pytest

from stepfinder.data.corpora import load_corpus, load_sources
from stepfinder.data.questions import without_questions_of
from stepfinder.errors import ConfigError, LogError
from stepfinder.trajectory import agent_key
from tests.factories import make_log, write_corpus


@pytest.mark.parametrize(
    ("name", "count", "other_speaker"),
    [
        ("who_and_when_alg", 126, ["14", "15", "59"]),
        ("who_and_when_hc", 58, ["20", "22", "49"]),
        ("promas", 192, ["34", "30"]),
    ],
)
def test_public_corpora_keep_every_log_and_label_as_given(real_data, name, count, other_speaker):
    logs = load_corpus(name)
    assert len({log.id for log in logs}) == count
    assert all((real_data / f"{log.id}.json").is_file() for log in logs)
    assert other_speaker == [
        log.id.rpartition("/")[2]
        for log in logs
        if agent_key(log.steps[log.label.step].agent) != agent_key(log.label.agent)
    ]


def test_the_who_and_when_subsets_share_45_tasks(real_data):
    hand_crafted = load_corpus("who_and_when_hc")
    assert len(without_questions_of(hand_crafted, load_corpus("who_and_when_alg"))) == 58 - 45


def test_tau_has_29_labelled_and_73_successful_runs(real_data):
    assert sum(log.label is not None for log in load_corpus("tau")) == 29
    assert [log.succeeded for log in load_corpus("tau_successful")] == [True] * 73


def test_big_bench_mistake_has_1494_wrong_chains(real_data):
    assert len({log.id for log in load_corpus("big_bench_mistake") if log.label}) == 1494


def test_tau_airline_has_70_derived_labels_and_every_outcome(real_data):
    trials = load_corpus("tau_airline_all")
    passed = [log.question_id for log in trials if log.succeeded]
    labelled = [log for log in trials if log.label]
    assert (len(trials), len(passed), len(labelled)) == (200, 84, 70)
    assert sum(log.question_id in passed for log in labelled) == 35


def test_an_airline_label_is_the_first_change_that_works_and_is_not_wanted(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPFINDER_DATA", str(tmp_path))
    messages = [{"role": "user", "content": "Cancel my trip."}]
    for number, (tool, code, reply) in enumerate(
        [
            ("get_reservation_details", "B", "{}"),
            ("cancel_reservation", "X", "Error: not found"),
            ("cancel_reservation", "A", "{}"),
            ("cancel_reservation", "B", "{}"),
        ]
    ):
        function = {"name": tool, "arguments": json.dumps({"code": code})}
        call = {"id": f"{number}", "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"{number}", "name": tool, "content": reply},
        ]
    actions = [{"name": "cancel_reservation", "kwargs": {"code": "A"}}]
    run = {"task_id": 4, "info": {"task": {"actions": actions, "x": "secret"}}, "traj": messages}
    (tmp_path / "tau_airline").mkdir()
    (tmp_path / "tau_airline/gpt-4o-airline.json").write_text(
        json.dumps([run | {"trial": reward, "reward": reward} for reward in (0, 1)])
    )
    (failed,), (passed,) = load_corpus("tau_airline"), load_corpus("tau_airline_successful")
    assert (failed.label.step, failed.label.labelled_by, passed.label) == (7, "derived", None)
    assert failed.question_id == passed.question_id
    assert "secret" not in repr(failed)


def test_tau_labels_count_from_1_and_name_the_root_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPFINDER_DATA", str(tmp_path))
    roles = ["system", "user", "assistant", "user", "assistant"]
    messages = [{"role": role, "content": f"message {n}"} for n, role in enumerate(roles)]
    run = {"task_id": 4, "reward": 0, "info": {"answer": "secret"}, "traj": messages}
    failures = [
        {"failure_id": 1, "step_number": 3, "failed_agent": "Assistant"},
        {"failure_id": 2, "step_number": 5, "failed_agent": "Assistant"},
    ]
    label = {"trajectory_id": 4, "failures": failures, "root_cause": {"failure_id": 2}}
    (tmp_path / "agentrx").mkdir()
    (tmp_path / "agentrx/tau_dataset_failed.json").write_text(json.dumps([run]))
    (tmp_path / "agentrx/tau_ground_truth.json").write_text(json.dumps([label]))
    (log,) = load_corpus("tau")
    assert (log.label.step, log.question) == (4, "message 1")
    assert "secret" not in repr(log)


@pytest.mark.parametrize(
    ("name", "download"),
    [("who_and_when_hc", "who_and_when"), ("tau", "agentrx"), ("paper_alg", "paper")],
)
def test_missing_data_names_the_download_command(name, download):
    with pytest.raises(LogError, match=f"`stepfinder download {download}`"):
        load_corpus(name)


def test_an_unknown_corpus_lists_the_known():
    with pytest.raises(ConfigError, match="promas"):
        load_sources(["corpus:pormas"])


def test_files_of_one_name_in_two_sources_keep_distinct_ids(tmp_path):
    sources = [str(write_corpus(tmp_path / name, [make_log(name)])) for name in "ab"]
    assert len({log.id for log in load_sources(sources)}) == 2
