"""Traces of particular frameworks: as they wrote them, or as their source says that they do."""

import gzip
import json

import pytest

from stepfinder.formats import read
from tests.formats.helpers import FIXTURES, assistant, each, outline, run, tool, user
from tests.formats.test_exporters import KIND, observation, table
from tests.formats.test_spans import ASK, chat, executed, span

ALONE = "user:u clerk:c clerk:r clerk:r! clerk:a"
HANDED_OFF = "user:u lead:c lead:r clerk:c clerk:r clerk:r! clerk:a"
DELEGATED = "user:u lead:c >clerk:c >clerk:r >clerk:r! >clerk:a lead:r lead:a"
ASKED = [user("Count.")]
ASK_OUTLINE = ["user user: Count.", "assistant tool_call: ask {}", "assistant tool_result: 3"]


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("adk.json", HANDED_OFF),
        ("adk-openinference.json", HANDED_OFF),
        ("agents-sdk-genai.json", HANDED_OFF),
        ("agents-sdk-openinference.json", HANDED_OFF),
        ("agno.json", DELEGATED),
        ("agno-aws.jsonl", DELEGATED),
        ("mlflow.csv", ALONE),
        ("mlflow.json", ALONE),
        ("pydantic-ai.json", DELEGATED.replace("r! ", "r! >clerk:c >clerk:r! ")),
        ("strands.json", ALONE),
        ("strands-aws.jsonl", ALONE),
        (
            "smolagents.json",
            "user:u lead:a >clerk:c >clerk:r >clerk:c >clerk:r! >clerk:c >clerk:r lead:r "
            "lead:a lead:c lead:r lead:r lead:a lead:a! lead:a lead:c lead:r",
        ),
    ],
)
def test_a_real_trace_is_read_once_with_its_links(name, steps):
    """`>` marks work that step 1 delegated."""
    (log,) = read(FIXTURES / "traces" / f"{name}.gz")
    letters = {"user": "u", "agent": "a", "tool_call": "c", "tool_result": "r"}
    marks = {None: "", 1: ">"}
    told = [f"{marks[s.parent]}{s.agent}:{letters[s.kind]}{'!' * bool(s.error)}" for s in log.steps]
    assert " ".join(told) == steps
    assert (log.question, log.warnings) == ("How many bolts and nuts?", ())
    assert log.steps[-1].content == "There are 21 parts."
    failed = next(t for t, step in enumerate(log.steps) if step.error)
    assert log.answered_call(failed).arguments == {"item": "nuts"}
    assert "clerk" in log.roles
    assert all(len(bytes.fromhex(step.span_id)) == 8 for step in log.steps)
    assert len(bytes.fromhex(log.trace_id.removeprefix("tr-"))) == 16
    assert log.trace_id.startswith("tr-") is name.startswith("mlflow")
    assert log.succeeded is (False if name.startswith("mlflow") else None)
    # The Agents SDK's instrumentations don't record the tools that a chat model is offered.
    declared = [one for one in log.tools if one.name == "stock" and one.parameters]
    assert bool(declared) is not name.startswith("agents-sdk")


def test_the_log_records_of_aws_without_their_spans():
    whole = gzip.decompress((FIXTURES / "traces/strands-aws.jsonl.gz").read_bytes())
    log = run(whole.partition(b"\n")[2])
    assert [step.content for step in log.steps] == [step.content for step in run(whole).steps]
    assert log.warnings == ()


def test_an_mlflow_row_that_cannot_be_parsed_is_an_error():
    whole = repr([span("m", None, 0, 1, chat(ASKED, assistant("Three.")))])
    rows = [{"trace_id": "t", "spans": cell} for cell in (whole, whole[:-9])]
    log, error = each(table(*rows))
    assert (len(log), log.warnings) == (2, ())
    assert "line 3: the `spans` cell" in str(error)


def test_langfuse_scores_and_task_stay_with_the_observations():
    scores = [
        {"name": "correctness", "value": 0, "stringValue": None},
        {"name": "correctness", "value": 1, "observationId": "a"},
    ]
    call = observation("a", None, "GENERATION", "chat", "Be brief. Count.", "Three.")
    trace = {"id": "t", "timestamp": "2025-01-01", "input": "Count.", "output": "Three."}
    log = run(trace | {"scores": scores, "observations": [call]})
    assert (len(log), log.question, log.succeeded, log.trace_id) == (2, "Count.", False, "t")
    assert run(table(trace | {"bookmarked": False, "correctness": "[1]"})).succeeded is True


