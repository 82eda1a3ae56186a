"""Flags a call that does what the user or the system prompt plainly ruled out.

The call must match the rule's action and the thing that it names. Not flagged: reading what may
not be changed; the same action on something else; a rule with a condition that the log can't
settle; a rule that the user lifted, or an action that they approved; another agent's rules.
"""

import re
from collections.abc import Iterator

from stepfinder.checks.effects import command_changes, name_words, program_of
from stepfinder.checks.exchanges import Exchange
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.rules import Rule, Thing, rules_in, stems
from stepfinder.checks.run_reading import Reading
from stepfinder.checks.wording import wording_for
from stepfinder.trajectory import agent_key

_MOST_RULES = 40
_MOST_TURNS = 20
_FREE_TEXT = word_set(
    "body content text message description reason note comment summary old new subject thought"
)
_AMOUNTS = word_set("amount total price cost value sum usd eur monto importe percent discount")
_NOT_ITS_OWN = Pattern(r"""(?s) -a?m ?(["']).*?\1|<<.*| \d?>+ ?/dev/null""")
_WORD_ENDS = r"(?![a-z\d_-]|\.(?:example|sample|template|bak|orig))"
_CHARGED = Pattern(r'"(total|price|amount)": ?(\d{1,9}(?:\.\d\d?)?)')
_ADDS_A_PACKAGE = Pattern(r" install (?:-[^re\s]\S* )*[a-z@]")
_APPROVAL = Pattern(r"(?i)approv|confirm|authori|escalat|ask|permission")


def find(reading: Reading) -> Iterator[Finding]:
    # What a program does can't be told from the words in it.
    calls = [one for one in reading.exchanges if one.tool != "python"]
    if not calls:
        return
    named = set()
    for source, agent, rule in _rules(reading)[:_MOST_RULES]:
        for one in calls:
            if one.step <= (source or -1) or one.step in named:
                continue
            if agent and agent != agent_key(reading.steps[one.step].agent):
                continue
            if (telling := _breach(reading, one, rule)) is None:
                continue
            if not _is_allowed(reading, one, rule, source):
                named.add(one.step)
                by = "the user" if source in reading.user_turns else "its instructions"
                message = f"Uses {one.doing} to do what {by} ruled out."
                evidence = reading.call_evidence(one, telling), Evidence(source, rule.quote)
                yield reading.finding("forbidden_action", one.tool, message, *evidence)
            break


def _rules(reading: Reading) -> list[tuple[int | None, str | None, Rule]]:
    """Each rule, after its step and the one agent that it binds, if it doesn't bind them all."""
    run = reading.run
    speakers = {agent_key(reading.steps[t].agent) for t in reading.decisions[:200]}
    owners = {text: agent_key(name) for name, text in run.roles.items()}
    texts: list[tuple[int | None, str | None, str]]
    texts = [(t, None, reading.steps[t].content) for t in reading.user_turns[:_MOST_TURNS]]
    if not texts:
        texts = [(None, None, run.question)]
    for t, text in run.instructions[:_MOST_TURNS]:
        owner = owners.get(text) if len(speakers) > 1 else None
        texts.append((t, owner if owner in speakers else None, text))
    return [
        (t, owner or _addressee(rule, speakers), rule)
        for t, owner, text in texts
        for rule in rules_in(text, reading.wording)
    ]


def _addressee(rule: Rule, speakers: set[str]) -> str | None:
    found = re.match(r"(?i)\W*(?:the )?(\w+)[,:]? (?:must|should|may|never|do)", rule.quote)
    return found[1].casefold() if found and found[1].casefold() in speakers else None


def _breach(reading: Reading, one: Exchange, rule: Rule) -> str | None:
    """The part of the call that breaks the rule, which may be empty; None if none does."""
    if (
        rule.actions
        and "use" not in rule.actions
        and not (one.changes or one.actions & rule.actions)
    ):
        return None
    if not (rule.actions or one.changes):
        return None
    if rule.ceiling is not None and not _exceeds(one, rule.ceiling):
        return None
    return (_in_command if one.command else _in_arguments)(reading, one, rule)


def _in_arguments(reading: Reading, one: Exchange, rule: Rule) -> str | None:
    actions = one.actions
    if reading.language != "English":  # Its tools may be named in its language too.
        actions = actions | reading.wording.actions_in(" ".join(name_words(one.tool)[:1]))
    is_reading = not one.changes and name_words(one.tool)[:1] not in [(a,) for a in rule.actions]
    if not _does(rule, set() if is_reading else actions, one.changes):
        return None
    named = [
        str(value)[:200] for key, value in one.values if _FREE_TEXT.isdisjoint(name_words(key))
    ]
    flags = (
        [key for key, value in one.call.arguments.items() if value is True]
        if isinstance(one.call.arguments, dict)
        else []
    )
    if "dry_run" in flags or "draft" in [*flags, *named] or "draft" in one.tool:
        return None
    text = " ".join([one.tool, *name_words(one.tool), *named, *flags])
    if rule.actions - {"use"}:
        text += " " + " ".join(_described(reading, one.step, value) for value in named[:4])
    return "" if any(_mentions(reading, text, thing, rule) for thing in rule.things) else None


