import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepfinder.data.labels import LabelsFile, apply_labels, log_identity, read_labels
from stepfinder.errors import LogError
from stepfinder.trajectory import Label, Step, Trajectory
from tests.reports.attribution.helpers import make_run


def run(name, question=None, topic=None):
    question = f"What is {name}?" if question is None else question
    turns = [Step(f"Agent{index % 2}", f"{topic or name} turn {index}") for index in range(5)]
    return Trajectory(name, (Step("user", question), *turns), question)


def entry(trajectory, step, **fields):
    return {**log_identity(trajectory), "step": step, **fields}


@pytest.fixture
def save(tmp_path):
    def write(*entries, encoding="utf-8"):
        path = tmp_path / "labels.json"
        path.write_text(json.dumps({"format_version": 1, "labels": entries}), encoding=encoding)
        return path

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_follow_a_moved_log_and_win_over_its_own(save, encoding, capsys):
    path = save(entry(run("a"), 2, reason="guessed"), encoding=encoding)
    moved = replace(run("a"), id="elsewhere/z", label=Label(1, "Agent0", labelled_by="model"))
    other = replace(run("b"), label=Label(3, "Agent0"))
    runs = apply_labels([other, moved, run("c")], path)
    assert [item.label for item in runs] == [other.label, Label(2, "Agent1", "guessed"), None]
    assert capsys.readouterr().err == ""


def test_the_files_label_becomes_the_root_and_other_faults_stay(save):
    first, second = Label(1, "Agent0", "early"), Label(4, "Agent1", "late", "model", "loop")
    several = replace(run("a"), label=first, other_labels=(second,))
    [promoted] = apply_labels([several], save(entry(several, 4, reason="mine")))
    assert promoted.label == Label(4, "Agent1", "mine", type="loop")
    assert promoted.other_labels == (first,)
    [added] = apply_labels([several], save(entry(several, 2, type="guess")))
    assert (added.label.type, added.other_labels) == ("guess", (first, second))
    [corrected] = apply_labels([replace(run("a"), label=first)], save(entry(several, 2)))
    assert corrected.other_labels == ()


def test_a_stream_is_labelled_one_run_or_fingerprint_at_a_time(save):
    labels = LabelsFile(save(entry(run("a"), 2, agent="Agent1", type="loop", reason="again")))
    expected = Label(2, "Agent1", "again", type="loop")
    assert labels.apply(run("a")).label == labels.label_of(run("a").fingerprint()) == expected
    next_night = run("a", topic="a second try")
    assert labels.apply(next_night) is next_night
    assert labels.label_of(next_night.fingerprint()) is None


def test_a_file_saved_by_the_first_release_opens_whole():
    labels = LabelsFile(
        Path(__file__).parents[1] / "reports/attribution/format_1/stepfinder-labels.json"
    )
    assert [one.id for one in labels.entries.values()] == ["alpha", "beta", "elsewhere"]
    assert labels.apply(make_run("elsewhere")).label == Label(5, "Tester", "an earlier batch")


def test_swapped_file_names_keep_their_labels(save):
    path = save(entry(run("a"), 1), entry(run("b"), 4))
    runs = apply_labels([replace(run("b"), id="a"), replace(run("a"), id="b")], path)
    assert [item.label.step for item in runs] == [4, 1]


def test_identical_logs_share_a_label(save):
    copy = replace(run("a"), id="copy")
    runs = apply_labels([run("a"), copy], save(entry(run("a"), 2), entry(copy, 2)))
    assert [item.label.step for item in runs] == [2, 2]


@pytest.mark.parametrize(
    "changed",
    [
        replace(run("a"), steps=run("a").steps[1:]),
        replace(run("a"), steps=(*run("a").steps, Step("Agent0", "more")), id="renamed"),
        run("a", question="Reworded?"),
        run("a", topic="overwritten by a second try"),
    ],
)
def test_a_changed_log_is_refused(save, changed):
    path = save(entry(run("a"), 2), entry(run("b"), 1))
    with pytest.raises(LogError, match=r"logs/x\.json changed after being labelled"):
        apply_labels([run("b"), replace(changed, source="logs/x.json")], path)


@pytest.mark.parametrize(
    "stranger",
    [
        run("a", question="Another folder's first task?", topic="other"),
        run("second_try", question=run("a").question),
    ],
)
def test_another_log_with_that_id_or_question_is_not_taken_for_an_edit(save, stranger, capsys):
    runs = apply_labels([run("b"), stranger], save(entry(run("a"), 2), entry(run("b"), 1)))
    assert runs[1].label is None
    assert "no log matches 1 of the 2 labels: a." in capsys.readouterr().err


def test_a_changed_log_that_was_labelled_again_is_accepted(save):
    edited = replace(run("a"), steps=run("a").steps[1:])
    assert apply_labels([edited], save(entry(run("a"), 2), entry(edited, 1)))[0].label.step == 1


def test_labels_for_other_logs_are_refused(save):
    path = save(*(entry(run(f"r{index}"), 1) for index in range(7)))
    with pytest.raises(LogError, match=r"no label matches .* r3, r4 and 2 more"):
        apply_labels([run("a")], path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "holds no labels"),
        ([entry(run("a"), 1), entry(run("a"), 2)], r"labels\[1\] .* step 2, .* step 1"),
        ([entry(run("a"), 6)], "steps 0 to 5"),
        ([entry(run("a"), -1)], "step must be a whole number"),
        ([entry(run("a"), True)], "step must be a whole number"),
        ([entry(run("a"), 1, agent="Agent1")], "that step is by Agent0"),
        ([entry(run("a"), 1, id=3)], "id must be text"),
        ([entry(run("a"), 1, type=["loop"])], "type must be text"),
        ([entry(run("a"), 1, step_digests=[1])], "step_digests must be"),
        ([{"step": 1}], "fingerprint must be"),
        (["a"], "must be an object"),
    ],
)
def test_bad_entries_are_explained(save, entries, message):
    with pytest.raises(LogError, match=message):
        apply_labels([run("a")], save(*entries))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the labels file"),
        (b'{"labels": [', "not JSON.*line 1"),
        (b"\xff\xfa\x01", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b"[]", "not a labels file"),
        (b'{"format_version": 1}', "not a labels file"),
        (b'{"format_version": 2}', "Upgrade StepFinder"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    path = tmp_path / "labels.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(LogError, match=message):
        read_labels(path)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.builds(Step, st.text(), st.text()), min_size=1, max_size=20), st.data())
def test_a_label_lands_on_its_step_or_nowhere(tmp_path_factory, steps, data):
    step = data.draw(st.integers(0, len(steps) - 1))
    original = Trajectory("run", tuple(steps))
    path = tmp_path_factory.getbasetemp() / "property-labels.json"
    path.write_text(json.dumps({"format_version": 1, "labels": [entry(original, step)]}))
    assert apply_labels([original], path)[0].label == Label(step, steps[step].agent)
    with pytest.raises(LogError, match="changed after"):
        apply_labels([Trajectory("run", (Step("new", "first"), *steps))], path)