@pytest.mark.parametrize(
    ("name", "times", "asked", "replies"),
    [
        ("litellm", (1, 3), "Count.", 1),
        ("chat a", (0, 4), "Count.", 1),
        ("chat b", (1, 3), "Count.", 2),
        ("litellm", (1, 3), "Guess.", 2),
        ("litellm", (4, 5), "Count.", 2),
    ],
)
def test_equal_replies_are_one_call_only_from_two_instrumentations(name, times, asked, replies):
    first = span("a", None, 0, 4, chat(ASKED, assistant("Three.")), "chat a")
    second = span("b", None, *times, chat([user(asked)], assistant("Three.")), name)
    assert len(run([first, second])) == 1 + replies


@pytest.mark.parametrize(("start", "times_run"), [(3, 1), (5, 2)])
def test_a_tool_call_recorded_twice_is_one_but_a_retry_is_another(start, times_run):
    ran = executed("ask", "3") | {"gen_ai.tool.call.id": "c", "gen_ai.tool.call.arguments": "{ }"}
    spans = [span("a", None, 2, 4, ran), span("b", None, start, 6, ran)]
    log = run([span("m", None, 0, 1, chat(ASKED, ASK)), *spans])
    assert [step.content for step in log.steps].count("3") == times_run


def test_a_call_inside_the_one_whose_reply_it_was_shown_is_a_new_call():
    later = [*ASKED, ASK, tool("c", "3")]
    spans = [
        span("a", None, 0, 9, chat(ASKED, ASK)),
        span("b", "a", 2, 8, chat(later, assistant("Three."))),
    ]
    assert outline(run(spans)) == [*ASK_OUTLINE, "assistant agent: Three."]


def test_an_error_of_adk_in_place_of_a_reply():
    call = {
        "gen_ai.request.model": "m",
        "gcp.vertex.agent.llm_request": json.dumps({"contents": ASKED}),
        "gcp.vertex.agent.llm_response": json.dumps(
            {"error_code": "SAFETY", "error_message": "No"}
        ),
    }
    assert outline(run([span("m", None, 0, 1, call)]))[1] == "assistant agent!: SAFETY: No"


def test_koog_in_langfuse():
    def made(key, parent, sort, name, second, attributes, given=None, returned=None):
        metadata = {"attributes": attributes}
        return observation(key, parent, sort, name, given, returned, second, metadata=metadata)

    calls = json.dumps(ASK["tool_calls"])
    history = [*ASKED, {"role": "tool", "content": calls}, {"role": "tool", "content": "3"}]
    started = {"gen_ai.operation.name": "invoke_agent", "koog.agent.strategy": "single_run"}
    ran = {"gen_ai.tool.name": "ask", "input.value": "{}", "output.value": "3"}
    log = run(
        [
            made("r", None, "GENERATION", "run.7", 0, started | {"gen_ai.agent.id": "ab-" * 12}),
            made("n", "r", "SPAN", "node.callLLM", 1, {"koog.node.name": "callLLM"}),
            made("a", "n", "GENERATION", "llm.chat", 2, {}, ASKED, [assistant(calls)]),
            made("t", "n", "SPAN", "tool.ask", 3, ran),
            made("b", "n", "GENERATION", "llm.chat", 4, {}, history, [assistant("Three.")]),
        ]
    )
    assert (outline(log), log.warnings) == ([*ASK_OUTLINE, "assistant agent: Three."], ())


def beeai(*events):
    root = {KIND: "AGENT", "beeai.version": "0.1", "source": "Bee"}
    return [span("root", None, 0, 99, root, "beeai-framework-main")] + [
        span(
            f"e{t}", "root", t, 99, more | {KIND: kind, "target": name, "traceId": "x"}, f"{name}-1"
        )
        for t, (kind, name, more) in enumerate(events)
    ]


@pytest.mark.parametrize("is_react", [True, False])
def test_beeai_events_are_folded_into_calls(is_react):
    tokens = {f"llm.output_messages.{i}.message.content": t for i, t in enumerate(["Thr", "ee."])}
    called, returned = {"tool.name": "ask", "tool.parameters": "{}"}, {"output.value": "3"}
    events = [
        ("LLM", "backend.chat.start", {"input.value": "Count."}),
        ("LLM", "backend.chat.success", {"output.value": json.dumps([ASK])}),
        ("AGENT", "agent.react.update", called | {"tool.parameters": "null"}),
        ("AGENT", "agent.react.update", called),
        ("TOOL", "tool.ask.start", {}),
        ("TOOL", "tool.ask.success", returned),
        ("AGENT", "agent.react.update", called | returned),
        ("LLM", "backend.chat.success", tokens),
        ("AGENT", "agent.react.update", {"output.value": "Three."}),
    ]
    log = run(beeai(*(event for event in events if is_react or "react" not in event[1])))
    expected = [*ASK_OUTLINE, "assistant agent: Three."]
    assert outline(log) == [line.replace("assistant", "Bee") for line in expected]
