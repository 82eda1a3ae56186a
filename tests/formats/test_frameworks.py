"""Files that the real frameworks wrote."""

import pytest

from stepfinder.formats import read
from tests.formats.helpers import FIXTURES


@pytest.mark.parametrize(
    ("name", "format_name", "steps"),
    [
        (
            "ag2-chat-history.json",
            "messages",
            "user_proxy:u clerk:c user_proxy:r user_proxy:r! clerk:a",
        ),
        (
            "ag2-group-messages.json",
            "messages",
            "user_proxy:u clerk:c executor:r executor:r! checker:a",
        ),
        (
            "ag2-group-console.txt",
            "ag2-console",
            "user_proxy:u clerk:c executor:r executor:r! checker:a",
        ),
        (
            "agentchat-task-result.json",
            "messages",
            "user:u clerk:a clerk:c clerk:r clerk:r! checker:a",
        ),
        (
            "agentchat-team-state.json",
            "messages",
            "user:u clerk:a clerk:c clerk:r clerk:r! checker:a",
        ),
        (
            "agentchat-console.txt",
            "autogen-console",
            "user:u clerk:a clerk:c clerk:r clerk:r! checker:a",
        ),
        (
            "agents-sdk-run-state.json",
            "messages",
            "user:u clerk:c clerk:c clerk:r clerk:r! clerk:c clerk:r checker:a",
        ),
        (
            "agents-sdk-spans.json",
            "spans",
            "user:u clerk:c clerk:r clerk:r! clerk:c clerk:r checker:a",
        ),
        (
            "langchain-messages-to-dict.json",
            "messages",
            "user:u clerk:c clerk:r clerk:r! clerk:a checker:a",
        ),
        ("langsmith-tree.json", "spans", "user:u clerk:c clerk:r clerk:r! clerk:a checker:a"),
        (
            "langgraph-openinference-otlp.jsonl.gz",
            "spans",
            "user:u clerk:c clerk:r clerk:r! clerk:a checker:a",
        ),
        ("pydantic-ai-console.txt", "spans", "user:u clerk:c clerk:r clerk:r! clerk:a"),
    ],
)
def test_the_run_is_read_once_and_in_order(name, format_name, steps):
    letters = {"user": "u", "agent": "a", "tool_call": "c", "tool_result": "r"}
    (run,) = read(FIXTURES / name)
    assert " ".join(f"{s.agent}:{letters[s.kind]}{'!' * bool(s.error)}" for s in run.steps) == steps
    assert run.format == format_name
    assert run.question == "How many bolts and nuts?"
    assert run.steps[-1].content == "There are 21 parts."
    assert sum('stock {"item": "bolts"}' in step.content for step in run.steps) == 1
    assert sum(step.content == "12" for step in run.steps) == 1
    assert all(step.place for step in run.steps)
    assert len(run.warnings) == (name == "langsmith-tree.json")
