import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepfinder.data.questions import (
    QuestionPrint,
    group_by_question,
    prints_from_arrays,
    prints_to_arrays,
    shares_question,
    without_questions_of,
)
from stepfinder.data.splits import grouped_folds, hold_out, shuffled_groups
from stepfinder.errors import ConfigError
from stepfinder.trajectory import Step, StepKind, Trajectory
from tests.factories import make_log

QUESTION = "How many ferries left the northern harbour of Tromsø between March and June of 2019?"


def unrelated(number):
    return " ".join(f"w{random.Random(f'{number} {n}').randrange(10**6)}" for n in range(12))


@pytest.mark.parametrize(
    "variant",
    [
        QUESTION,
        f"  {QUESTION.upper()}\n",
        QUESTION[:58],
        f"{QUESTION}\n\nThe attached file says: {unrelated(1) * 30}",
        f"Please solve this task. {QUESTION}",
        QUESTION.replace("northern", "north"),
    ],
)
def test_a_variant_of_a_question_is_the_same_task(variant):
    first, second = make_log("a", question=QUESTION), make_log("b", question=variant)
    assert group_by_question([first, second]) == [0, 0]
    stored = prints_from_arrays(prints_to_arrays([QuestionPrint.of(first)]))
    assert shares_question([second, make_log("c", question=unrelated(0))], stored) == [True, False]


@pytest.mark.parametrize(
    "other", ["How many ferries?", "How many trains left the main station of Oslo in 2019?", ""]
)
def test_another_question_is_another_task(other):
    logs = [make_log("a", question=QUESTION), make_log("b", question=other)]
    assert group_by_question(logs) == [0, 1]


def test_questions_without_spaces_match_too():
    question = "请计算二零一九年三月至六月期间从北港出发的渡轮总数"
    logs = [make_log("a", question=question), make_log("b", question=question + "谢谢")]
    assert group_by_question(logs) == [0, 0]


def test_an_id_a_copied_log_or_a_seed_log_joins_runs():
    first = make_log("a", question="", question_id="7")
    logs = [
        first,
        make_log("b", question="", question_id="7"),
        replace(first, id="copy", question="other", question_id=None),
        make_log("c", question="", seed_log="a"),
        make_log("d", question=""),
    ]
    assert group_by_question(logs) == [0, 0, 0, 0, 1]
    assert without_questions_of(logs[1:], [first]) == [logs[-1]]


@pytest.mark.parametrize(("tasks", "templates", "others"), [(10, 1, 0), (200, 4, 0), (20, 2, 300)])
def test_a_shared_template_does_not_make_one_task(tasks, templates, others):
    def templated(task):
        template = " ".join(unrelated(f"template {task % templates} {n}") for n in range(20))
        return f"{template} {unrelated(task)}"

    questions = [*map(templated, range(tasks)), *(unrelated(f"other {n}") for n in range(others))]
    questions.append(templated(0) + " Thanks!")
    logs = [make_log(f"{n}", question=question) for n, question in enumerate(questions)]
    groups = group_by_question(logs)
    assert len(set(groups)) == tasks + others
    assert groups[-1] == groups[0]


@pytest.mark.parametrize("suffix", [lambda n: f"(run {n})", lambda n: n * f" {unrelated(-n)}"])
def test_many_variants_of_one_question_are_not_taken_for_a_template(suffix):
    logs = [make_log(f"{n}", question=f"{QUESTION} {suffix(n)}") for n in range(20)]
    assert len(set(group_by_question(logs))) == 1


@pytest.mark.parametrize("task", ["1", "task_1", "HumanEval/1"])
def test_a_short_id_names_a_task_only_within_its_corpus(task, tmp_path):
    folders = [tmp_path / name / "logs" for name in "aab"]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    logs = [make_log(f"{n}", question_id=task, corpus=str(f)) for n, f in enumerate(folders)]
    assert group_by_question(logs) == [0, 0, 1]


@pytest.mark.parametrize(
    "shared",
    [
        {"question_id": "1f975693-876d-457b-a649-393859e79bf3"},
        {"question_id": "task_1", "roles": {"Clerk": unrelated("policy") * 3}},
    ],
)
def test_a_unique_id_or_one_system_s_id_reaches_across_corpora(shared):
    assert group_by_question([make_log(name, corpus=name, **shared) for name in "ab"]) == [0, 0]


def chat(name, *said):
    steps = [
        step
        for text in said
        for step in (Step("user", text, StepKind.USER), Step("Clerk", f"Go on, {name}."))
    ]
    return Trajectory(name, tuple(steps), said[0])


@pytest.mark.parametrize(
    "opening", ["Hi", "你好", "Hello, I need some help with an order. Can you?"]
)
def test_a_chat_s_task_is_what_follows_the_greeting(opening):
    logs = [chat(f"{n}", opening, unrelated(n % 20)) for n in range(21)]
    assert group_by_question(logs) == [*range(20), 0]
    stored = prints_from_arrays(prints_to_arrays([QuestionPrint.of(log) for log in logs[:10]]))
    assert shares_question([logs[15], logs[20]], stored) == [False, True]


def test_a_greeting_alone_ties_nothing_together():
    assert group_by_question([chat(name, "Hi there!") for name in "ab"]) == [0, 1]


@pytest.mark.parametrize("tasks", [2, 40])
@pytest.mark.parametrize("order", ["{}", "#W90{}", "A-1000{}"])
def test_questions_of_one_template_differ_by_their_values(tasks, order):
    template = (
        "Order {} came 2 days late and broken. Please refund it to the card that I paid with."
    )
    questions = [template.format(order.format(n + 3)) for n in range(tasks)]
    logs = [make_log(f"{n}", question=q) for n, q in enumerate([*questions, f"{questions[0]} Ta."])]
    assert group_by_question(logs) == [*range(tasks), 0]
    stored = prints_from_arrays(prints_to_arrays([QuestionPrint.of(logs[0])]))
    assert shares_question([logs[1], logs[-1]], stored) == [False, True]


def test_a_generic_question_ties_nothing_together():
    logs = [make_log(f"{n}", question=QUESTION, generic_question=True) for n in "ab"]
    assert group_by_question(logs) == [0, 1]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(sizes=st.lists(st.integers(1, 6), min_size=5, max_size=20), seed=st.integers(0, 99))
def test_splits_test_each_log_once_and_keep_a_question_together(sizes, seed):
    tasks = [task for task, size in enumerate(sizes) for _ in range(size)]
    logs = [make_log(f"{n}", question=f"{unrelated(task)} v{n}") for n, task in enumerate(tasks)]
    folds = grouped_folds(logs, 5, seed)
    assert sorted(index for fold in folds for index in fold) == list(range(len(logs)))
    assert all(folds)
    for held in [*folds, hold_out(shuffled_groups(logs, seed), 0.9)]:
        rest = {task for index, task in enumerate(tasks) if index not in held}
        assert rest
        assert not rest & {tasks[index] for index in held}


def test_folds_follow_the_seed_and_not_the_order_of_files():
    logs = [make_log(f"{n}", question=unrelated(n)) for n in range(20)]

    def members(logs, seed):
        return [{logs[index].id for index in fold} for fold in grouped_folds(logs, 4, seed)]

    assert members(logs, 0) == members(logs[::-1], 0) != members(logs, 1)


def test_too_few_questions_for_the_folds():
    with pytest.raises(ConfigError, match="5 folds need at least 5 different questions"):
        grouped_folds([make_log(f"{n}", question=QUESTION) for n in range(9)], 5, 0)
