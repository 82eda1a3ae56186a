"""A run as the first release saw it, faults and all, so that its models keep their scores.

It knew no links, guessed tools from the text, and saw a system prompt only as a step. Never
change this file: new models give these signals no weight, and use their successors.
"""

import re
from functools import cached_property

from stepfinder.features.signals.run import Run
from stepfinder.features.signals.text import WORD_WINDOW, head_and_tail, name_words, values_of
from stepfinder.trajectory import StepKind

SUCCESSORS = {
    "changes_state": "calls_to_change",
    "first_change": "first_call_to_change",
    "unsupported_values": "ungiven_values",
    "values_taken_up": "own_values_taken_up",
    "answer_value_source": "own_answer_value",
    "answer_value_fetched": "fetches_answer_value",
    "leads_to_failure": "call_fails",
    "leads_to_first_failure": "first_call_to_fail",
    "leads_to_lasting_failure": "call_fails_for_good",
}
"""Each retired signal is its successor's measure, taken on a `FirstReleaseRun`."""

_CALL = re.compile(r"^([\w.-]{1,80})(?: \{|\()", re.MULTILINE)
_CHANGING_VERB = re.compile(
    "add|append|apply|buy|cancel|create|delete|edit|insert|install|modify|move|overwrite|remove|"
    "rename|replace|reset|save|send|submit|update|upload|write"
)
_OPENING_VERB = re.compile(
    "book|change|charge|commit|deploy|drop|exchange|merge|patch|pay|post|purchase|push|put|refund|"
    "return|set|transfer"
)


class FirstReleaseRun(Run):
    def __init__(self, run: Run) -> None:
        vars(self).update(vars(run), given_values=frozenset(values_of(run.question)))
        for corrected in ("new_values", "callers", "changes"):
            vars(self).pop(corrected, None)

    @cached_property
    def callers(self) -> dict[int, int]:
        return self.latest_acts

    @cached_property
    def changes(self) -> dict[int, str]:
        return {
            t: tool
            for t, step in enumerate(self.steps)
            if step.kind is StepKind.TOOL_CALL
            for tool in reversed(_tools_called(head_and_tail(step.content, WORD_WINDOW)))
            if any(map(_OPENING_VERB.fullmatch, name_words(tool)[:1]))
            or any(map(_CHANGING_VERB.fullmatch, name_words(tool)))
        }


def _tools_called(text: str) -> list[str]:
    return _CALL.findall(text) or text[:80].split()[:1]
