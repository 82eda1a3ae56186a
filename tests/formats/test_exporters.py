"""The shapes in which particular tracers and releases write a run."""

import csv
import io
import json

import pytest

from tests.formats.helpers import assistant, lines, outline, run, runs, user
from tests.formats.test_spans import span

KIND = "openinference.span.kind"
TIDE_CALL = json.dumps([{"toolCallId": "c", "toolName": "tide", "input": "{}"}])
TIDE = ["user user: Tide?", "assistant tool_call: tide {}", "assistant tool_result: High."]
ASKED = user("Count.") | {"event.name": "gen_ai.user.message"}
CHOICE = {"index": 0, "message": assistant("Three."), "event.name": "gen_ai.choice"}


def observation(key, parent, sort, name, given, returned, second=0, **more):
    return {
        "id": key,
        "traceId": "t",
        "parentObservationId": parent,
        "type": sort,
        "name": name,
        "startTime": f"2025-01-01T00:00:0{second}Z",
        "input": given,
        "output": returned,
        **more,
    }


def llm(asked, reply):
    attributes = {KIND: "LLM", "llm.output_messages.0.message.content": reply}
    for index, (role, text) in enumerate(asked):
        attributes[f"llm.input_messages.{index}.message.role"] = role
        attributes[f"llm.input_messages.{index}.message.content"] = text
    return attributes


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def test_a_prompt_joined_into_one_text_is_split_by_role():
    log = run([observation("a", None, "GENERATION", "chat", "system: Be kind.\nuser: Wave.", "Hi")])
    assert outline(log) == ["user user: Wave.", "assistant agent: Hi"]
    assert log.roles == {"assistant": "Be kind."}


def test_vercel_calls_in_langfuse():
    spans = [
        observation("a", None, "GENERATION", "step", json.dumps([user("Tide?")]), TIDE_CALL),
        observation("b", None, "TOOL", "tide", "{}", "High.", second=1),
    ]
    assert outline(run(spans)) == TIDE


def test_vercel_spans():
    model = {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps([user("Tide?")]),
        "ai.response.toolCalls": TIDE_CALL,
    }
    tool = {"ai.operationId": "ai.toolCall", "ai.toolCall.id": "c", "ai.toolCall.result": "High."}
    spans = [
        span("a", None, 0, 9, {"ai.operationId": "ai.generateText"}),
        span("b", "a", 1, 2, model),
        span("c", "a", 3, 4, tool),
    ]
    assert outline(run(spans)) == TIDE


def test_pydantic_ai_events_in_an_attribute_and_in_langfuse():
    named = {"agent_name": "qa"}
    model = {"gen_ai.operation.name": "chat", "events": json.dumps([ASKED, CHOICE])}
    otel = [span("a", None, 0, 9, named), span("b", "a", 1, 2, model)]
    langfuse = [
        observation("a", None, "SPAN", "qa run", None, None, metadata={"attributes": named}),
        observation("b", "a", "GENERATION", "chat", json.dumps([ASKED]), json.dumps(CHOICE)),
    ]
    for spans in (otel, langfuse):
        assert outline(run(spans)) == ["user user: Count.", "qa agent: Three."]


def test_crewai_spans_take_the_agent_from_its_prompt():
    spans = []
    for start, role in ((0, "Scout"), (5, "Poet")):
        prompt = [("system", f"You are {role}. Keen.\nYour personal goal is: x"), ("user", "Go.")]
        spans += [
            span(role, None, start, start + 4, {KIND: "AGENT"}, "Task._execute_core"),
            span(f"m{start}", role, start + 1, start + 2, llm(prompt, "Done.")),
        ]
    assert [step.agent for step in run(spans).steps] == ["user", "Scout", "Poet"]


@pytest.mark.parametrize(
    ("status", "failure"),
    [
        (
            {"status_code": "Error", "status_message": "AgentError: no x"},
            "agent!: AgentError: no x",
        ),
        ({}, "tool_result!: Error:\nno x\nTry again."),
    ],
)
def test_a_smolagents_error_is_one_flagged_step(status, failure):
    asked = [("user", "Count.")]
    again = [*asked, ("assistant", "x"), ("tool-response", "Error:\nno x\nTry again.")]
    answer = {KIND: "TOOL", "input.value": '{"args": [3], "sanitize": false, "kwargs": {}}'}
    spans = [
        span("a", None, 0, 20, {KIND: "AGENT"}, "Coder.run"),
        span("s", "a", 1, 4, {KIND: "CHAIN"}, "Step 1", **status),
        span("m1", "s", 2, 3, llm(asked, "x")),
        span("m2", "a", 5, 6, llm(again, "answer(3)")),
        span("t", "a", 7, 8, answer, "answer"),
    ]
    assert outline(run(spans))[1:] == [
        "Coder agent: x",
        f"Coder {failure}",
        "Coder agent: answer(3)",
        "Coder tool_call: answer [3]",
    ]


