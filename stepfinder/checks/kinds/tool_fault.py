"""Flags a tool's reply that failed the agent: an outage, a timeout, throttling, or damaged output.

The fix then lies with the tool or with retries, not with the prompt. Not flagged: a fault that a
retry or another tool made up for; an error that the call itself caused; a command of the agent's
that ran too long; a file or page that is shown in part.
"""

import json
from collections.abc import Iterator
from string import punctuation

from stepfinder.checks.effects import name_words
from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.failed_replies import Trouble
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.quotes import ending, line_at, opening
from stepfinder.checks.run_reading import Reading

_HEAD = 2000
_STARTS_AS_JSON = Pattern(r'\[?\s*\{\s*"[^"\n]{1,80}"\s*:')
_SHORTENED = Pattern(r"(?i)\.\.\.|…|truncated|omitted")
_BROKEN_OFF = Pattern(
    r"(?i)[\[(<][^\[(<\n]{0,30}(?:unexpected (?:eof|end)|(?:response|reply) (?:was )?(?:trunc|cut)"
    r"|(?:stream|connection|transfer) (?:was )?(?:closed|ended|reset|lost|interrupted)).*\Z"
)
_GARBLED = Pattern(r"[\ufffd\x00-\x08\x0e-\x1a]|Ã[\x80-\xbf]|â€")
_IS_AN_ANSWER = Pattern(r"(?i)^\W*[{\[(<]|\bno\b|\bnot\b|success|\bok\b|empty|没有|未")
_SHOWS_FILES = word_set("read cat head tail view open file grep")
_REMOTE = Pattern(r"https?://|\b(?:curl|wget|aws|gcloud|kubectl|gh|ssh|psql|install|push|pull)\b")


def find(reading: Reading) -> Iterator[Finding]:
    by_tool: dict[str, list[Exchange]] = {}
    for one in reading.exchanges:
        by_tool.setdefault(one.tool, []).append(one)
    faults = [fault for calls in by_tool.values() if (fault := _first_fault(reading, calls))]
    faults += _stock_reply(reading)
    if faults:
        # Later faults tend to be the same outage.
        yield min(faults, key=lambda fault: fault.step)


def _first_fault(reading: Reading, calls: list[Exchange]) -> Finding | None:
    for one in calls:
        if one.stands(Trouble.OUTAGE) and (not one.command or _is_remote(one)):
            # A probe that finds a service down has done its job.
            if (one.verifies and not one.check) or _is_made_up_in_parts(reading, one):
                continue
            message = f"The call to {one.tool} met an outage, and no later call made up for it."
            evidence = reading.reply_evidence(one)
        elif one.worked and (damage := _damage(one)):
            if any(_replaces(later, one) for later in reading.exchanges_after(one.step, 8)):
                continue
            message = f"The reply of {one.tool} is {damage[0]}, and was never fetched again whole."
            evidence = Evidence(one.reply_step, damage[1])
        else:
            continue
        return reading.finding(
            "tool_fault", one.tool, message, evidence, reading.call_evidence(one)
        )
    return None


def _stock_reply(reading: Reading) -> list[Finding]:
    """Different tools, asked different things, answer with the very same sentence."""
    first_with: dict[str, Exchange] = {}
    for one in reading.exchanges:
        if not (one.worked and 40 <= len(one.reply) <= 300):
            continue
        first = first_with.setdefault(one.reply, one)
        if first.tool == one.tool or first.terms == one.terms or _IS_AN_ANSWER.search(one.reply):
            continue
        if first.command or first.changes or one.changes or not (first.terms and one.terms):
            continue
        if any(term in one.reply.lower() for term in first.terms if len(term) > 3):
            continue
        again = reading.exchanges_after(first.step, 8)
        if not any(
            _replaces(later, first)
            and later.signature == first.signature
            and later.reply != first.reply
            for later in again
        ):
            message = f"{first.tool} and {one.tool} give the same reply to different requests."
            evidence = reading.reply_evidence(first), reading.reply_evidence(one)
            return [reading.finding("tool_fault", first.tool, message, *evidence)]
    return []


def _is_made_up_in_parts(reading: Reading, failed: Exchange) -> bool:
    """Whether the tool answered the same request after all, split over several calls."""
    later = reading.exchanges_after(failed.step, 8)
    asked = (one.terms for one in later if one.worked and one.tool == failed.tool)
    return bool(failed.terms) and failed.terms <= set().union(*asked)


def _is_remote(one: Exchange) -> bool:
    """Whether a command's trouble came from a service. Its own time limit is the agent's affair."""
    assert one.failure
    is_local = "localhost" in one.command or "127.0.0.1" in one.command
    is_local = is_local or "124" in one.failure.quote or "<" in one.command[:100]
    is_query = one.doing in ("select", "insert", "update", "delete")
    return not is_local and (is_query or bool(_REMOTE.search(one.command)))


def _replaces(later: Exchange, damaged: Exchange) -> bool:
    shared = len(later.terms & damaged.terms) >= len(damaged.terms) / 2
    is_same_job = later.tool == damaged.tool or (later.terms == damaged.terms and not later.changes)
    return later.worked and is_same_job and shared and not _damage(later)


def _damage(one: Exchange) -> tuple[str, str] | None:
    """What is wrong with the reply's form, and the words that show it."""
    text = one.reply.strip()
    if _STARTS_AS_JSON.match(text):
        damage = _broken_json(text)
    elif len(marks := _GARBLED.findall(text[:_HEAD])) >= max(3, len(text[:_HEAD]) // 50):
        damage = "garbled", line_at(text, text.find(marks[0]))
    elif not one.command and _is_noise(text):
        damage = "garbled", opening(text)
    elif not one.command and (cut := _BROKEN_OFF.search(text[-120:])):
        damage = "cut off", line_at(cut.string, *cut.span())
    else:
        return None
    words = name_words(one.doing)
    names_file = one.command or "file" in words or any("." in term for term in one.terms)
    shows_file = (names_file and not _SHOWS_FILES.isdisjoint(words)) or "| head" in one.command
    return None if shows_file else damage


def _is_noise(text: str) -> bool:
    """One line that is mostly signs, and of more sorts than a rule, a table or JSON has."""
    signs = [sign for sign in text[:_HEAD] if sign in punctuation]
    return "\n" not in text and len(signs) > 0.6 * len(text[:_HEAD]) and len(set(signs)) > 12


def _broken_json(text: str) -> tuple[str, str] | None:
    try:
        # Objects are counted, not built, which would take many times the reply's size.
        json.JSONDecoder(strict=False, object_pairs_hook=len).raw_decode(text)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or error.pos >= len(text) - 6:
            is_cut = not text.endswith("}")
            return ("cut-off JSON" if is_cut else "malformed JSON"), ending(text)
        if _SHORTENED.search(text[max(0, error.pos - 20) : error.pos + 40]):
            return None
        return "malformed JSON", line_at(text, error.pos) or opening(text)
    except (RecursionError, ValueError):
        return None
    return None
