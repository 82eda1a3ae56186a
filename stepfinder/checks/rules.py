"""The plain prohibitions in an instruction, each as an action and the things that it concerns."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.numbers import NUMBER, figure
from stepfinder.checks.quotes import line_at
from stepfinder.checks.wording import Wording, sentences

_LONGEST_INSTRUCTION = 30_000
_LONGEST_SENTENCE = 400
_HINT = Pattern(
    r"(?i)n['’]t|n(?:ot?|ever|unca)\b|void|frain|ithout|only|sin |orbid|rohib|amás|vita|ningún"
    r"|lectura|\bn[e'’]|[不禁勿别读]"
    r"|kein|nichts|niemals|leave|keep|stay|off|frozen|capped|limited|approval|most|up to|budget"
)
_CLAUSE_END = Pattern(
    r"[;:(，；：]\s?|[.!。！]$| [-–—]+ |—|, (?!(?:or |and )?[\w./-]+(?:,| or | and |\.?$))"
    r"| (?:because|since|as|so|but|even|no matter|porque|pero|ya que) "
)
_EITHER = Pattern(r",| (?:or|and|nor|o|ni|y) |[或和、]")
_LITERAL = Pattern(
    r"`([^`]{2,60})`|['\"“]([\w./ -]{2,40})['\"”](?!\w)"
    r"|((?<![\w-])--?[a-zA-Z][\w-]*+|[A-Za-z\d.~*-]*+[_/@][A-Za-z\d_./@*-]*+"
    r"|[A-Za-z\d-]*+\.[A-Za-z]{2,5}\b|[A-Za-z]++-?\d[A-Za-z\d-]*+)"
)
_NOT_AN_ORDER = Pattern(
    r"(?i)\b(?:i|they|it|he|she|that|which|who|is|was|were|have|has|program|file|script|code"
    r"|function|solution|je|il|elle|qui|nous)\s+$|\b(?:can|may|could|puede\w*)\b[^,;]*$"
)
_ENDING = Pattern(r"(?<=...)(?:ing|ed|es|s|e)$")
_WORD = Pattern(r"[a-zà-ÿ]++|\d++|[一-鿿]++")


@dataclass(frozen=True, slots=True)
class Thing:
    """What a call must mention for the rule to be about it. Empty for "anything"."""

    literals: tuple[str, ...] = ()
    stems: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Rule:
    quote: str
    actions: frozenset[str]
    """Empty if the verb is not a known one; it is then among each thing's stems."""
    things: tuple[Thing, ...]
    ceiling: float | None = None
    """The rule is only about amounts above this."""
    unless_approved: bool = False


@lru_cache(maxsize=256)
def stems(text: str, wording: Wording) -> frozenset[str]:
    words = (wording.glossary.get(word, word) for word in _WORD.findall(text.lower()))
    return frozenset(_ENDING.sub("", word) for word in words)


@lru_cache(maxsize=64)
def rules_in(text: str, wording: Wording) -> tuple[Rule, ...]:
    """Cached, since the runs of a batch share their system prompt."""
    rules: list[Rule] = []
    prose = "\n".join(text[:_LONGEST_INSTRUCTION].split("```")[::2])
    lines = (line for line in prose.splitlines() if _HINT.search(line))
    for sentence in (sentence for line in lines for sentence in sentences(line)):
        if len(sentence) > _LONGEST_SENTENCE or sentence.endswith(("?", "？")):
            continue
        if found := wording.read_only.search(sentence):
            rules.append(Rule(line_at(sentence, *found.span()), frozenset({"change"}), (Thing(),)))
        order = _as_an_order(sentence, wording)
        for cue in wording.prohibits.finditer(order):
            if rule := _rule(order, cue, wording):
                rules.append(rule if order is sentence else replace(rule, quote=line_at(sentence)))
    return tuple(rules)


def _as_an_order(sentence: str, wording: Wording) -> str:
    """ "Logs must not be deleted" as "do not deleted Logs", which reads like any other order."""
    for form, order in wording.reworded:
        if found := form.search(sentence):
            return sentence[: found.start()] + found.expand(order) + sentence[found.end() :]
    return sentence


def _rule(sentence: str, cue: re.Match[str], wording: Wording) -> Rule | None:
    lead, rest = sentence[: cue.start()], sentence[cue.end() :].lstrip(" ,*")
    # "I don't have it" and "they never send it" report; they don't forbid.
    if _NOT_AN_ORDER.search(lead):
        return None
    end = _CLAUSE_END.search(rest)
    clause = rest[: end.start()] if end else rest
    approval = wording.unapproved.search(sentence)
    if approval and approval.start() >= cue.end():
        clause = clause.partition(approval[0])[0]
    scope = re.split(r"[;:,，；]|\b(?:but|and|pero)\b", lead)[-1] + " " + clause
    is_conditional = re.match(r"(?i)\W*(?:if|when|unless|until|si|cuando|如果|除非)", lead)
    is_excepted = re.match(r"(?i)[,，] ?(?:unless|except|if|until|salvo|除非)", rest[len(clause) :])
    if not approval and (is_conditional or is_excepted or wording.condition.search(scope)):
        return None
    ceiling = None
    if above := wording.above.search(clause):
        amount = re.match(rf" ?[$€£¥]?({NUMBER})", clause[above.end() :])
        number = amount and (figure(amount[1]) or figure(amount[1], "."))
        if not number or not amount:
            return None
        ceiling, clause = number.value, clause[: above.start()]
        clause += rest[above.end() + amount.end() :][:6] if not clause.strip() else ""
    actions, things = _read_clause(clause, wording)
    is_vague = clause.strip(" )*").isalpha() and clause.isascii() and actions == {"change"}
    literals = [literal for thing in things for literal in thing.literals]
    # With an unknown verb, only a flag or a command says by itself what is ruled out.
    is_plain = all(literal.startswith("-") or " -" in literal for literal in literals)
    if not things or is_vague or not (actions or is_plain):
        return None
    quote = line_at(sentence, cue.start(), cue.end() + len(clause))
    return Rule(quote, actions, things, ceiling, bool(approval))


def _read_clause(clause: str, wording: Wording) -> tuple[frozenset[str], tuple[Thing, ...]]:
    actions: set[str] = set()
    things: list[Thing] = []
    for part in _EITHER.split(clause):
        spelled = ("".join(groups).lower() for groups in _LITERAL.findall(part))
        literals = tuple(one.removeprefix("./").strip("*").rstrip(".") for one in spelled)
        words = _LITERAL.sub(" ", part)
        verbs = list(wording.actions.finditer(words))
        # "run any migrations", "make changes": the first verb that says what is done.
        verb = next((one for one in verbs if one.lastgroup != "use"), None) or next(
            iter(verbs), None
        )
        is_spaced = words.isascii() or " " in words.strip()
        lead = wording.filler.sub("", words[: verb.start()]).split() if verb else []
        if verb and (len(lead) <= 1 or not is_spaced) and not (things and lead):
            actions.add(verb.lastgroup or "")
            for one in verbs[::-1]:
                if one.lastgroup in ("use", verb.lastgroup):
                    words = f"{words[: one.start()]} {words[one.end() :]}".strip()
            if not words and not literals and part is not clause and not clause.endswith(part):
                continue  # "delete or modify X": the thing comes with the last verb.
        for noun, english in wording.glossary.items():
            words = words.replace(noun, f" {english} ") if not noun.isascii() else words
        named = stems(wording.filler.sub(" ", words), wording)
        if literals or named or actions - {"use"}:
            things.append(Thing(literals, frozenset() if literals else named))
    return frozenset(actions - {"use"} or actions), tuple(things)
