"""What ADK, Pydantic AI and smolagents save of a run, written by the frameworks themselves."""

import json

import pytest

from stepfinder.formats import from_messages, read
from tests.formats.helpers import FIXTURES, assistant, run

PYDANTIC_AI = "system user call result!@2 result@2 call result@5 agent result! agent"


def shape(log):
    return " ".join(
        step.kind.removeprefix("tool_")
        + "!" * bool(step.error)
        + (f"@{step.answers.step}" if step.answers else "")
        for step in log.steps
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("adk-session.json", "user call result@1 call result@3 result!@3 agent!"),
        ("pydantic-ai-messages.json", PYDANTIC_AI),
        ("pydantic-ai-printed.txt", PYDANTIC_AI),
        (
            "smolagents-code-steps.json",
            "user agent call result!@2 agent system! call result@6 call result@8",
        ),
        ("smolagents-run-result.json", "user call result@1 result@1 call result!@4 system! agent"),
    ],
)
def test_the_run_is_read_with_its_links_and_errors(name, expected):
    (log,) = read(FIXTURES / name)
    assert (shape(log), log.warnings) == (expected, ())
    assert log.question == "What does it cost to ship 12 kg to Lyon?"
    if name.endswith(".json"):
        assert from_messages(json.loads((FIXTURES / name).read_text())).steps == log.steps


def test_adk_chunks_are_steps_only_when_the_stream_broke_off():
    (log,) = read(FIXTURES / "adk-streamed-events.jsonl")
    assert sum("Over to" in step.content for step in log.steps) == 1
    assert [(step.agent, step.parent, step.content) for step in log.steps[-2:]] == [
        ("pricer", 0, "The total is 94"),
        ("pricer", 0, "MAX_TOKENS: the reply was cut off"),
    ]


def test_smolagents_parallel_results_go_to_their_calls():
    (log,) = read(FIXTURES / "smolagents-run-result.json")
    for t in (2, 3):
        assert log.steps[t].content.startswith(log.answered_call(t).arguments["city"])
    assert (log.succeeded, log.roles) == (False, {"assistant": "Quote politely."})


def test_adk_events_as_its_server_streams_them():
    text = (FIXTURES / "adk-streamed-events.jsonl").read_text()
    assert run("".join(f"data: {line}\n\n" for line in text.splitlines())) == run(text)


def test_an_agents_sdk_handoff_keeps_the_speaker_that_labels_are_keyed_on():
    call = {"type": "function_call", "call_id": "c", "name": "transfer_to_pricer", "arguments": ""}
    result = {"type": "function_call_output", "call_id": "c", "output": '{"assistant": "Pricer"}'}
    last = run([call, result, assistant("4.10")]).steps[-1]
    assert last.agent == "assistant"
