"""Flags where a run was cut off: a step or token limit, a crash, or a call with no reply.

Such a run has no answer to judge, and the remedy is a higher limit or a sturdier harness. Not
flagged: a closing call such as `submit` or a hand-off, which needs no reply; a log that records no
replies at all; a limit that is only announced, or that the run carried on from.
"""

from collections.abc import Iterator

from stepfinder.checks.effects import name_words
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.quotes import ending, line_at, opening
from stepfinder.checks.run_reading import Reading, is_closing
from stepfinder.trajectory import StepKind

_EDGE = 400
_NEEDS_NO_REPLY = word_set("handoff human escalate exit end stop user ask submit")
_CRASH = Pattern(
    r"(?m)^\W{0,3}(?:[\w.]{0,80}(?:Error|Exception)(?::|$)|KeyboardInterrupt|API Error|Killed$"
    r"|(?i:fatal|unhandled|uncaught|segmentation fault|request interrupted))"
)
_HALTS = Pattern(
    r"(?i)\b(?:exceeded|exhausted|aborted|killed|interrupted|timed out|limit reached|crashed"
    r"|unexpectedly|out of memory)"
)
# Where the sentence before ends in a full stop, a long one that just stops has been cut.
_NO_FULL_STOP = Pattern(
    r"[a-z]\.\s+(?:\d\d?\. )?(?!Let me|Please|Feel|If |Thank)[A-Z](?:[^\s.:!?]+ ){8,40}[a-z]{3,}\Z"
)
_MID_SENTENCE = Pattern(
    r"(?:[a-z],| (?:the|an?|and|of|to|with|for|that|which|because|is|de|la|el|que)|[，、]"
    r"|\[[^\]\n]{0,40}(?:cut off|truncated|token limit|max_tokens)[^\]\n]{0,40}\])\Z"
)


def find(reading: Reading) -> Iterator[Finding]:
    if len(reading.steps) > 1 and (found := _stopped(reading) or _left_hanging(reading)):
        yield found


def _stopped(reading: Reading) -> Finding | None:
    last = len(reading.steps) - 1
    for t in (last - 1, last):
        step = reading.steps[t]
        if t == 0 or step.calls or (t < last and reading.steps[last].calls):
            continue
        text = step.content.strip()
        # A long message or reply that mentions a limit is about something else.
        if len(text) <= _EDGE and not step.answers:
            parts = [text]
        else:
            parts = [opening(text), ending(text)] if not step.answers or t == last else []
        for part in parts:
            limit = reading.wording.cut_off.search(part)
            lead = part[: limit.start()].rpartition(":")[2][-25:] if limit else ""
            if limit and not reading.wording.unsure.search(lead):
                quote = Evidence(t, line_at(part, *limit.span()))
                return reading.finding("unfinished", None, "The run was stopped at a limit.", quote)
    step = reading.steps[last]
    if step.kind is StepKind.TOOL_RESULT or step.calls:
        return None
    tail = step.content[-_EDGE:]
    if step.kind is StepKind.SYSTEM and len(step.content) < _EDGE and _HALTS.search(tail):
        quote = Evidence(last, opening(tail))
        return reading.finding("unfinished", None, "The run was stopped from outside.", quote)
    crash = _CRASH.search(tail if "Traceback (most" in step.content else step.content.strip()[:60])
    if crash and ("```" not in tail or step.error):
        quote = Evidence(last, line_at(crash.string, crash.start() + crash[0].startswith("\n")))
        return reading.finding("unfinished", None, "The run ends in a crash.", quote)
    if step.error:
        message = "The log marks its last step as failed or cut off."
        return reading.finding("unfinished", None, message, Evidence(last, opening(step.content)))
    return None


def _is_in_code_block(text: str) -> bool:
    """Whether it ends in a block that is never closed, with a bracket still open."""
    code = text.rpartition("```")[2]
    is_open = sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))
    return is_open and text.count("```") % 2 == 1


def _left_hanging(reading: Reading) -> Finding | None:
    last = len(reading.steps) - 1
    step = reading.steps[last]
    if step.calls and any(one.reply_step for one in reading.exchanges):
        one = reading.exchanges[-1]
        is_hand_off = one.tool.startswith("transfer_to") or one.command.strip() == "submit"
        if (
            is_closing(one.tool)
            or is_hand_off
            or _NEEDS_NO_REPLY.intersection(name_words(one.tool))
        ):
            return None
        message = f"The run ends on a call with no reply, to {one.tool}."
        return reading.finding("unfinished", one.tool, message, reading.call_evidence(one))
    tail = step.content.rstrip()[-_EDGE:]
    if step.kind is StepKind.AGENT and _is_in_code_block(step.content):
        quote = Evidence(last, ending(step.content))
        return reading.finding("unfinished", None, "The last message stops inside its code.", quote)
    if step.kind is StepKind.AGENT and (_MID_SENTENCE.search(tail) or _NO_FULL_STOP.search(tail)):
        quote = Evidence(last, ending(step.content))
        return reading.finding("unfinished", None, "The last message stops mid-sentence.", quote)
    return None
