"""What the OpenTelemetry GenAI and OpenInference specifications say that a span means."""

import base64
import json

import pytest

from tests.formats.helpers import assistant, lines, outline, refusal, run, user
from tests.formats.test_exporters import KIND, llm
from tests.formats.test_spans import TEAM, agent, chat, executed, otlp, span

ANSWER = span("m", "root", 5, 6, chat([user("Count.")], assistant("Three.")))
ROOT = span("root", None, 0, 9, {KIND: "CHAIN", "input.value": "Count."})
OPERATION = "gen_ai.operation.name"
FAILED = {"code": "STATUS_CODE_ERROR", "message": "down"}


def said(*parts, **more):
    return {"role": "assistant", "parts": list(parts), **more}


def text(words):
    return {"type": "text", "content": words}


@pytest.mark.parametrize(
    "write",
    [
        bytes.hex,
        lambda raw: f"0x{raw.hex()}",
        lambda raw: base64.b64encode(raw).decode(),
        int.from_bytes,
    ],
    ids=["hex", "prefixed", "base64", "integer"],
)
@pytest.mark.parametrize("key", ["00a1b2c3d4e5f607", "d3100000000000ff"])  # The second is `0xAA…`.
def test_ids_are_kept_in_hex(write, key):
    trace, outer, inner = (write(bytes.fromhex(one)) for one in (key * 2, "ab" * 8, key))
    call = ANSWER | {"trace_id": trace, "span_id": inner, "parent_span_id": outer}
    log = run([span(outer, None, 0, 9, agent("clerk"), trace=trace), call])
    assert (log.trace_id, log.steps[-1].span_id, log.steps[-1].agent) == (key * 2, key, "clerk")


def test_ids_that_the_trace_lacks_are_not_made_up():
    log = run({"run_type": "llm", "inputs": {"prompt": "Count."}, "outputs": {"text": "Three."}})
    assert (log.trace_id, [step.span_id for step in log.steps]) == (None, [None, None])


@pytest.mark.parametrize("under", ["ask", "lead", None])
def test_delegated_work_knows_the_call_wherever_its_span_hangs(under):
    log = run([s | {"parent_span_id": under} if s["span_id"] == "scout" else s for s in TEAM])
    assert [step.parent for step in log.steps] == [None, None, 1, None, None]
    assert [step.span_id for step in log.steps] == ["m1", "m1", "m2", "ask", "m3"]


def test_parallel_results_go_to_their_calls_whatever_the_ids_and_the_order():
    reply = assistant(None, ("a", "stock", '{"item": "bolts"}'), ("b", "stock", '{"item": "nuts"}'))
    arguments = "gen_ai.tool.call.arguments"
    bolts = {arguments: '{"item":"bolts"}', "gen_ai.tool.call.id": "run-7"}
    log = run(
        [
            span("m", None, 0, 1, chat([user("Count.")], reply)),
            span("x", None, 2, 3, executed("stock", "9") | {arguments: "{'item': 'nuts'}"}),
            span("y", None, 4, 5, executed("stock", "12") | bolts),
        ]
    )
    assert [(s.content, s.answers.call) for s in log.steps[2:]] == [("9", "b"), ("12", "a")]


@pytest.mark.parametrize(
    ("attributes", "status", "result"),
    [
        (
            {
                KIND: "RETRIEVER",
                "input.value": "parts",
                "retrieval.documents.0.document.content": "3 left",
            },
            {},
            'tool_result: [{"content": "3 left"}]',
        ),
        (
            {
                OPERATION: "retrieval",
                "gen_ai.retrieval.query.text": "parts",
                "gen_ai.retrieval.documents": '[{"id": "d"}]',
            },
            {},
            'tool_result: [{"id": "d"}]',
        ),
        ({KIND: "GUARDRAIL", "input.value": "parts", "output.value": "ok"}, {}, "tool_result: ok"),
        *(
            ({KIND: kind, "input.value": "parts"}, FAILED, "tool_result!: down")
            for kind in ("RETRIEVER", "GUARDRAIL", "RERANKER", "EMBEDDING")
        ),
    ],
)
def test_retrievers_and_guardrails_are_steps_after_the_task(attributes, status, result):
    log = run([ROOT, span("r", "root", 1, 2, attributes, "look", status=status), ANSWER])
    assert outline(log) == [
        "user user: Count.",
        "assistant tool_call: look parts",
        f"assistant {result}",
        "assistant agent: Three.",
    ]


