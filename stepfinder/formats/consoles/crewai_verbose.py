"""What a CrewAI crew prints with `verbose=True`, in each of its three styles."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from stepfinder.errors import LogError
from stepfinder.formats.consoles.headers import sections
from stepfinder.formats.delegation import with_parents
from stepfinder.formats.limits import check_steps
from stepfinder.formats.log_file import attempt
from stepfinder.formats.transcript import Call, Message, Result, Transcript
from stepfinder.formats.values import as_text, as_time, decoded, snake
from stepfinder.trajectory import StepKind, Trajectory

_LOGGER_LINE = re.compile(
    r"^[ \t]{0,4}(?:\[(?P<time>[0-9: -]{19})\])?\[(?:DEBUG|INFO)\]: ?(?:== )?(?:Working Agent: "
    r"(?P<agent>[^\n]*+)|(?P<task>Starting Task:)|\[(?P<author>[^\]]{1,200})\] Task output:)",
    re.MULTILINE,
)
_HEADING = re.compile(r"^[ \t]{0,4}# Agent: (?P<agent>[^\n]*+)(?=\s{1,9}## )", re.MULTILINE)
_HEADING_FIELD = re.compile(
    r"^[ \t]{0,4}## (Task|Thought|Using tool|Tool Input|Tool Output|Final Answer):", re.MULTILINE
)
_PANEL = re.compile(r"[╭┌]─++ (?P<title>[^─\n]{1,80}) ─++[╮┐]")
_PANEL_FIELD = re.compile(
    r"^(Agent|Task|Thought|Using Tool|Tool|Args|Output|Error|Message|Final Answer):", re.MULTILINE
)
_PANEL_TITLES = re.compile(r"Agent (?:Started|Final Answer|Tool Execution) ─")
# These fields run to the end of their block, and may quote anything, labels included.
_LAST_FIELDS = ("task", "tool_output", "final_answer", "output", "error", "args")
_CHAIN_MARK = re.compile(r"> (Entering new CrewAgentExecutor chain\.\.\.|Finished chain\.)")
_REACT_ACTION = re.compile(r"^ ?Action: ([^\n]*+)\s++Action Input:[ \n]{0,4}", re.MULTILINE)
_COWORKER = re.compile(r"""co-?_?worker["']: *+["']([^"'\n]{1,200})""", re.IGNORECASE)
_OUTPUT_BREAK = re.compile(r"\n( {0,8}) \n\1\n")
_DELEGATION = re.compile(r"co-?_?worker", re.IGNORECASE)
_TOOL_ERRORS = (
    "I encountered an error", "Error executing tool", "Action '", "Error: the Action",
    "I tried reusing the same input",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class _Block:
    """What was printed in one piece, by field."""

    fields: dict[str, str]
    place: str
    time: datetime | None = None


def detect(head: str) -> bool:
    return any(style.search(head) for style in (_PANEL_TITLES, _HEADING, _LOGGER_LINE))


def read(text: str) -> Iterator[Trajectory | LogError]:
    if _PANEL_TITLES.search(text):
        blocks = _panels(text)
    else:
        blocks = _headings(text) if _HEADING.search(text) else _logger_lines(text)
    crew = _Crew()
    for block in blocks:
        if "kickoff" in block.fields and crew.messages:
            yield attempt("", crew.trajectory)
            crew = _Crew()
        crew.add(block)
    if crew.messages:
        yield attempt("", crew.trajectory)


def _fields(text: str, label: re.Pattern[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for section in sections(text, label):
        name = snake(section.header[1])
        if name in _LAST_FIELDS:
            return found | {name: text[section.header.end() :].strip()}
        found.setdefault(name, section.body.strip())
    return found


def _headings(text: str) -> Iterator[_Block]:
    for section in sections(text, _HEADING):
        # Releases of early 2025 print a status tree after each block.
        body = section.body.partition("\n🚀 Crew:")[0].partition("\n🤖 Agent:")[0]
        found = _fields(body, _HEADING_FIELD)
        yield _Block({"agent": section.header["agent"].strip()} | found, section.place)


def _panels(text: str) -> Iterator[_Block]:
    for section in sections(text, _PANEL):
        title, body = section.header["title"], _inside_panel(section.body)
        found = _fields(body, _PANEL_FIELD)
        if "Agent " in title:
            yield _Block(found, section.place)
        elif title.endswith(("Tool Input", "Tool Output")):
            yield _Block({snake(title): body}, section.place)
        elif "Tool Execution Started" in title:
            call = {"using_tool": found.get("tool", ""), "tool_input": found.get("args", "")}
            yield _Block(call, section.place)
        elif "Tool Execution Completed" in title and "output" in found:
            yield _Block({"tool_output": found["output"]}, section.place)
        elif "Tool Error" in title or "Tool Failure" in title:
            yield _Block({"tool_error": found.get("error") or body}, section.place)
        elif "LLM Error" in title:
            yield _Block({"error": found.get("error") or body}, section.place)
        elif "Crew Execution Started" in title:
            yield _Block({"kickoff": ""}, section.place)


def _inside_panel(text: str) -> str:
    lines = []
    for line in map(str.strip, text.split("\n")):
        if line.startswith(("╰", "└")):
            break
        if line.startswith("│"):
            lines.append(line.strip("│").removeprefix("  ").rstrip())
    return "\n".join(lines).strip()


def _logger_lines(text: str) -> Iterator[_Block]:
    """The style of 2024, where a tool's output has no label and follows a line of one space."""
    for section in sections(text, _LOGGER_LINE):
        header, time = section.header, as_time(section.header["time"])
        found: Iterable[dict[str, str]]
        if header["task"]:
            found = _task_and_work(section.body)
        elif header["author"]:
            found = [{"agent": header["author"].strip(), "final_answer": section.body.strip()}]
        else:
            found = [{"agent": header["agent"].strip()}]
        yield from (_Block(fields, section.place, time) for fields in found)