def test_claude_agent_spans_have_no_model_calls():
    arguments = '{"subagent_type": "scout"}'
    root = {
        KIND: "AGENT",
        "input.value": "Count.",
        "output.value": "Three.",
        "llm.output_messages.0.message.content.0": "I will ask.",
        "llm.output_messages.1.message.tool_calls.0.tool_call.id": "c",
    }
    ask = {KIND: "TOOL", "tool.id": "c", "input.value": arguments, "output.value": "3 seen"}
    spans = [
        span("root", None, 0, 20, root, "ClaudeAgentSDK.query"),
        span("ask", "root", 1, 5, ask, "Agent"),
        span("sub", "ask", 2, 20, {KIND: "AGENT", "agent.name": "Agent"}, "ClaudeAgentSDK.Agent"),
        span("look", "sub", 3, 4, {KIND: "TOOL", "output.value": "a b c"}, "ls"),
        span("note", "root", 6, 7, {KIND: "TOOL", "output.value": "ok"}, "note"),
    ]
    assert outline(run(spans)) == [
        "user user: Count.",
        f"assistant tool_call: I will ask.\nAgent {arguments}",
        "scout tool_call: ls",
        "scout tool_result: a b c",
        "assistant tool_result: 3 seen",
        "assistant tool_call: note",
        "assistant tool_result: ok",
        "assistant agent: Three.",
    ]


def test_an_empty_handoff_span_is_no_call():
    spans = [
        span("m", None, 0, 1, llm([("user", "Go.")], "Over to you.")),
        span("h", None, 2, 3, {KIND: "TOOL"}, "handoff to scout"),
    ]
    assert outline(run(spans)) == ["user user: Go.", "assistant agent: Over to you."]


def test_a_crashed_run_without_children_keeps_its_task_and_error():
    root = {"id": "1", "run_type": "chain", "inputs": {"messages": [user("Go.")]}, "error": "Loop"}
    assert outline(run([root])) == ["user user: Go.", "assistant agent!: Loop"]


@pytest.mark.parametrize("write", [lines, table])
def test_a_phoenix_data_frame(write):
    row = {
        "name": "chat",
        "span_kind": "LLM",
        "start_time": "2025-01-01 00:00:00+00:00",
        "context.span_id": "a",
        "attributes.gen_ai.input.messages": None,
        "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Hi"}],
        "attributes.llm.output_messages": [{"message.content": "Hello"}],
    }
    assert outline(run(write(row))) == ["user user: Hi", "assistant agent: Hello"]


def test_langfuse_observations_as_csv_are_spans():
    text = table(
        observation("a", None, "AGENT", "lead", "Hi", "Hello"),
        observation("b", "a", "GENERATION", "chat", "Hi", "Hello"),
    )
    assert outline(run(text)) == ["user user: Hi", "lead agent: Hello"]


def test_messages_that_carry_a_span_id_are_not_spans():
    log = run([{"span_id": "1", "name": "turn", "agent": "Planner", "message": "Go."}])
    assert outline(log) == ["Planner agent: Go."]


def test_chat_messages_as_csv_keep_their_calls():
    calls = json.dumps(assistant("", ("c", "count", "{}"))["tool_calls"])
    text = table(
        {
            "role": "assistant",
            "name": "bot",
            "content": "",
            "tool_calls": calls,
            "tool_call_id": "",
        },
        {"role": "tool", "name": "count", "content": "3", "tool_call_id": "c"},
    )
    assert outline(run(text)) == ["bot tool_call: count {}", "bot tool_result: 3"]


def test_agentchat_types_as_csv():
    text = "source,type,content\na,ToolCallRequestEvent,f()\na,ToolCallExecutionEvent,3\n"
    assert outline(run(text)) == ["a tool_call: f()", "a tool_result: 3"]


def test_atif_with_a_bare_version_and_a_sub_agent_cited_by_session():
    result = {"content": "3", "subagent_trajectory_ref": [{"session_id": "k"}]}
    step = {
        "step_id": 1,
        "source": "agent",
        "message": "Ask.",
        "observation": {"results": [result]},
    }
    sub = {
        "session_id": "k",
        "agent": {"name": "scout"},
        "steps": [{"source": "agent", "message": "Seen."}],
    }
    record = {"schema_version": "1.4", "agent": {"name": "lead"}, "steps": [step]}
    assert outline(run(record | {"subagent_trajectories": [sub]})) == [
        "lead agent: Ask.",
        "scout agent: Seen.",
        "lead tool_result: 3",
    ]