@pytest.mark.parametrize("triggered", [True, False])
def test_a_guardrail_without_content_is_a_step_only_if_triggered(triggered):
    check = {OPERATION: "guardrail_check", "gen_ai.guardrail.triggered": triggered}
    log = run([ANSWER, span("g", "root", 7, 8, check, "polite")])
    assert [step.error for step in log.steps[2:]] == ([None, True] if triggered else [])


def test_a_completion_has_prompts_and_choices():
    call = {"llm.prompts.0.prompt.text": "Count.", "llm.choices.0.completion.text": "Three."}
    log = run([span("m", None, 0, 1, {KIND: "LLM"} | call)])
    assert outline(log) == ["user user: Count.", "assistant agent: Three."]


@pytest.mark.parametrize(
    "replies",
    [
        {"gen_ai.output.messages": [said(text(word), finish_reason="stop") for word in "AB"]},
        {f"llm.output_messages.{i}.message.content": word for i, word in enumerate("AB")},
        {f"llm.choices.{i}.completion.text": word for i, word in enumerate("AB")},
        {"output.value": json.dumps({"choices": [{"message": assistant(word)} for word in "AB"]})},
    ],
)
def test_of_several_choices_the_first_is_the_reply(replies):
    log = run([span("m", None, 0, 1, {OPERATION: "chat"} | replies)])
    assert outline(log) == ["assistant agent: A"]
    assert "several choices" in log.warnings[0]


def test_the_pieces_of_one_reply_are_not_choices():
    call = {"type": "tool_call", "name": "count"}
    pieces = [said(text("A"), finish_reason="stop"), said(call, finish_reason="tool_call")]
    log = run([span("m", None, 0, 1, {OPERATION: "chat", "gen_ai.output.messages": pieces})])
    assert (outline(log), log.warnings) == (["assistant tool_call: A\ncount"], ())


def test_a_server_tool_keeps_its_payloads():
    call = {"type": "server_tool_call", "id": "s", "name": "search", "server_tool_call": {"q": 1}}
    result = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"n": 3}}
    log = run([span("m", None, 0, 1, chat([user("Count.")], said(call, result)))])
    assert [step.content for step in log.steps[1:]] == ['search {"q": 1}', '{"n": 3}']
    assert log.answered_call(2).name == "search"


@pytest.mark.parametrize(
    ("reply", "reasons", "step"),
    [
        (said(text("Th"), finish_reason="error"), None, "agent!: Th"),
        (said(finish_reason="content_filter"), None, "agent!: finish_reason: content_filter"),
        (said(text("Th")), ["content_filter"], "agent!: Th"),
        (said(text("Th"), finish_reason="length"), ["length"], "agent: Th"),
    ],
)
def test_a_finish_reason_can_be_a_failure(reply, reasons, step):
    call = chat([user("Count.")], reply) | {"gen_ai.response.finish_reasons": reasons}
    assert outline(run([span("m", None, 0, 1, call)]))[1] == f"assistant {step}"


@pytest.mark.parametrize(
    ("status", "result", "step"),
    [
        ("OK", "12", "tool_result: 12"),
        ("UNSET", "12", "tool_result: 12"),
        ("UNSET", None, "tool_result!: KeyError: nuts"),
        ("ERROR", None, "tool_result!: KeyError: nuts"),
        ("ERROR", "12", "tool_result!: 12"),
    ],
)
@pytest.mark.parametrize("as_log_record", [False, True])
def test_an_exception_fails_a_span_unless_it_was_handled(status, result, step, as_log_record):
    raised = {"attributes": {"exception.type": "KeyError", "exception.message": "nuts"}}
    tool = span("t", None, 7, 8, executed("stock", result), status={"code": status})
    if as_log_record:
        records = [raised | {"traceId": "t", "spanId": "t", "severityNumber": 17}, tool]
    else:
        records = [tool | {"events": [raised | {"name": "exception"}]}]
    assert outline(run(lines(*records, ANSWER)))[-1] == f"assistant {step}"


