"""Each log tells one story: a command fails, and then the run is cut off."""

import copy
import json
import random

import pytest

from stepfinder.errors import LogError
from tests.formats.agents.test_harnesses import OPENHANDS_SDK, OPENHANDS_V0, SWE_AGENT
from tests.formats.helpers import assistant, each, lines, outline, refusal, run, runs, user

MAKE = {"command": "make"}


def text(words):
    return {"type": "text", "text": words}


def rollout(sort, **payload):
    return {"type": sort, "payload": payload}


def copilot(sort, **data):
    return {"type": sort, "data": data}


def kimi(sort, **event):
    return {"type": "context.append_loop_event", "event": {"type": sort, **event}}


COMMAND = {"id": "c", "type": "command_execution", "command": "make"}
GEMINI_CALL = {
    "id": "c",
    "name": "sh",
    "args": MAKE,
    "status": "success",
    "result": [{"functionResponse": {"response": {"output": "no rule\nExit Code: 2"}}}],
}
OPENCODE_CALL = {
    "type": "tool",
    "tool": "sh",
    "callID": "c",
    "state": {"status": "completed", "input": MAKE, "output": "no rule", "metadata": {"exit": 2}},
}
OPENCODE_ERROR = {"name": "APIError", "data": {"message": "quota"}}
TERMINAL = {
    "commandLine": {"original": "make"},
    "terminalCommandOutput": {"text": "no rule"},
    "terminalCommandState": {"exitCode": 2},
}
SHOWN = {
    "kind": "toolInvocationSerialized",
    "toolId": "sh",
    "toolCallId": "c",
    "isComplete": True,
    "toolSpecificData": TERMINAL,
}
ROUNDS = {
    "toolCallRounds": [
        {
            "response": "On it.",
            "toolCalls": [{"id": "c__vscode-1", "name": "sh", "arguments": json.dumps(MAKE)}],
        }
    ],
    "toolCallResults": {
        "c__vscode-1": {"content": [{"value": {"node": {"children": [{"text": "no rule"}]}}}]}
    },
}
QUOTA = {"errorDetails": {"message": "quota"}}

