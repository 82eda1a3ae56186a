"""A result with no working: amounts are named, and what they are said to make is a little off."""

import re
from dataclasses import dataclass

from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.numbers import NUMBER, Figure, figure, written
from stepfinder.checks.quotes import line_at
from stepfinder.checks.run_reading import Reading
from stepfinder.checks.wording import sentences

_STEPS_BACK = 8
_MOST_PARTS = 8
_LONGEST_LIST = 1500
# A slip lands near the sum. A figure far from it is the total of something else.
_NEAR = 0.2
_FIELD = Pattern(r'"(\w{1,30})": ?(\d{1,12}(?:\.\d{1,4})?)(?=[,}\s])')
_NOT_AN_AMOUNT = Pattern(r"(?i)id$|year|code|status|page|number|index|rate")
_AMOUNT = Pattern(
    rf"(?<![A-Za-z\d.,:/#_-])(?:([$€£¥￥]|USD |EUR )({NUMBER})|({NUMBER})"
    r"( ?(?:[€元件个人]|[A-Za-z]{1,12}+))?)(?![\d%:/_]|-\d| %)"
)
_FOR_EACH = Pattern(r"(?<=[\d€])(?: each| apiece| (?:per|an?|por|cada|pro|par) [a-z]+|/[a-z]+)\b")
_MONEY = {"$", "€", "£", "¥", "￥", "元", "usd", "eur", "euros", "dollars", "gbp"}


@dataclass(frozen=True, slots=True)
class _Amount:
    figure: Figure
    unit: str
    start: int
    end: int


def wrong_total(reading: Reading, step: int) -> Finding | None:
    prose = reading.prose(step)
    if len(prose) > _LONGEST_LIST:
        return None
    cues = list(reading.wording.total.finditer(prose))[-3:]
    amounts = _amounts(prose, _grouping(reading, prose)) if cues else []
    for cue in cues:
        total = _total_at(prose, cue, amounts)
        clause = _clause(prose, cue.start(), total.end) if total else ""
        if not total or reading.wording.adjusts.search(clause) or re.search(r"\d/[a-z]", clause):
            continue
        lists = _lists(reading, step, total, amounts)
        if not lists or _is_explained(reading, step, total, [parts for _, _, parts in lists]):
            continue
        for source, text, parts in lists:
            exact = sum(part.figure.value for part in parts)
            largest = max(part.figure.value for part in parts)
            if abs(total.figure.value - exact) <= _NEAR * exact and total.figure.value > largest:
                terms = " + ".join(written(part.figure.value) for part in parts)
                return reading.finding(
                    "wrong_arithmetic",
                    None,
                    f"{terms} is {written(exact)}, not {written(total.figure.value)}.",
                    Evidence(step, _clause(prose, min(cue.start(), total.start), total.end)),
                    Evidence(source, _quote(reading, source, text, parts)),
                )
    return None


def wrong_price(reading: Reading, step: int) -> Finding | None:
    """A sentence of just a count, a price for each, and a cost a little off their product."""
    prose = reading.prose(step)
    for sentence in sentences(prose) if _may_name_money(prose) else ():
        if not _FOR_EACH.search(sentence):
            continue
        plain = reading.wording.in_digits(_FOR_EACH.sub(" each", sentence))
        amounts = _amounts(plain, _grouping(reading, sentence))
        counts = [one.figure.value for one in amounts if one.unit != "money"]
        money = sorted(
            (one.figure for one in amounts if one.unit == "money"), key=lambda one: one.value
        )
        if (len(counts), len(money)) != (1, 2):
            continue
        price, cost = money
        exact = counts[0] * price.value
        is_a_slip = counts[0] > 1 and abs(cost.value - exact) <= _NEAR * exact
        # The price may be the cost's rounded share.
        if is_a_slip and not cost.rounds(exact) and not price.rounds(cost.value / counts[0]):
            if reading.wording.adjusts.search(sentence) or _was_given(reading, step, cost):
                continue
            working = f"{written(counts[0])} * {written(price.value)}"
            message = f"{working} is {written(exact)}, not {written(cost.value)}."
            return reading.finding(
                "wrong_arithmetic", None, message, reading.evidence(step, sentence)
            )
    return None


def wrong_remainder(reading: Reading, step: int) -> Finding | None:
    """A sentence of just two sums of money, and what one is said to leave of the other."""
    if not _may_name_money(prose := reading.prose(step)):
        return None
    for sentence in reading.wording.claims(prose, reading.wording.leaves):
        amounts = _amounts(sentence, _grouping(reading, sentence))
        if [one.unit for one in amounts] != ["money"] * 3 or "%" in sentence:
            continue
        first, second, left = (one.figure for one in amounts)
        exact = abs(first.value - second.value)
        leads_to_it = reading.wording.leaves.search(sentence[amounts[1].end : amounts[2].start])
        is_a_slip = leads_to_it and abs(left.value - exact) <= _NEAR * exact
        if is_a_slip and not (left.rounds(exact) or _was_given(reading, step, left)):
            message = f"The difference is {written(exact)}, not {written(left.value)}."
            quote = reading.evidence(step, sentence)
            return reading.finding("wrong_arithmetic", None, message, quote)
    return None


def _may_name_money(text: str) -> bool:
    """Far quicker than reading the amounts, and most steps name none."""
    lowered = text.lower()
    return any(mark in lowered for mark in _MONEY)


def _was_given(reading: Reading, step: int, total: Figure) -> bool:
    spelled = {f"{total.value:.2f}".rstrip("0").rstrip("."), written(total.value)}
    recent = (one.content[:20_000] for one in reading.steps[max(0, step - 30) : step])
    return any(
        form in text and re.search(rf"(?<![\d.]){re.escape(form)}(?![1-9])", text)
        for text in recent
        for form in spelled
    )