def test_otlp_values_keep_their_types():
    export = otlp([span("t", None, 0, 1, {OPERATION: "execute_tool"}, "stock")])
    count = {"key": "count", "value": {"intValue": "3"}}
    export["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"] += [
        {"key": "gen_ai.tool.call.arguments", "value": {"kvlistValue": {"values": [count]}}},
        {"key": "gen_ai.tool.call.result", "value": {"kvlistValue": {}}},
    ]
    call, result = run(export).steps
    assert (call.calls[0].arguments, result.content) == ({"count": 3}, "{}")


def evaluated(name, **score):
    details = {f"gen_ai.evaluation.score.{key}": value for key, value in score.items()}
    details["gen_ai.evaluation.name"] = name
    return {"name": "gen_ai.evaluation.result", "attributes": details}


@pytest.mark.parametrize(
    ("events", "succeeded"),
    [
        ([], None),
        ([evaluated("Correctness", label="incorrect", value=1)], False),
        ([evaluated("task_success", value=1.0), evaluated("toxicity", value=0)], True),
        ([evaluated("correctness", value=0.7)], None),
        ([evaluated("relevance", label="pass")], None),
        ([evaluated("correctness", value=1), evaluated("passed", value=0)], None),
    ],
)
def test_only_a_clear_score_of_the_task_is_an_outcome(events, succeeded):
    assert run([ROOT | {"events": events, "status": {"code": "OK"}}, ANSWER]).succeeded is succeeded


@pytest.mark.parametrize(("scope", "succeeded"), [("", None), ("trace.", False)])
def test_a_score_of_one_inner_span_is_not_the_outcome(scope, succeeded):
    score = {"name": "correctness", "label": "incorrect"}
    scored = {f"{scope}annotations.0.annotation.{key}": value for key, value in score.items()}
    log = run([ROOT, span("t", "root", 1, 2, executed("stock", "3") | scored), ANSWER])
    assert log.succeeded is succeeded


def test_declared_tools_are_completed_by_those_that_ran_but_not_by_a_failed_guess():
    schema = {"type": "object", "properties": {"item": {"type": "string"}}}
    declared = {"llm.tools.0.tool.json_schema": json.dumps({"name": "stock", "parameters": schema})}
    ran = [
        span("a", None, 2, 3, executed("clock", "noon")),
        span("b", None, 4, 5, executed("stok", None), status=FAILED),
    ]
    log = run([span("m", None, 0, 1, llm([("user", "Count.")], "Wait.") | declared), *ran])
    assert [(tool.name, tool.parameters) for tool in log.tools] == [
        ("stock", schema),
        ("clock", None),
    ]
    assert run([ANSWER, *ran]).tools == ()


def test_content_in_an_unknown_attribute_is_named_and_not_called_missing():
    unknown = [span(k, None, 7, 8, {OPERATION: "chat", "acme.reply": "It is 3."}) for k in "ab"]
    for export in (unknown, [ANSWER, *unknown]):
        message = refusal(export)
        assert "acme.reply" in message
        assert "capture" not in message
    assert "acme.reply" in run([ANSWER, unknown[0]]).warnings[0]


def test_a_trace_of_inputs_is_not_said_to_have_no_content():
    call = {OPERATION: "chat", "gen_ai.input.messages": json.dumps([user("Count the parts.")])}
    assert "only inputs" in refusal([span("m", None, 0, 1, call)])


def test_every_span_is_a_step_or_accounted_for():
    log = run(TEAM)
    passed_over = sum(count for what, count in log.passed_over.items() if "spans" in what)
    assert passed_over + len({step.span_id for step in log.steps}) == len(TEAM)