LOGS = {
    "codex": [
        rollout("session_meta", id="s", base_instructions={"text": "Be good."}),
        rollout(
            "response_item", type="message", **user("<environment_context></environment_context>")
        ),
        rollout("response_item", type="message", **user("Build.")),
        rollout("event_msg", type="user_message", message="Build."),
        rollout("response_item", type="message", **assistant("On it.")),
        rollout(
            "response_item",
            type="function_call",
            name="sh",
            call_id="c",
            arguments=json.dumps(MAKE),
        ),
        rollout("event_msg", type="exec_command_end", call_id="c", exit_code=2),
        rollout("response_item", type="function_call_output", call_id="c", output="no rule"),
        rollout("event_msg", type="error", message="quota"),
    ],
    "codex-exec": [
        {"type": "thread.started", "thread_id": "s"},
        {"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": "On it."}},
        {"type": "item.started", "item": COMMAND},
        {
            "type": "item.completed",
            "item": COMMAND | {"aggregated_output": "no rule", "exit_code": 2},
        },
        {"type": "error", "message": "quota"},
        {"type": "turn.failed", "error": {"message": "quota"}},
    ],
    "gemini-cli": [
        {"sessionId": "s", "projectHash": "0"},
        {"id": "1", "type": "user", "content": [{"text": "Build."}]},
        {"id": "x", "type": "gemini", "content": "Taken back."},
        {"$rewindTo": "x"},
        {"id": "2", "type": "gemini", "content": "On it."},
        {"id": "2", "type": "gemini", "content": "On it.", "toolCalls": [GEMINI_CALL]},
        {"id": "3", "type": "error", "content": "quota"},
    ],
    "gemini-cli stream": [
        {"type": "init", "session_id": "s", "model": "m"},
        {"type": "message", **user("Build.")},
        *({"type": "message", **assistant(piece), "delta": True} for piece in ("On", " ", "it.")),
        {"type": "tool_use", "tool_name": "sh", "tool_id": "c", "parameters": MAKE},
        {"type": "tool_result", "tool_id": "c", "status": "error", "error": {"message": "no rule"}},
        {"type": "result", "status": "error", "error": {"message": "quota"}},
    ],
    "cursor stream": [
        {
            "type": "user",
            "message": user([text("<rules>Tabs</rules><user_query>Build.</user_query>")]),
        },
        {"type": "assistant", "message": assistant([text("On it.")])},
        {
            "type": "tool_call",
            "subtype": "started",
            "call_id": "c",
            "tool_call": {"shellToolCall": {"args": MAKE}},
        },
        {
            "type": "tool_call",
            "subtype": "completed",
            "call_id": "c",
            "tool_call": {"shellToolCall": {"result": {"failure": {"stderr": "no rule"}}}},
        },
        {"type": "result", "is_error": True, "result": "quota"},
    ],
    "copilot-cli": [
        copilot("session.start", sessionId="s"),
        copilot("hook.start", hookType="userPromptSubmitted", input={"prompt": "Build."}),
        copilot("user.message", content="Build."),
        copilot(
            "assistant.message",
            content="On it.",
            toolRequests=[{"toolCallId": "c", "name": "sh", "arguments": MAKE}],
        ),
        copilot("tool.execution_start", toolCallId="c", toolName="sh", arguments=MAKE),
        copilot(
            "tool.execution_complete",
            toolCallId="c",
            success=True,
            result={"content": "no rule\n<exited with exit code 2>"},
        ),
        copilot("session.error", message="quota"),
    ],
    "copilot-chat": [
        {
            "responderUsername": "Copilot",
            "requests": [
                {
                    "message": {"text": "Build."},
                    "response": [SHOWN],
                    "result": QUOTA | {"metadata": ROUNDS},
                }
            ],
        }
    ],
    "copilot-chat journal": [
        {"kind": 0, "v": {"creationDate": 1, "requests": []}},
        {
            "kind": 2,
            "k": ["requests"],
            "v": [{"message": {"text": "Build."}, "response": [{"value": "On"}]}],
        },
        {
            "kind": 2,
            "k": ["requests", 0, "response"],
            "i": 0,
            "v": [{"value": "On "}, {"value": "it."}, SHOWN],
        },
        {"kind": 1, "k": ["requests", 0, "result"], "v": QUOTA},
    ],
    "opencode": [
        {
            "messages": [
                {
                    "info": {"role": "user"},
                    "parts": [text("A file.") | {"synthetic": True}, text("Build.")],
                },
                {
                    "info": {"role": "assistant", "error": OPENCODE_ERROR},
                    "parts": [{"type": "step-start"}, text("On it."), OPENCODE_CALL],
                },
            ]
        }
    ],
    "opencode stream": [
        {"type": "text", "sessionID": "s", "part": text("On it.")},
        {"type": "tool_use", "sessionID": "s", "part": OPENCODE_CALL},
        {"type": "error", "sessionID": "s", "error": OPENCODE_ERROR},
    ],
    "amp": [
        {
            "v": 1,
            "id": "T-1",
            "messages": [
                user([text("Build.")]),
                assistant(
                    [text("On it."), {"type": "tool_use", "id": "c", "name": "sh", "input": MAKE}]
                ),
                user(
                    [
                        {
                            "type": "tool_result",
                            "toolUseID": "c",
                            "run": {
                                "status": "done",
                                "result": {"output": "no rule", "exitCode": 2},
                            },
                        }
                    ]
                ),
                assistant([], state={"type": "error", "error": {"message": "quota"}}),
            ],
        }
    ],
    "kimi": [
        {"type": "turn.prompt", "input": [text("Build.")]},
        {"type": "context.append_message", "message": user([text("Build.")])},
        kimi("content.part", part={"type": "think", "think": "On it."}),
        kimi("tool.call", toolCallId="c", name="sh", args=MAKE),
        kimi("tool.result", toolCallId="c", result={"output": "no rule", "isError": True}),
        {"type": "turn.ended", "reason": "failed", "error": {"message": "quota"}},
    ],
    "windsurf": [
        {"type": "user_input", "user_input": {"user_response": "Build."}},
        {"type": "planner_response", "planner_response": {"response": "On it."}},
        {"type": "run_command", "run_command": MAKE | {"output": "no rule", "exit_code": 2}},
        {"type": "error_message", "error_message": {"error": "quota"}},
    ],
    "letta-code": [
        {"kind": "user", "text": "Build.", "captured_at": ""},
        {"kind": "reasoning", "text": "On it."},
        {
            "kind": "tool_call",
            "name": "sh",
            "argsText": json.dumps(MAKE),
            "resultText": "no rule",
            "resultOk": False,
        },
        {"kind": "error", "text": "quota"},
    ],
}
WITHOUT_THE_PROMPT = ("codex-exec", "opencode stream")
STREAMS = [name for name, records in LOGS.items() if len(records) > 1]


@pytest.mark.parametrize("name", LOGS)
def test_the_story_is_read_in_full(name):
    log = run(lines(*LOGS[name]))
    assert (log.format, log.warnings) == (name.split()[0], ())
    asked = [] if name in WITHOUT_THE_PROMPT else ["Build."]
    assert [step.content for step in log.steps if step.kind == "user"] == asked
    assert log.question == "".join(asked)
    said = [step.content.partition("\n")[0] for step in log.steps if step.is_decision]
    assert (said[0], said.count("On it.")) == ("On it.", 1)
    assert [call.arguments for step in log.steps for call in step.calls] == [MAKE]
    result, ending = log.steps[-2:]
    assert (result.content[:7], result.error) == ("no rule", True)
    assert log.answered_call(len(log) - 2).arguments == MAKE
    assert (ending.kind, ending.error, "quota" in ending.content) == ("system", True, True)
    assert not log.succeeded


