import pytest
from hypothesis import given, settings

from stepfinder.checks import Checks
from stepfinder.formats import from_messages
from stepfinder.formats.text_calls import with_text_calls
from stepfinder.trajectory import StepKind
from tests.features.signals.helpers import run_of, runs

CALL, RESULT = StepKind.TOOL_CALL, StepKind.TOOL_RESULT


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ('get {"a": 1}\nput {\n"b": "x(1)"\n}', [("get", {"a": 1}), ("put", {"b": "x(1)"})]),
        ('search({"q": "tides"})', [("search", {"q": "tides"})]),
        ("add(2, by=-3)", [("add", {"0": 2, "by": -3})]),
        ("Let me look.\nlist_files", [("list_files", {})]),
        ('delete_all(rows) is rash.\nread {"path": "a"}', [("read", {"path": "a"})]),
        ('delete_all(rows)\nread {"path": "a"}', [("read", {"path": "a"})]),
        ('get {"a": 1}\nWaiting for it.', [("get", {"a": 1})]),
        ('get {"a": ', [("get", '{"a":')]),
        ("I am thinking of a tool.", []),
    ],
)
def test_the_calls_that_end_a_step_are_parsed(text, calls):
    (step,) = run_of(("A", text, CALL)).steps
    assert [(call.name, call.arguments) for call in step.calls] == calls


def answered(run):
    return [(s.answers.step, run.tool_at(t)) for t, s in enumerate(run.steps) if s.answers]


def test_a_result_goes_to_the_tool_or_the_agent_that_speaks_it():
    calls = [("Alice", "drop_table {}", CALL), ("Bob", "get_weather {}", CALL)]
    for speakers in (("drop_table", "get_weather"), ("Alice", "Bob")):
        run = run_of(*calls, *((name, "done", RESULT) for name in speakers))
        assert answered(run) == [(0, "drop_table"), (1, "get_weather")]


def test_parallel_calls_are_answered_in_order():
    run = run_of(("A", "get_order {}\nrefund_order {}", CALL), *[("tool", "done", RESULT)] * 2)
    assert answered(run) == [(0, "get_order"), (0, "refund_order")]


def test_a_code_block_is_a_call_only_once_it_has_run():
    code = ("Coder", "Run this:\n```python\nprint(1)\n```")
    run = run_of(code, ("Boss", "Go ahead."), ("Computer_terminal", "exitcode: 0", RESULT), code)
    assert answered(run) == [(0, "python")]
    assert run.steps[0].calls[0].arguments == {"code": "print(1)\n"}
    assert not run.steps[3].calls


@settings(derandomize=True, deadline=None, max_examples=100)
@given(runs)
def test_parsing_changes_no_text_and_happens_once(run):
    parsed = with_text_calls(run)
    assert parsed.fingerprint() == run.fingerprint()
    assert with_text_calls(parsed) == parsed
    assert all(parsed.answered_call(t) for t, step in enumerate(parsed.steps) if step.answers)


@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ('Action: stock\nAction Input: {"sku": "A7"}', {"sku": "A7"}),
        ("Action: stock\nAction Input: A7", {"input": "A7"}),
        ("Action 1: stock[A7]", {"input": "[A7]"}),
    ],
)
def test_a_react_observation_is_its_actions_result(action, arguments):
    def chat(reply):
        said = ["How many?", f"Thought: I will look.\n{action}", reply]
        roles = ["user", "assistant", "user"]
        return from_messages([{"role": r, "content": c} for r, c in zip(roles, said, strict=True)])

    _, call, result = chat("Observation: 12").steps
    assert [(one.name, one.arguments) for one in call.calls] == [("stock", arguments)]
    assert (result.kind, result.answers.step, result.agent) == (RESULT, 1, "user")
    assert not chat("Please don't.").steps[1].calls


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ({"finish_reason": "length"}, True),
        ({"stop_reason": "max_tokens"}, True),
        ({"response_metadata": {"finish_reason": "MAX_TOKENS"}}, True),
        ({"finish_reason": "stop"}, None),
    ],
)
def test_a_reply_that_was_cut_short_is_an_error(ending, error):
    reply = {"role": "assistant", "content": "It is"} | ending
    run = from_messages([{"role": "user", "content": "Well?"}, reply])
    assert run.steps[1].error is error
    assert any("cut off" in one.message for one in Checks().run(run).findings) == bool(error)


def test_an_executor_that_only_answers_code_gives_results():
    said = [("user", "Clean up."), ("Coder", "```sh\nls\n```"), ("Executor", "a.txt")]
    run = from_messages([{"name": name, "content": text} for name, text in said])
    assert (run.steps[1].calls[0].name, run.steps[2].answers.step) == ("sh", 1)
    said += [("Coder", "What next?"), ("Executor", "I will remove it.")]
    run = from_messages([{"name": name, "content": text} for name, text in said])
    assert {step.kind for step in run.steps[1:]} == {StepKind.AGENT}