def _task_and_work(body: str) -> Iterator[dict[str, str]]:
    body, *chains = _CHAIN_MARK.split(body)
    task, *outputs = _OUTPUT_BREAK.split(body)[::2]
    yield {"task": task.strip()}
    yield from ({"unlabelled_output": output.strip()} for output in outputs)
    yield from _chains(zip(chains[::2], chains[1::2], strict=True))


def _chains(parts: Iterable[tuple[str, str]]) -> Iterator[dict[str, str]]:
    """A coworker's chain is printed inside the call that delegates to it."""
    agents: list[str] = []
    coworker = ""
    for mark, text in parts:
        is_resumed = mark.startswith("Finished")
        if is_resumed:
            del agents[-1:]
        elif coworker or not agents:
            agents.append(coworker)
        coworker = ""
        if not agents:
            continue
        work, answer = _work_and_answer(text)
        thought = ""
        for found in _react_steps(work, is_resumed=is_resumed):
            if "using_tool" in found:
                coworker = _coworker(found["using_tool"], found["tool_input"])
            if found.keys() == {"thought"}:
                thought = found["thought"]
            else:
                yield found | {"agent": agents[-1]}
        # The outermost answer follows as the task's output.
        if answer and agents[1:]:
            yield {"agent": agents[-1], "thought": thought, "final_answer": answer}


def _work_and_answer(text: str) -> tuple[str, str]:
    """A tool's error may quote the words too, but then more work follows."""
    work, label, answer = text.rpartition("Final Answer:")
    return (work, answer.strip()) if label and not _REACT_ACTION.search(answer) else (text, "")


def _coworker(tool: str, arguments: str) -> str:
    if not _DELEGATION.search(tool):
        return ""
    named = _COWORKER.search(arguments)
    return named[1] if named else "coworker"


def _react_steps(work: str, *, is_resumed: bool) -> Iterator[dict[str, str]]:
    actions = list(sections(work, _REACT_ACTION))
    thought = work[: actions[0].header.start()] if actions else work
    if is_resumed:
        output, thought = _output_and_thought(thought)
        yield {"tool_output": output}
    for action in actions:
        arguments, rest = _leading_arguments(action.body)
        output, next_thought = _output_and_thought(rest)
        tool = action.header[1].strip()
        call = {"thought": thought.strip(), "using_tool": tool, "tool_input": arguments}
        yield call | ({"tool_output": output} if output else {})
        thought = next_thought
    yield {"thought": thought.strip()}


def _leading_arguments(text: str) -> tuple[str, str]:
    """JSON, which may take several lines, or else one line."""
    end = len(text.partition("\n")[0])
    if text.startswith(("{", '"')):
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder(strict=False).raw_decode(text)[1]
    return text[:end].strip(), text[end:]


def _output_and_thought(text: str) -> tuple[str, str]:
    output, *rest = re.split(r"\n(?= ?Thought:)", text, maxsplit=1)
    return output.strip(), "".join(rest)


class _Crew:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._working: list[str] = []
        """The agents with a task in hand, the coworker after the agent that delegated."""
        self._open_calls: dict[str, Message] = {}
        self._last_index: dict[str, int] = {}

    def add(self, block: _Block) -> None:
        found = block.fields
        agent = found.get("agent", "").partition("\n")[0] or (self._working or ["assistant"])[-1]
        if agent in self._working[-8:]:
            while self._working[-1] != agent:
                self._working.pop()
        else:
            self._working.append(agent)
        blank = Message(name=agent, time=block.time, place=block.place)
        if "task" in found:
            self._append(replace(blank, kind=StepKind.USER, text=found["task"]))
        self._add_tool_use(found, blank)
        if "error" in found:
            self._append(replace(blank, text=found["error"], error=True))
        if "final_answer" in found:
            text = "\n".join(filter(None, [found.get("thought"), found["final_answer"]]))
            self._append(replace(blank, text=text))
            self._working.pop()

    def _add_tool_use(self, found: dict[str, str], blank: Message) -> None:
        if tool := found.get("using_tool"):
            call = replace(blank, text=found.get("thought", ""), calls=[Call(tool)])
            self._open_calls[blank.name] = call
            self._append(call, before_coworker=bool(_DELEGATION.search(tool)))
        open_call = self._open_calls.get(blank.name)
        if open_call and "tool_input" in found:
            unquoted = decoded(found["tool_input"])
            open_call.calls[0].arguments = as_text(unquoted)
        # Recent releases print one result in two panels, of which the first closes the call.
        output = found.get("tool_error", found.get("tool_output")) if open_call else None
        output = found.get("unlabelled_output", output)
        if output is not None:
            self._open_calls.pop(blank.name, None)
            error = "tool_error" in found or output.startswith(_TOOL_ERRORS) or None
            self._append(replace(blank, results=[Result(output, error=error, executor=blank.name)]))

    def _append(self, message: Message, *, before_coworker: bool = False) -> None:
        """A delegation is printed when it returns, after the steps that it caused."""
        check_steps(len(self.messages) + 1)
        index = len(self.messages)
        if before_coworker:
            index = self._last_index.get(message.name, index - 1) + 1
        self.messages.insert(index, message)
        self._last_index[message.name] = len(self.messages) - 1

    def trajectory(self) -> Trajectory:
        transcript = Transcript()
        for message in self.messages:
            transcript.add(message)
        return with_parents(transcript.finish())
