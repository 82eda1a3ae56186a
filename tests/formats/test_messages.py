import json
from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from stepfinder.errors import LogError
from stepfinder.formats import from_messages
from tests.formats.helpers import assistant, each, lines, outline, refusal, run, runs, tool, user

ARGS = '{"item": "nuts"}'
CHAT = [user("Count."), assistant(None, ("c", "stock", ARGS)), tool("c", "3"), assistant("Three.")]
OUTLINE = [
    "user user: Count.",
    f"assistant tool_call: stock {ARGS}",
    "assistant tool_result: 3",
    "assistant agent: Three.",
]
USE = {"type": "tool_use", "id": "c", "name": "stock", "input": {"item": "nuts"}}
LANGCHAIN = [
    {"type": "human", "content": "Count."},
    {
        "type": "ai",
        "content": [USE],
        "tool_calls": [{"id": "c", "name": "stock", "args": {"item": "nuts"}}],
        "additional_kwargs": {"tool_calls": CHAT[1]["tool_calls"]},
    },
    {"type": "tool", "name": "stock", "tool_call_id": "c", "content": "3", "status": "success"},
    {"type": "ai", "content": "Three."},
]
RESPONSES = [
    {"type": "reasoning", "id": "r", "summary": []},
    {"type": "function_call", "call_id": "c", "name": "stock", "arguments": ARGS},
    {"type": "function_call_output", "call_id": "c", "output": "3"},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Three."}],
    },
]
CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
DIALECTS = {
    "bare list": CHAT,
    "json lines": lines(*CHAT),
    "request and response": {
        "request": {"messages": CHAT[:3]},
        "response": {"choices": [{"message": CHAT[3]}]},
    },
    "wrapped": {"status": "done", "result": {"state": {"messages": CHAT}}},
    "json in a string": {"messages": json.dumps(CHAT)},
    "upper case": {
        "MESSAGES": [
            {k.upper(): v for k, v in (m | {"role": m["role"].title()}).items()} for m in CHAT
        ]
    },
    "printed": repr(CHAT),
    "function_call": [
        CHAT[0],
        assistant(None, function_call={"name": "stock", "arguments": ARGS}),
        {"role": "function", "name": "stock", "content": "3"},
        assistant([{"type": "text", "text": "Three."}], tool_calls=None),
    ],
    "anthropic": [
        user([{"type": "text", "text": "Count."}]),
        assistant([USE]),
        user(
            [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "content": [{"type": "text", "text": "3"}],
                }
            ]
        ),
        CHAT[3],
    ],
    "responses": {"input": "Count.", "output": RESPONSES},
    "model_dump": {"values": {"messages": LANGCHAIN}},
    "state after input": {
        "inputs": {"messages": [["user", "Count."]]},
        "outputs": {"messages": LANGCHAIN},
    },
    "dumpd": [
        [
            {
                "lc": 1,
                "type": "constructor",
                "id": ["langchain", CLASSES[m["type"]]],
                "kwargs": {k: v for k, v in m.items() if k != "type"},
            }
            for m in LANGCHAIN
        ]
    ],
    "printed objects": (
        "[HumanMessage(content='Count.'), AIMessage(content='', tool_calls=[{'name': 'stock', "
        "'args': {'item': 'nuts'}, 'id': 'c'}]), ToolMessage(content='3', tool_call_id='c'), "
        "AIMessage(content='Three.')]"
    ),
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Count."}]},
            {
                "role": "model",
                "parts": [{"functionCall": {"name": "stock", "args": {"item": "nuts"}}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"name": "stock", "response": 3}}]},
            {"role": "model", "parts": [{"text": "Three."}]},
        ]
    },
    "llm context": {
        "type": "AssistantAgentState",
        "llm_context": {
            "messages": [
                {"type": "UserMessage", "source": "user", "content": "Count."},
                {
                    "type": "AssistantMessage",
                    "source": "assistant",
                    "content": [{"id": "c", "name": "stock", "arguments": ARGS}],
                },
                {
                    "type": "FunctionExecutionResultMessage",
                    "content": [{"call_id": "c", "content": "3"}],
                },
                {"type": "AssistantMessage", "source": "assistant", "content": "Three."},
            ]
        },
    },
    "streamed states": lines(
        *(
            {"messages": [m | {"id": f"{i:036}"} for i, m in enumerate(LANGCHAIN[:count])]}
            for count in (1, 2, 3, 4)
        )
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_steps(dialect):
    log = run(DIALECTS[dialect])
    assert outline(log) == OUTLINE
    assert (log.question, log.warnings, log.format) == ("Count.", (), "messages")


def test_openai_chat_has_a_step_for_each_message():
    traj = [
        {"role": "system", "content": "Policy."},
        user("Count."),
        assistant("Looking.", ("a", "stock", "{}"), ("b", "price", "{}")),
        tool("a", ""),
        assistant(None),
    ]
    record = {"task_id": 0, "reward": 0.0, "info": {"messages": [user("secret")]}, "traj": traj}
    failed, solved = runs([record, record | {"reward": 1.0}])
    assert outline(failed) == [
        "system system: Policy.",
        "user user: Count.",
        "assistant tool_call: Looking.\nstock {}\nprice {}",
        "assistant tool_result: ",
        "assistant agent: ",
    ]
    assert (failed.succeeded, solved.succeeded, failed.question_id) == (False, True, "0")
    assert solved.steps[2].place == "[1], traj[2]"


def test_a_result_belongs_to_its_caller():
    log = run(
        [
            assistant("", ("a", "x", ""), name="A"),
            assistant("", ("b", "x", ""), name="B"),
            tool("a", "1"),
            tool("b", "2"),
        ]
    )
    assert [step.agent for step in log.steps] == ["A", "B", "A", "B"]


def test_equal_messages_are_kept():
    assert len(run([assistant("Again.")] * 3)) == 3


MIXED = [
    assistant([USE, USE | {"id": "d"}]),
    user(
        [
            {"type": "tool_result", "tool_use_id": "c", "content": "3"},
            {"type": "tool_result", "tool_use_id": "d", "content": "boom", "is_error": True},
            {"type": "text", "text": "Hurry."},
            {"type": "image", "source": {"data": "AAAA"}},
        ]
    ),
]


def test_results_and_words_in_one_message_are_split():
    assert outline(run({"system": "Be exact.", "messages": MIXED}))[2:] == [
        "assistant tool_result: 3",
        "assistant tool_result!: boom",
        "user user: Hurry.\n[image]",
    ]


def test_an_unreadable_item_is_reported_and_never_moves_a_label():
    assert run([user("a"), 7, assistant("b")]).warnings == (
        "skipped an item that is not a message ([1])",
    )
    assert "messages[1] cannot be read" in refusal(
        {"messages": [user("a"), 7, assistant("b")], "mistake_step": 1}
    )


def test_a_tools_data_is_not_taken_for_content_blocks():
    data = [{"type": "file", "name": "a.txt"}, {"name": "f", "arguments": "x"}]
    assert json.loads(run([tool("c", data), assistant("Done.")]).steps[0].content) == data


def test_ag2_speakers_come_from_names():
    log = run(
        [
            assistant("Write it.", name="Boss"),
            user("print(x)", name="Coder"),
            assistant("exitcode: 1 (execution failed)", name="Boss"),
        ]
    )
    assert outline(log) == [
        "Boss user: Write it.",
        "Coder agent: print(x)",
        "Boss tool_result!: exitcode: 1 (execution failed)",
    ]


def test_a_named_person_stays_the_user():
    log = run([user("Hi.", name="Ana"), assistant("Hello."), user("Bye.", name="Ana")])
    assert [step.kind for step in log.steps] == ["user", "agent", "user"]


def test_langgraph_updates_are_one_run():
    log = run(
        lines(
            *(
                {node: {"messages": [m]}}
                for node, m in zip(["clerk", "tools", "clerk"], LANGCHAIN[1:], strict=True)
            )
        )
    )
    assert outline(log) == [line.replace("assistant", "clerk") for line in OUTLINE[1:]]


def test_events_are_split_by_session_and_keep_their_time():
    def event(session, agent):
        return {"session_id": session, "agent": agent, "message": "Hi.", "timestamp": 1700000000123}

    first, second = runs(lines(event("s", "A"), event("t", "B"), event("s", "C")))
    assert [[s.agent for s in log.steps] for log in (first, second)] == [["A", "C"], ["B"]]
    assert first.steps[0].time == datetime(2023, 11, 14, 22, 13, 20, 123000, tzinfo=UTC)


def test_cut_and_spliced_lines_are_reported_by_line():
    a, b, c, d = map(json.dumps, CHAT)
    log = run(f"{a[9:]}\n{b}{c}\n{a[:15]}{a}\n{d}\n{d[:20]}")
    assert outline(log) == [*OUTLINE[1:3], OUTLINE[0], OUTLINE[3]]
    assert log.warnings == ("skipped a damaged record (line 1; line 3; line 5)",)


@pytest.mark.parametrize("whole", [CHAT, {"messages": CHAT}])
def test_a_cut_document_is_refused_with_its_line(whole):
    text = json.dumps(whole, indent=1)
    cut = text[: text.index("Three")]
    assert f"line {cut.count(chr(10)) + 1}: the JSON text is cut off" in refusal(cut)


def test_a_cut_list_of_runs_keeps_the_whole_ones():
    whole, error = each(json.dumps([{"messages": CHAT}] * 2)[:-30])
    assert outline(whole) == OUTLINE
    assert "cut off" in str(error)


def test_a_log_without_content_says_so():
    assert "content was not recorded" in refusal([user(None), assistant(None)])


def test_a_lone_surrogate_is_replaced():
    log = run([user("cut \ud83d"), assistant("Yes.")])
    assert (log.steps[0].content, log.question) == ("cut \ufffd", "cut \ufffd")
    assert "surrogate" in log.warnings[0]


def line(uuid, parent, message, **more):
    return {
        "type": message["role"],
        "uuid": uuid,
        "parentUuid": parent,
        "sessionId": "s",
        "message": message,
        **more,
    }


TASK = {
    "type": "tool_use",
    "id": "t",
    "name": "Task",
    "input": {"subagent_type": "Scout", "prompt": "Look."},
}
DELEGATED = [
    "user user: Count.",
    f"assistant tool_call: I will ask.\nTask {json.dumps(TASK['input'])}",
    "Scout agent: Three.",
    "assistant tool_result: Three.",
]


@pytest.mark.parametrize("mark", [{"isSidechain": True}, {"parent_tool_use_id": "t"}])
def test_claude_code_joins_a_reply_and_names_the_sub_agent(mark):
    records = [
        {"type": "file-history-snapshot", "snapshot": {}},
        line("1", None, user("Count.")),
        line("2", "1", assistant([{"type": "text", "text": "I will ask."}], id="m")),
        line("3", "2", assistant([TASK], id="m")),
        line("3", "2", assistant([TASK], id="m")),
        line("4", None, user("Look."), **mark),
        line("5", "4", assistant("Three.", id="n"), **mark),
        line("6", "3", user([{"type": "tool_result", "tool_use_id": "t", "content": "Three."}])),
        {"type": "invented-next-year"},
    ]
    log = run(lines(*records))
    assert (outline(log), log.warnings) == (DELEGATED, ())
    assert outline(from_messages(records)) == DELEGATED


def test_claude_code_sessions_are_split_unless_resumed():
    logs = runs(
        lines(
            line("1", None, user("a")),
            line("2", "1", assistant("b"), sessionId="resumed"),
            line("3", None, assistant("c"), sessionId="other"),
        )
    )
    assert [len(log) for log in logs] == [2, 1]


def test_atif_puts_a_sub_agent_before_its_result():
    def atif(name, steps, **more):
        return {"schema_version": "ATIF-v1.7", "agent": {"name": name}, "steps": steps, **more}

    references = [{"trajectory_id": "sub"}, {"trajectory_path": "elsewhere.json"}]
    step = {
        "source": "agent",
        "message": [{"type": "text", "text": "Asking."}],
        "tool_calls": [{"tool_call_id": "c", "function_name": "ask", "arguments": {}}],
        "observation": {
            "results": [
                {"source_call_id": "c", "content": "3", "subagent_trajectory_ref": references}
            ]
        },
    }
    sub = atif("scout", [{"source": "agent", "message": "Three."}], trajectory_id="sub")
    copied = {"source": "user", "message": "Old.", "is_copied_context": True}
    log = run(atif("lead", [copied, step], subagent_trajectories=[sub]))
    assert outline(log) == [
        "lead tool_call: Asking.\nask {}",
        "scout agent: Three.",
        "lead tool_result: 3",
    ]
    assert len(log.warnings) == 2


def test_from_messages_takes_objects():
    class Model:
        def __init__(self, data):
            self.model_dump = lambda: data

    class HumanMessage:
        def __init__(self, content):
            self.content = content

    @dataclass
    class TaskResult:
        messages: list

    item = SimpleNamespace(
        type="tool_call_item", agent=SimpleNamespace(name="clerk"), raw_item=Model(RESPONSES[1])
    )
    assert outline(from_messages(map(Model, LANGCHAIN))) == OUTLINE
    assert outline(from_messages(TaskResult([HumanMessage("Count."), *CHAT[1:]]))) == OUTLINE
    assert outline(from_messages([item])) == [f"clerk tool_call: stock {ARGS}"]
    assert from_messages([("ai", "Hi.")], id="mine").id == "mine"


def test_from_messages_refuses_what_is_not_one_run():
    loop = []
    loop.append(loop)
    for value, words in (
        ([], "no messages"),
        ("run.json", "use `read`"),
        ([CHAT, CHAT], "2 runs"),
        (loop, "nested"),
    ):
        with pytest.raises(LogError, match=words):
            from_messages(value)
