"""Steps from a log of model calls, where every call's input repeats the history so far."""

import re
from dataclasses import replace

from stepfinder.formats.transcript import Message, OpenCall, Result, Transcript
from stepfinder.trajectory import StepKind

# Frameworks that predate tool messages hand a result back as a user's message.
_OBSERVATION = re.compile(r"(?:Call id: \S{1,80}\s++)?(Observation|Error):")
# How much a framework may add around a result that it quotes.
_WRAPPING = 100
# smolagents lists a turn's calls as text, and wraps what its code printed.
_LISTED_CALL = re.compile(r"\{'id': '([^']{1,80})', 'type': 'function'")
_CODE_REPORT = re.compile(
    r"Observation:\s++Execution logs:|Last output from code snippet:(?:\nNone)?"
)
_EXCEPTION_NAME = re.compile(r"^[\w.]{1,200}+: ")


def _reports_error(text: str) -> bool:
    observed = _OBSERVATION.match(text)
    return observed is not None and observed[1] == "Error"


def _is_observation(message: Message) -> bool:
    return bool(message.results or _OBSERVATION.match(message.text))


class CallHistory:
    """Adds to a transcript only what a call's input has that is new.

    That is all of the first input. After it, it is the tool results that nothing else recorded,
    and the user's turns that follow the model's last. A later prompt with no history in it was
    assembled from earlier steps, and is left out.
    """

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._prompted: set[str] = set()
        self._answered: set[str] = set()
        self._histories: set[int] = set()
        self._replies: set[str] = set()
        self._fresh_results: list[str] = []
        self._fresh_error = ""
        self._recorded_calls: set[str] = set()
        self._recorded_results: set[str] = set()
        self._recorded_tools: set[str] = set()

    def add_input(self, messages: list[Message], agent: str, *, is_whole: bool = True) -> None:
        """`is_whole` is False for an input that was cut, whose last messages are not the newest."""
        if prompts := [m.text for m in messages if m.kind is StepKind.SYSTEM and m.text]:
            self._transcript.instruct(agent, "\n\n".join(dict.fromkeys(prompts)))
        turns = [m for m in messages if m.kind is not StepKind.SYSTEM and not m.is_empty]
        if not turns:
            return
        replied = [i for i, m in enumerate(turns) if m.kind is StepKind.AGENT]
        newest = replied[-1] + 1 if replied and is_whole else len(turns)
        last_reply = turns[replied[-1]].text if replied else ""
        listed = _LISTED_CALL.findall(last_reply) if "Calling tools:" in last_reply else []
        history = 0
        for index, message in enumerate(turns):
            history = hash((history, message.content, *(r.text for r in message.results)))
            is_new = index >= newest and history not in self._histories
            self._histories.add(history)
            if self._prompted:
                is_recorded = listed and self._recorded_calls.issuperset(listed)
                if is_new and is_recorded and _is_observation(message):
                    continue
                self._add_later_results(message, agent, is_new, next(iter(listed), ""))
                if is_new:
                    self._add_later_text(message, agent, next(iter(listed), ""))
            else:
                self._add_opening_turn(message, agent)
        account, last = self._transcript.account, turns[-1]
        # An agent's first prompt is its task inside the framework's template.
        if agent in self._prompted and not replied and self._transcript.lacks(last.text):
            account.unread_part("a later prompt with words that no step has", last.place, None)
        elif self._prompted:
            account.known("model inputs, which repeat the steps before them")
        self._prompted.add(agent)
        self._fresh_results.clear()
        self._fresh_error = ""

    def add_output(self, message: Message) -> None:
        self._replies.add(message.text.strip())
        self._answered.update(result.call_id for result in message.results)
        self._transcript.add(message)

    def add_result(self, result: Result, at: Message, caller: OpenCall | None = None) -> None:
        """A result from the tool's own record, which the next input will repeat."""
        self._answered.add(caller.call.id if caller else result.call_id)
        self._fresh_results.append(result.text.strip())
        self._recorded_results.add(result.text.strip())
        if caller:
            self._recorded_calls.add(caller.call.id)
            self._recorded_tools.add(caller.call.tool)
        if result.error:
            self._fresh_error = _EXCEPTION_NAME.sub("", result.text).strip()
        self._transcript.add_result(result, at, caller)

    def add_error(self, message: Message) -> None:
        """An exception, which the next input may repeat with advice to try again."""
        self._fresh_error = _EXCEPTION_NAME.sub("", message.text).strip()
        self._transcript.add(message)

    def _add_opening_turn(self, message: Message, agent: str) -> None:
        if message.kind is StepKind.AGENT:
            message = replace(message, name=message.name or agent)
        self.add_output(message)

    def _add_later_results(self, message: Message, agent: str, is_new: bool, listed: str) -> None:
        for result in message.results:
            is_known = bool(result.call_id) and result.call_id in self._answered
            is_unrecorded = is_new and not is_known and not self._quotes_result(result.text)
            if is_unrecorded or (
                self._transcript.is_open(result.call_id) and (is_new or not is_known)
            ):
                self._answered.add(result.call_id)
                error = (
                    True if result.error is None and _reports_error(result.text) else result.error
                )
                result = replace(result, call_id=result.call_id or listed, error=error)
                caller = self._transcript.claim(result.call_id, result.tool, agent=agent)
                # With no call left to answer, it is a recorded result, perhaps in other words.
                if caller or not (
                    result.tool in self._recorded_tools
                    or result.text.strip() in self._recorded_results
                ):
                    self._transcript.add_result(result, replace(message, name=agent), caller)

    def _add_later_text(self, message: Message, agent: str, listed: str) -> None:
        text = message.text.strip()
        if not text or text in self._replies or self._quotes_result(text):
            return
        if _OBSERVATION.match(text):
            result = Result(
                message.text, listed, error=_reports_error(text) or None, executor=agent
            )
            self._transcript.add_result(result, message)
        else:
            self._transcript.add(replace(message, results=[]))

    def _quotes_result(self, text: str) -> bool:
        if self._fresh_error and _reports_error(text) and self._fresh_error in text:
            return True
        if _CODE_REPORT.match(text):
            rest = _CODE_REPORT.sub("", text)
            for result in self._fresh_results[-16:]:
                rest = rest.replace(result, "")
            return bool(self._fresh_results) and not rest.strip()
        return any(
            result in text and len(text) <= len(result) + _WRAPPING
            for result in self._fresh_results[-16:]
            if result or not text
        )