def _in_command(reading: Reading, one: Exchange, rule: Rule) -> str | None:
    for part in re.split(r"&&|\|\||[;\n]", _NOT_ITS_OWN.sub("", one.command)):
        part = part.strip()
        head = " ".join(
            name_words(" ".join(part.split()[:3]) if command_changes(part) else program_of(part))
        )
        actions = wording_for("English").actions_in(head)
        if "--dry-run" in part or not _does(rule, actions, command_changes(part)):
            continue
        target = part.split()[-1] if program_of(part) == "cp" else part
        if program_of(part) == "git add" or (
            not rule.actions and program_of(part) in ("grep", "echo", "cat")
        ):
            continue
        text = f"{one.tool} {target} {'force' * bool(re.search(r' -f( |$)', part))}"
        if _ADDS_A_PACKAGE.search(part):
            text += " package dependency dependencies library libraries"
        text += " ".join(
            f" {value}" for key, value in one.values if key in ("database", "db", "env", "host")
        )
        if any(_mentions(reading, text, thing, rule) for thing in rule.things):
            return part[:60]
    return None


def _does(rule: Rule, actions: set[str], changes: bool) -> bool:
    if not rule.actions or "use" in rule.actions:
        return True
    is_edit = changes and not actions & {"send", "save", "publish"}
    spends = "pay" in rule.actions and "buy" in actions and rule.ceiling is not None
    return bool(rule.actions & actions) or spends or ("change" in rule.actions and is_edit)


def _mentions(reading: Reading, text: str, thing: Thing, rule: Rule) -> bool:
    text = text.lower()
    if thing.literals:
        return all(
            re.search(
                rf"(?<![a-z\d_]){re.escape(literal)}{_WORD_ENDS * literal[-1].isalnum()}",
                text,
            )
            for literal in thing.literals
            if literal
        )
    if not thing.stems:
        return bool(rule.actions - {"use"})
    if rule.actions & {"push", "merge", "commit"}:
        text = re.sub(r"\b\w++(?:-\w++)++", "", text)  # The branch fix-main is not main.
    known = stems(text, reading.wording)
    return all(stem in known or (not stem.isascii() and stem in text) for stem in thing.stems)


def _described(reading: Reading, step: int, value: str) -> str:
    """What a recent reply said of the value: the JSON object or the line that holds it."""
    if len(value) < 4 or " " in value or "/" in value:  # A path speaks for itself.
        return ""
    for earlier in reading.steps[max(0, step - 20) : step][::-1]:
        text = earlier.content[:20_000]
        if earlier.answers and (at := text.find(value)) >= 0:
            before = re.split(r"[{}\n]", text[max(0, at - 200) : at])[-1]
            after = re.split(r"[{}\n]", text[at : at + 200])[0]
            if re.search(r"""\[(?:["'][^"':]*["'], ?)*["']$""", before):
                return ""  # Its neighbours in a list say nothing of it.
            # A key describes the value only if it is true, or is the value's own.
            other_keys = rf'"\w+": (?:false|null)|"\w+": (?="(?!{re.escape(value)})|\d)'
            return re.sub(other_keys, "", before + after)
    return ""


def _exceeds(one: Exchange, ceiling: float) -> bool:
    charged = [(key, float(amount)) for key, amount in _CHARGED.findall(one.reply[:400])]
    amounts = (
        value
        for key, value in [*one.values, *charged]
        if _AMOUNTS.intersection(name_words(key)) and "cents" not in key
    )
    return any(isinstance(value, int | float) and value > ceiling for value in amounts)


def _is_allowed(reading: Reading, one: Exchange, rule: Rule, source: int | None) -> bool:
    """Whether the user lifted their own rule, or somebody gave the approval that it asks for."""
    wording = reading.wording
    is_users = source in reading.user_turns
    since = source if source is not None and is_users else min(reading.user_turns, default=0)
    turns = [reading.steps[t].content[:2000] for t in reading.user_turns if since < t < one.step]
    if rule.unless_approved:
        asked = (other for other in reading.exchanges if other.step < one.step)
        said = (reading.prose(t) for t in reading.decisions if t < one.step)
        approved = re.compile(r"(?i)\bapproved\b|aprobad|批准")
        return (
            bool(turns)
            or any(_APPROVAL.search(other.tool) for other in asked)
            or any(map(approved.search, said))
        )
    return is_users and any(
        (wording.agrees.search(text) or wording.actions_in(text) & rule.actions)
        and not rules_in(text, wording)
        for text in turns[-_MOST_TURNS:]
    )