def test_claude_code_terminal_commands_are_not_the_task():
    found = [{"type": "text", "text": "Found"}, {"type": "tool_reference", "tool_name": "grep"}]
    log = run(
        lines(
            {"type": "user", "message": user("<command-name>/clear</command-name>")},
            {"type": "user", "message": user("Fix it.")},
            {
                "type": "user",
                "isSidechain": True,
                "attributionAgent": "Explore",
                "message": user([{"type": "tool_result", "content": found}]),
            },
            {"type": "assistant", "message": assistant("Fixed.")},
        )
    )
    assert log.question == "Fix it."
    assert [step.kind for step in log.steps] == ["system", "user", "tool_result", "agent"]
    assert log.steps[-2].content == "Found\ngrep"


def test_an_ag2_result_without_names():
    history = [assistant("Go."), user("code"), assistant("exitcode: 1 (failed)"), user("Sorry.")]
    assert outline(run({"chat_history": history, "summary": "Sorry."})) == [
        "user user: Go.",
        "assistant agent: code",
        "user tool_result!: exitcode: 1 (failed)",
        "assistant agent: Sorry.",
    ]


def test_thought_action_and_observation_in_one_record():
    records = [
        {"agent": "A", "thought": "Look.", "action": "ls", "input": "-a", "observation": "x"},
        {"agent": "A", "thought": "Wait.", "observation": "y"},
        {"agent": "A", "thought": "Stop.", "content": "Stop.\nexit"},
    ]
    assert outline(run(records)) == [
        "A tool_call: Look.\nls -a",
        "A tool_result: x",
        "A agent: Wait.\ny",
        "A agent: Stop.\nexit",
    ]


def test_magentic_one_console_copied_without_its_first_rule():
    text = (
        "[2025-01-01T10:00:00.1], UserProxy:\n\nCount.\n\n"
        f"{'-' * 75} \n[2025-01-01T10:00:01.1], Orchestrator (thought):\n\nPlan.\n"
    )
    assert outline(run(text)) == ["UserProxy user: Count.", "Orchestrator (thought) agent: Plan."]


def test_agentchat_console_in_a_notebook():
    text = (
        "---------- user ----------\nCount.\n"
        "---------- a ----------\n[FunctionExecutionResult(content='Error: no', call_id='1')]\n"
        "TaskResult(messages=[TextMessage(source='user', content='Count.')], stop_reason=None)\n"
    )
    expected = ["user user: Count.", "a tool_result!: Error: no"]
    assert [outline(log) for log in runs(text * 2)] == [expected] * 2


@pytest.mark.parametrize(("file", "steps"), [("autogen_core/agent.py", 2), ("script.py", 1)])
def test_only_a_crash_of_agentchat_itself_is_a_step(file, steps):
    crash = f'Traceback (most recent call last):\n  File "{file}", line 1\nKeyError: 1\n'
    log = run(f"---------- a ----------\nDone.\n{crash}")
    assert len(log) == steps
    assert bool(log.steps[-1].error) is (steps == 2)


def test_ag2_console_copied_from_windows_without_rules():
    text = (
        "←[33mboss←[0m (to bot):\n\nGo.\n\n"
        "←[33mbot←[0m (to boss):\n\ncode\n\n>>>>>>>> EXECUTING CODE BLOCK 0\n"
    )
    assert outline(run(text)) == ["boss user: Go.", "bot agent: code"]


def test_a_crewai_coworker_chain_inside_its_delegation():
    opens, closes = "\n\n> Entering new CrewAgentExecutor chain...\n", "\n\n> Finished chain.\n"
    refusal = "I tried reusing the same input. Write Final Answer: when done."
    text = (
        f"[DEBUG]: Working Agent: Boss\n[INFO]: Starting Task: Count.{opens}"
        f'Action: Ask question to co-worker\nAction Input: {{"coworker": "Scout"}}{opens}'
        f'Action: read\nAction Input: {{\n "page": 1\n}} \n\n{refusal}\n\n'
        "Thought: Again.\nAction: read\nAction Input: 2\n\na b c\n\n"
        f"Final Answer: 3 seen{closes} \n\n3 seen\n\nFinal Answer: Three.{closes}"
        "[DEBUG]: [Boss] Task output: Three.\n"
    )
    assert outline(run(text)) == [
        "Boss user: Count.",
        'Boss tool_call: Ask question to co-worker {"coworker": "Scout"}',
        'Scout tool_call: read {"page": 1}',
        f"Scout tool_result!: {refusal}",
        "Scout tool_call: Thought: Again.\nread 2",
        "Scout tool_result: a b c",
        "Scout agent: 3 seen",
        "Boss tool_result: 3 seen",
        "Boss agent: Three.",
    ]