@pytest.mark.parametrize("name", STREAMS)
def test_what_is_not_understood_is_reported(name):
    strange = [{"type": "new", "id": n, "words": "said by someone"} for n in range(9)]
    assert len(run(lines(*LOGS[name], strange[0])).warnings) == 1
    assert "too much of the run" in refusal(lines(*LOGS[name], *strange))
    cut = run(lines(*LOGS[name]) + '{"type": "cut o')
    assert cut.steps == run(lines(*LOGS[name])).steps
    assert "damaged" in cut.warnings[0]


@pytest.mark.parametrize(
    "name",
    ["codex", "codex-exec", "gemini-cli", "gemini-cli stream", "copilot-cli", "opencode stream"],
)
def test_sessions_in_one_file_are_apart(name):
    one = lines(*LOGS[name])
    assert [log.trace_id for log in runs(one + one.replace('"s"', '"t"'))] == ["s", "t"]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize("records", [*LOGS.values(), OPENHANDS_SDK, OPENHANDS_V0, [SWE_AGENT]])
def test_a_value_of_another_type_breaks_no_reader(records):
    chance = random.Random(0)
    for _ in range(40):
        changed = copy.deepcopy(records)
        holder, key = chance.choice(list(slots(changed)))
        holder[key] = chance.choice([None, 3, "x", [], [None], {}, {"a": []}])
        for item in each(lines(*changed)):
            assert not isinstance(item, LogError) or "fault in the reader" not in str(item), changed


def test_a_cursor_transcript_says_that_it_has_no_results():
    call = {"type": "tool_use", "name": "sh", "input": MAKE}
    log = run(
        lines(
            {"role": "user", "message": {"content": [text("<user_query>\nBuild.\n</user_query>")]}},
            {"role": "assistant", "message": {"content": [call]}},
            {"type": "turn_ended", "status": "error", "error": "quota"},
        )
    )
    assert outline(log) == [
        "user user: Build.",
        'assistant tool_call: sh {"command": "make"}',
        "system system!: quota",
    ]
    assert "does not save" in log.warnings[0]


def test_continue_has_each_result_once():
    state = {"toolCallId": "c", "status": "errored", "output": [{"content": "no rule"}]}
    call = {"id": "c", "function": {"name": "sh", "arguments": "{}"}}
    history = [
        {"message": assistant("", toolCalls=[call]), "toolCallStates": [state]},
        {"message": {"role": "tool", "toolCallId": "c", "content": "no rule"}},
    ]
    log = run({"sessionId": "s", "title": "t", "history": history})
    assert outline(log) == ["assistant tool_call: sh {}", "assistant tool_result!: no rule"]


def test_a_copilot_sub_agent_knows_its_parent():
    log = run(
        lines(
            copilot("assistant.message", toolRequests=[{"toolCallId": "t", "name": "task"}]),
            copilot("subagent.started", toolCallId="t", agentName="scout") | {"agentId": "a"},
            copilot("assistant.message", content="Three.") | {"agentId": "a"},
            copilot(
                "tool.execution_complete", toolCallId="t", success=True, result={"content": "3"}
            ),
        )
    )
    assert [(s.agent, s.parent) for s in log.steps] == [
        ("assistant", None),
        ("scout", 0),
        ("assistant", None),
    ]


def claude(uuid, parent, message, **more):
    return {"type": message["role"], "uuid": uuid, "parentUuid": parent, "message": message, **more}


@pytest.mark.parametrize("mark", [{"isSidechain": True}, {"parent_tool_use_id": "t"}])
def test_a_claude_code_sub_agent_knows_its_parent(mark):
    task = {"type": "tool_use", "id": "t", "name": "Task", "input": {"prompt": "Look."}}
    log = run(
        lines(
            claude("1", None, user("Count.")),
            claude("2", "1", assistant("I will ask.", id="m")),
            claude("3", "2", assistant([task], id="m")),
            claude("4", None, user("Look."), **mark),
            claude("5", "4", assistant("Three."), **mark),
            claude("6", "3", user([{"type": "tool_result", "tool_use_id": "t", "content": "3"}])),
        )
    )
    assert [step.parent for step in log.steps] == [None, None, 1, None]


@pytest.mark.parametrize(("subtype", "succeeded"), [("success", None), ("error_max_turns", False)])
def test_claude_codes_status_can_only_show_failure(subtype, succeeded):
    ending = {"type": "result", "subtype": subtype, "is_error": False}
    log = run(lines(claude("1", None, assistant("On it.")), ending))
    assert (log.succeeded, bool(log.steps[-1].error)) == (succeeded, succeeded is False)


def test_a_codex_run_failed_if_its_last_turn_did():
    failed = rollout("event_msg", type="task_complete", error={"message": "quota"})
    resumed = rollout("event_msg", type="task_complete")
    assert run(lines(*LOGS["codex"], failed)).succeeded is False
    assert run(lines(*LOGS["codex"], failed, resumed)).succeeded is None