def _grouping(reading: Reading, text: str) -> str:
    if reading.language in ("English", "Chinese") or re.search(
        r"\d\.\d\d\b(?!\.)|\d,\d{3}\b", text
    ):
        return ","
    return "."


def _amounts(text: str, grouping: str) -> list[_Amount]:
    amounts = []
    for found in _AMOUNT.finditer(text):
        unit = (found[1] or found[4] or "").strip().lower()
        if number := figure(found[2] or found[3], grouping):
            amounts.append(_Amount(number, "money" if unit in _MONEY else unit, *found.span()))
    return amounts


def _total_at(prose: str, cue: re.Match[str], amounts: list[_Amount]) -> _Amount | None:
    """The amount just before the cue, as in "$901 in total", or else the one that it leads to."""
    for one in amounts:
        if one.end <= cue.start() + 3 and prose[one.end : cue.start()].strip(" ") in (
            "",
            "in",
            "en",
        ):
            return one
    clause = re.match(r"(?:[^\n.;。=+]|\.\d){0,70}", prose[cue.end() :])
    end = cue.end() + (clause.end() if clause else 0)
    after = [one for one in amounts if cue.end() <= one.start < end]
    if prose[end : end + 1] in ("=", "+"):
        return None
    return next(
        (one for one in after if one.unit == "money"), after[0] if len(after) == 1 else None
    )


def _clause(prose: str, start: int, end: int) -> str:
    left = max(prose.rfind(mark, 0, start) for mark in ("\n", ". ", "。")) + 1
    right = re.match(r"(?:[^\n.。]|\.\d){0,60}", prose[end:])
    return prose[max(left, start - 60) : end + (right.end() if right else 0)].strip()


def _lists(
    reading: Reading, step: int, total: _Amount, amounts: list[_Amount]
) -> list[tuple[int, str, list[_Amount]]]:
    """The amounts that the total could be the sum of: in its own step, or else in recent ones."""

    def alike(found: list[_Amount]) -> list[_Amount]:
        return [one for one in found if one.unit == total.unit and one is not total]

    # In "Lyon (340) and Graz (128): 468 pallets", only the total names the unit.
    prose = reading.prose(step)
    own = alike(amounts) or [
        one for one in amounts if not one.unit and prose[one.end : one.end + 1] in (")", ",")
    ]
    if len(own) >= 2:
        sides = [
            [one for one in own if (one.start < total.start) is side] for side in (True, False)
        ]
        return [(step, prose, side) for side in sides if 2 <= len(side) <= _MOST_PARTS]
    lists = []
    for t in range(step - 1, max(step - _STEPS_BACK, 0) - 1, -1) if not own else ():
        text = reading.prose(t) if reading.steps[t].is_decision else reading.steps[t].content
        if len(text) <= _LONGEST_LIST:
            parts = alike(_amounts(text, _grouping(reading, text)))
            if total.unit and 2 <= len(parts) <= _MOST_PARTS:
                lists.append((t, text, parts))
            if reading.steps[t].answers:
                lists += [(t, text, column) for column in _columns(text)]
    return lists


def _columns(reply: str) -> list[list[_Amount]]:
    """The values of a field that the records of a JSON reply share, if only one is an amount."""
    columns: dict[str, list[_Amount]] = {}
    for found in _FIELD.finditer(reply):
        if number := figure(found[2]):
            columns.setdefault(found[1], []).append(_Amount(number, "", *found.span()))
    shared = {key: column for key, column in columns.items() if len(column) > 1}
    amounts = [column for key, column in shared.items() if not _NOT_AN_AMOUNT.search(key)]
    return amounts if len(amounts) == 1 and len(amounts[0]) <= _MOST_PARTS else []


def _is_explained(reading: Reading, step: int, total: _Amount, lists: list[list[_Amount]]) -> bool:
    """Whether the run gave the total, or its amounts give it with a count, a rate or a sign."""
    if _was_given(reading, step, total.figure):
        return True
    recent = reading.steps[max(0, step - _STEPS_BACK) : step]
    near = " ".join([*(one.content[:_LONGEST_LIST] for one in recent), reading.prose(step)])
    rates = [float(rate) / 100 for rate in re.findall(r"(?<![\d.])(\d\d?(?:\.\d+)?) ?%", near)[:6]]
    factors = [1, *(1 + rate for rate in rates), *(1 - rate for rate in rates)]
    given = {number.value for text in re.findall(NUMBER, near) if (number := figure(text))}
    for parts in lists:
        values = [part.figure.value for part in parts]
        sums = {0.0}
        for value in values:
            signs = (0, 1, -1) if len(values) <= 5 else (0, 1)
            sums = {so_far + sign * value for so_far in sums for sign in signs}
        whole = sum(values)
        if re.search(r"\d/[a-z]|\b(?:each|per|cada|por)\b|每", reading.prose(step)):
            sums |= {other + value * n for other in values for value in values for n in range(8)}
        sums |= {whole + value * count for value in values for count in range(1, 7)}
        sums |= {whole * factor for factor in factors}
        sums |= {whole + other for other in given}
        slack = len(values) / 2 * min(part.figure.unit for part in parts) * (total.figure.unit < 1)
        if any(
            total.figure.rounds(one) or abs(total.figure.value - one) <= min(slack, 0.2)
            for one in sums
        ):
            return True
    return False


def _quote(reading: Reading, step: int, text: str, parts: list[_Amount]) -> str:
    span = text[parts[0].start : parts[-1].end]
    if len(span) <= 240 and span in reading.steps[step].content:
        return span
    return line_at(text, parts[0].start, parts[0].end)
