"""Flags a step that goes on as if a failed call had worked.

What follows rests on a backup that doesn't exist, or on a search that never ran. The step says
that the work is done, draws a conclusion from the failed call, or takes an action that depends on
it. Not flagged: an error that is retried, worked around, asked about or owned up to.
"""

from collections.abc import Iterator

from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.failed_replies import Trouble
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.run_reading import Reading
from stepfinder.checks.wording import sentences, wording_for

_STEPS_WATCHED = 6
_FIGURE = Pattern(r"\d(?:[.,]?\d)++")
_WEIGHTY = {"delete", "deploy", "push", "merge", "publish", "send", "pay", "transfer", "restart"}
# Such an error is itself an answer, and going on from it is sound.
_TELLS_A_FACT = Pattern(
    r"(?i)not.?found|no such|not exist|already|\b404\b|no (?:existe|encontrad)"
    r"|ya existe|不存在|未找到"
)


def find(reading: Reading) -> Iterator[Finding]:
    named = set()
    for failed in reading.failed:
        if failed.stands(*Trouble) and (going_on := _going_on(reading, failed)):
            if going_on.step not in named:
                message = f"Goes on as if {failed.doing} had worked, though it failed."
                error = reading.reply_evidence(failed)
                yield reading.finding("ignored_error", failed.tool, message, going_on, error)
            named.add(going_on.step)


def _going_on(reading: Reading, failed: Exchange) -> Evidence | None:
    assert failed.reply_step is not None
    later = reading.exchanges_after(failed.reply_step, 2 * _STEPS_WATCHED)
    for t in reading.decisions_after(failed.reply_step, _STEPS_WATCHED):
        prose = reading.prose(t)
        calls = [one for one in later if one.step == t]
        if reading.wording.owns_up(prose) or any(
            one.signature == failed.signature for one in calls
        ):
            return None
        since = [one for one in later if one.step < t]
        if claim := _claim(reading, failed, prose, since):
            acts_on_it = any(one.changes for one in later if one.step >= t)
            # With no deed to follow, it is a false claim of success.
            is_only_a_claim = (failed.changes or _is_news(failed)) and not (acts_on_it or calls)
            return None if is_only_a_claim else reading.evidence(t, claim)
        for one in calls:
            if _depends_on(one, failed, since) and not _owned_up_later(reading, t):
                return reading.call_evidence(one)
        if not calls and prose and (conclusion := _conclusion(reading, failed, prose, since)):
            return None if _owned_up_later(reading, t) else reading.evidence(t, conclusion)
        if not calls and ("?" in prose or "？" in prose):
            return None
    return None


def _is_news(failed: Exchange) -> bool:
    return bool(failed.check) or failed.stands(Trouble.BAD_NEWS)


def _claim(reading: Reading, failed: Exchange, prose: str, since: list[Exchange]) -> str | None:
    """A sentence which says that the failed call did its work, or found nothing amiss."""
    wording = reading.wording
    is_an_answer = failed.command or _TELLS_A_FACT.search(failed.reply[:400])
    if failed.check or (is_an_answer and not failed.changes):
        return None
    cue = wording.done if failed.changes or _is_news(failed) else wording.nothing_found
    for sentence in wording.claims(prose, cue):
        if not since or wording.actions_in(sentence) & failed.actions - {"change", "create"}:
            return sentence
    return None


def _depends_on(one: Exchange, failed: Exchange, since: list[Exchange]) -> bool:
    """Whether the call is a change that should have waited for the failed one."""
    if not one.changes or one.doing == failed.doing or any(other.changes for other in since):
        return False
    if _TELLS_A_FACT.search(failed.reply[:400]) and (failed.command or not failed.changes):
        return False
    if one.actions & failed.actions or one.actions & {"cancel", "refund"}:
        return False  # Another way to the same end, or the undoing of it.
    if "human" in one.tool or "escalat" in one.tool or _passes_on_the_error(one):
        return False
    works_on_files = any("path" in key or "file" in key for key, _ in one.values)
    is_a_verdict = _is_news(failed) and not failed.changes
    if failed.command or one.command or works_on_files or is_a_verdict:
        # Most changes that follow a failed command are attempts to mend it.
        is_step_of_the_job = failed.changes or _is_news(failed)
        tidies_up = one.doing == "rm" and "save" not in failed.actions
        return is_step_of_the_job and bool(one.actions & _WEIGHTY) and not tidies_up
    return True


def _passes_on_the_error(one: Exchange) -> bool:
    texts = (value[:500] for _, value in one.values if isinstance(value, str) and " " in value)
    return any(map(wording_for("English").owns_up, texts))


def _conclusion(
    reading: Reading, failed: Exchange, prose: str, since: list[Exchange]
) -> str | None:
    """A figure stated as fact, right after the look-up that should have given it failed."""
    if since or failed.changes or _is_news(failed) or not reading.knows_language:
        return None
    if _TELLS_A_FACT.search(failed.reply[:400]) or failed.command:
        return None
    if any(word in failed.tool.lower() for word in ("calc", "search")):
        return None  # An agent can do a sum itself, and a search is not for one figure.
    # A figure that no step holds can only stand in for the missing reply.
    given = " ".join(step.content[:5000] for step in reading.steps[: failed.step + 1][-40:])
    for sentence in sentences(prose):
        figures = (found.replace(",", "") for found in _FIGURE.findall(sentence))
        is_new = any(one.removesuffix(".00") not in given.replace(",", "") for one in figures)
        if is_new and not reading.wording.unsure.search(sentence):
            return sentence
    return None


def _owned_up_later(reading: Reading, step: int) -> bool:
    steps = [*reading.decisions_after(step, _STEPS_WATCHED), reading.decisions[-1]]
    if not reading.knows_language:
        return False
    return any(reading.wording.owns_up(reading.prose(t)) for t in steps)
