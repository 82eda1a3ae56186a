import io
import json
from dataclasses import replace
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepfinder.formats import from_messages, to_record
from stepfinder.trajectory import Label, Step, StepKind, Trajectory
from tests.formats.helpers import each, labelled, lines, outline, refusal, run, runs


def test_kinds_come_from_names_not_roles():
    history = [
        {"name": "Coder", "role": "user", "content": "print(x)"},
        {"name": "Computer_terminal", "role": "user", "content": "exitcode: 1 (execution failed)"},
        {"name": "Computer_terminal", "role": "user", "content": "exitcode: 0 (succeeded)"},
        {"role": "human", "content": "Go on."},
        {"role": "Orchestrator (-> WebSurfer)", "content": None},
    ]
    log = run(labelled(history=history))
    assert [(s.agent, s.kind, s.error) for s in log.steps] == [
        ("Coder", "agent", None),
        ("Computer_terminal", "tool_result", True),
        ("Computer_terminal", "tool_result", False),
        ("human", "user", None),
        ("Orchestrator (-> WebSurfer)", "agent", None),
    ]
    assert log.label == Label(1, "Counter")


def test_a_task_object_gives_its_prompt_and_not_its_tests():
    question = {"name": "t1", "test": "assert f() == 3", "prompt": "def f():"}
    assert run(labelled(question=question)).question == "def f():"


@pytest.mark.parametrize("step", [1, "1", " 1 ", 1.0, "1.0"])
def test_a_whole_number_is_a_step(step):
    assert run(labelled(mistake_step=step)).label.step == 1


@pytest.mark.parametrize("step", [2, -1, "-1", "one", 0.5, True, [0], "0x1", "9" * 30, None, ""])
def test_any_other_label_is_refused(step):
    message = refusal(labelled(mistake_step=step))
    assert message.startswith("stdin: ")
    assert "mistake_step" in message


@pytest.mark.parametrize(("marks", "words"), [((1, 0), "step 0"), ((0, 0), "no step")])
def test_marks_must_agree_with_the_label(marks, words):
    record = labelled()
    for item, mark in zip(record["history"], marks, strict=True):
        item["is_mistake"] = mark
    assert f"mistake_step is 1, but is_mistake marks {words}." in refusal(record)


def test_one_mark_is_a_label():
    history = [{"name": "A", "content": "x"}, {"name": "B", "content": "y", "is_mistake": 1}]
    assert run({"history": history}).label == Label(1, "B")


@pytest.mark.parametrize("item", [None, "text", {"content": "nobody's"}])
def test_a_bad_step_is_not_skipped(item):
    record = labelled()
    record["history"].insert(0, item)
    assert "history[0] does not say who spoke" in refusal(record)


def test_a_bad_run_keeps_its_number_and_loses_no_other():
    first, bad, cut, last = each(
        lines(labelled(), labelled(mistake_step=7)) + '{"history": [{"na\n' + lines(labelled())
    )
    assert (first.id, last.id) == ("stdin#0", "stdin#3")
    assert str(bad).startswith("stdin: line 2: mistake_step is 7, out of range")
    assert str(cut).startswith("stdin: line 3: the JSON record is cut off")
    assert last.steps[1].place == "line 4, history[1]"


def test_a_newer_record_is_refused():
    assert "Upgrade" in refusal(labelled(format_version=2))


def test_parquet_as_hugging_face_has_it():
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    rows = [
        labelled(groundtruth="12", question_ID="q1", system_prompt={"Planner": "Plan."}),
        labelled(groundtruth="13", question_ID="q2", system_prompt={"Counter": "Count."}),
    ]
    file = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    first, second = runs(file.getvalue())
    assert (first.ground_truth, first.question_id, first.roles) == (
        "12",
        "q1",
        {"Planner": "Plan."},
    )
    assert (second.label, second.roles) == (Label(1, "Counter"), {"Counter": "Count."})
    assert "damaged or cut off" in refusal(file.getvalue()[:-20])


def test_converted_steps_are_messages_too():
    original = run(labelled(history=[{"name": "Computer_terminal", "content": "exitcode: 2"}] * 2))
    assert outline(from_messages(to_record(original)["history"])) == outline(original)


texts = st.text(max_size=12)
names = st.text("abc XY(é", min_size=1, max_size=6).map(str.strip).filter(bool)
steps = st.builds(
    Step, texts, texts, st.sampled_from(StepKind), st.none() | st.booleans(),
    st.none() | st.datetimes(timezones=st.just(UTC)),
)  # fmt: skip
trajectories = st.builds(
    Trajectory,
    id=st.just("stdin"),
    steps=st.lists(steps, min_size=1, max_size=4).map(tuple),
    question=texts,
    label=st.none() | st.builds(Label, st.just(0), names, st.none() | texts, st.none() | names),
    question_id=st.none() | names,
    ground_truth=st.none() | texts,
    roles=st.dictionaries(texts, texts, max_size=2),
    succeeded=st.none() | st.booleans(),
    seed_log=st.none() | names,
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(trajectories, st.booleans())
def test_a_record_reads_back_equal(trajectory, escaped):
    text = json.dumps(to_record(trajectory), ensure_ascii=escaped)
    assert run(text) == trajectory
    assert [replace(each, id="stdin") for each in runs(f"{text}\n{text}")] == [trajectory] * 2
