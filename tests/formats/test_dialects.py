"""Libraries' own spellings of one run: a question, a call that fails, and an answer."""

import pytest

from tests.formats.helpers import assistant, lines, outline, refusal, run, runs, user
from tests.formats.test_spans import chat, span

ASKED, ANSWERED = user("Count."), assistant("Three.")
FAILED_CALL = [
    "user user: Count.",
    "assistant tool_call: ask {}",
    "assistant tool_result!: No.",
    "assistant agent: Three.",
]
VERCEL = {"toolCallId": "c", "toolName": "ask", "input": {}}
HAYSTACK = {"tool_name": "ask", "arguments": {}, "id": "c"}
SPELLINGS = {
    "vercel ui": [
        {"role": "user", "parts": [{"type": "text", "text": "Count."}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "dynamic-tool", "state": "output-error", "errorText": "No."} | VERCEL,
                {"type": "step-start"},
                {"type": "text", "text": "Three."},
            ],
        },
    ],
    "vercel model": [
        ASKED,
        assistant([{"type": "tool-call"} | VERCEL]),
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "output": {"type": "error-text", "value": "No."}} | VERCEL
            ],
        },
        ANSWERED,
    ],
    "bedrock": {
        "messages": [
            user([{"text": "Count."}, {"cachePoint": {"type": "default"}}]),
            assistant([{"toolUse": {"toolUseId": "c", "name": "ask", "input": {}}}]),
            user([{"toolResult": {"toolUseId": "c", "content": "No.", "status": "error"}}]),
        ],
        "output": {"message": assistant([{"text": "Three."}])},
    },
    "haystack": [
        ASKED,
        assistant([{"tool_call": HAYSTACK}]),
        {
            "role": "tool",
            "content": [{"tool_call_result": {"result": "No.", "error": True, "origin": HAYSTACK}}],
        },
        ANSWERED,
    ],
    "agent framework": [
        ASKED,
        {
            "role": {"value": "assistant"},
            "contents": [{"type": "function_call", "call_id": "c", "name": "ask", "arguments": {}}],
        },
        {
            "role": {"value": "tool"},
            "contents": [{"type": "function_result", "call_id": "c", "exception": "No."}],
        },
        ANSWERED,
    ],
    "claude agent sdk": (
        "[UserMessage(content='Count.', parent_tool_use_id=None), AssistantMessage(content=["
        "ToolUseBlock(id='c', name='ask', input={})]), UserMessage(content=[ToolResultBlock("
        "tool_use_id='c', content='No.', is_error=True)]), AssistantMessage(content=[TextBlock("
        "text='Three.')]), ResultMessage(subtype='success', is_error=False, result='Three.')]"
    ),
    "result inside its call": [
        ASKED,
        assistant(None, tool_calls=[{"name": "ask", "args": {}, "result": "No.", "error": True}]),
        ANSWERED,
    ],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_failed_call_is_linked_and_flagged(name):
    log = run(SPELLINGS[name])
    assert (outline(log), log.warnings) == (FAILED_CALL, ())
    assert log.answered_call(2).name == "ask"


def test_sharegpt_has_its_calls_as_text():
    said = {"human": "Count.", "function_call": '{"name": "ask"}', "observation": "3"}
    log = run({"conversations": [{"from": who, "value": text} for who, text in said.items()]})
    assert log.answered_call(2).name == "ask"


def test_gemini_runs_code_inside_its_reply():
    ran = {"outcome": "OUTCOME_FAILED", "output": "ZeroDivisionError"}
    parts = [{"executableCode": {"code": "1/0"}}, {"codeExecutionResult": ran}]
    log = run([ASKED, {"role": "model", "parts": parts}])
    assert (log.answered_call(2).arguments, log.steps[2].error) == ({"code": "1/0"}, True)


def test_messages_listed_newest_first_are_turned_round():
    log = run({"data": [ANSWERED | {"created_at": 1700000009}, ASKED | {"created_at": 1700000001}]})
    assert [step.content for step in log.steps] == ["Count.", "Three."]
    assert "newest first" in log.warnings[0]


@pytest.mark.parametrize(("other", "outcomes"), [(0, [True, False]), (4, [None, None])])
def test_a_score_of_1_is_no_success_on_a_longer_scale(other, outcomes):
    logs = runs(lines(*({"messages": [ASKED, ANSWERED], "score": each} for each in (1, other))))
    assert [log.succeeded for log in logs] == outcomes


def test_an_error_beside_the_messages_is_named():
    log = run({"messages": [ASKED, ANSWERED], "error": "The recursion limit was reached"})
    assert "`error`" in log.warnings[0]


def test_an_agno_result_is_a_run_and_not_one_message():
    result = {"run_id": "r", "agent_name": "clerk", "content": "Three.", "content_type": "str"}
    logs = runs(lines(*[result | {"messages": [ASKED, ANSWERED]}] * 2))
    assert [len(log) for log in logs] == [2, 2]


def test_the_chunks_of_a_stream_are_not_taken_for_runs():
    chunk = {"id": "a", "object": "chat.completion.chunk", "choices": [{"delta": {"content": "x"}}]}
    assert "streamed pieces" in refusal(lines(chunk, chunk))


def test_an_id_that_never_repeats_does_not_split_the_run():
    assert len(run(lines(ASKED | {"run_id": "1"}, ANSWERED | {"run_id": "2"}))) == 2


def test_a_later_prompt_with_new_words_and_no_history_is_reported():
    prompts = ["Count the bolts.", "Now weigh the nuts."]
    calls = [chat([user(text)], ANSWERED) for text in prompts]
    log = run([span(f"m{n}", None, n, n + 1, call) for n, call in enumerate(calls)])
    assert "a later prompt with words that no step has (" in log.warnings[0]


@pytest.mark.parametrize("role", ["User.", "\uff55\uff53\uff45\uff52"])
def test_a_role_as_people_type_it(role):
    assert run([ASKED | {"role": role}, ANSWERED]).question == "Count."
    assert run(f"agent,text\n{role},Count.\nclerk,Three.\n").question == "Count."
