"""Working that is written out: `3 nights × $120 = $380`, `15% of 200 is 35`, `12 of 40 (35%)`."""

import re
from collections.abc import Iterator
from functools import cache

from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.lazy_pattern import Pattern
from stepfinder.checks.numbers import NUMBER, evaluate, figure, written
from stepfinder.checks.quotes import line_at
from stepfinder.checks.run_reading import Reading
from stepfinder.checks.wording import Wording

_LONGEST_LINE = 600
_UNIT_CHANGES = (100, 1000, 60, 3600, 1024, 1e6, 1e9, 12, 24)
_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "＝": "=", "＋": "+", "（": "(", "）": ")"}
    | dict.fromkeys("$€£¥￥₹\\")
)
_SPOKEN_SIGNS = {"plus": " + ", "minus": " - ", "times": " * ", "over": " / "}
_MAY_HOLD_WORKING = Pattern(r"\d\D++\d[\d.,]*+\D++\d")
_HAS_WORKING = Pattern(r"(?: [-+*/x−]|[×÷＋*+]|\d/)[ $€£¥(-]{0,4}\d|\\times")
_SPOKEN_WORKING = Pattern(r"[+×]| [x*] ")
_PRICED = Pattern(r"[$€£¥￥₹元×]|USD|EUR")
# "36 people at $18.50 a head", "3 noches a 90 € cada una", "12件，每件85元".
_AT_A_PRICE = Pattern(
    rf" (?:at|@|a|à|zu) (?:je )?([$€£]{NUMBER}|{NUMBER}(?= ?€))(?: ?€)?"
    r"(?: each| apiece| (?:per|an?|por|la|el|cada|pro|par) [^\W\d]+|/[a-z]+)"
    rf"|(?<=[个件张人天晚台份箱本])，?(?:每.|单价)({NUMBER})元"
)
_SPACED_THOUSANDS = Pattern(r"(?<=\d)[ \u00a0\u202f](?=\d{3}(?:[ \u00a0\u202f]\d{3})*(?:,\d+)?\s€)")
_MARKUP = Pattern(r"(?<![\d)])\*\*|\*\*(?![\d( ])|\*\*(?= \D)|`")
_TIMES = Pattern(r"(?<=[\w)%}]) ?(?:x|times|cdot) (?=[\d(])")
_WORD = r"(?:[^\W\d_]{2,20}+|[hm]|[一-鿿])"
# What follows a number and only names it: "3 nights", "120/night", "420 (flight)".
_LABEL = Pattern(
    rf"(?<=[\d%])(?: {_WORD}(?: {_WORD}){{0,2}}|[一-鿿]{{1,2}})?(?:/{_WORD})?"
    rf"(?: ?\((?:{_WORD}[ ,-]?){{1,6}}\))?"
    r"(?= ?[-+*/)] ?[\d(]| ?\)| ?$)"
)
_NOT_A_LABEL = Pattern(
    r"(?i)\b(?:mod\w*|million|billion|thousand|[km]|bn|squared|cubed|percent|and|or|to|is|of|in|if"
    r"|choose|plus|minus|dozen|pi|base|[ap]m|mil|millones)\b|[万亿千]"
)
_CHANGE = Pattern(
    rf"(?:\bfrom |\bde |从)[$€£]?({NUMBER})(?: [^\W\d]+){{0,3}}?"
    r"(?: to | a |元?(?:增长|增加|下降|降)?[到至])"
    rf"[$€£]?({NUMBER})(?: ?[€元]| in \w+| [a-z]+s)?(?:, | \(|，| [—–-] )(?:which is |that is )?"
    r"(?:up |down |[+-]|an? (?:(?:increase|rise|drop|decrease|decline|growth|gain) of )?"
    rf"|un (?:aumento|incremento|descenso) del |(?:增长|增加|下降)了?)({NUMBER}) ?%"
    r"(?! (?:of|share|per|a year|annual|CAGR|margin))"
)
_ARITHMETIC = "0123456789.,%+-*/() "
_LEADING_FIGURE = Pattern(rf" ?(-?)({NUMBER})( ?%)?(?![\w^!:/(]|\.\.\.| ?[-+*/^] ?[-\w(]| R\b)")
_LEADING_FIGURE_CJK = Pattern(rf" ?(-?)({NUMBER})( ?%)?(?=[元个人件天])")


def wrong_equation(reading: Reading, step: int) -> Finding | None:
    for line, signed in _lines_with_working(reading, step):
        text = _TIMES.sub(" * ", _MARKUP.sub("", signed).translate(_SIGNS))
        text = _spoken_equals(reading.wording).sub("=", text) if "=" not in text else text
        sides = re.split(r"(?<![=<>!])=(?![=>])", text)
        for n in range(len(sides) - 1):
            slip = _slip(sides[n], sides[n + 1], is_last=n == len(sides) - 2)
            # "1 soda + 2 bars = 150" and "a 5 x 5 grid is 9" count things; they don't add figures.
            if slip and not sides[n].rstrip().endswith(slip[0]) and not _PRICED.search(line):
                continue
            if slip and not _is_disowned(line, reading.prose(step)):
                left, exact, stated = slip
                at = [found.start() for found in re.finditer("[=＝]", line)][n : n + 1] or [0]
                quote = line_at(line, max(0, at[0] - len(left) - 20), at[0] + 20)
                message = f"{left} is {written(exact)}, not {written(stated)}."
                return reading.finding("wrong_arithmetic", None, message, Evidence(step, quote))
    return None


def _lines_with_working(reading: Reading, step: int) -> Iterator[tuple[str, str]]:
    """Each line as it is, and with signs in place of the words for them."""
    for line in reading.prose(step).splitlines():
        if len(line) <= _LONGEST_LINE and _MAY_HOLD_WORKING.search(line):
            joined = _SPACED_THOUSANDS.sub("", line)
            signed = _AT_A_PRICE.sub(lambda price: f" * {price[1] or price[2]}", joined)
            signed = _spoken_signs(reading.wording).sub(
                lambda word: _SPOKEN_SIGNS[word.lastgroup or ""], signed
            )
            is_working = (
                "=" in line or "＝" in line or signed != joined or _SPOKEN_WORKING.search(line)
            )
            if is_working and _HAS_WORKING.search(signed):
                yield line, signed


@cache
def _spoken_signs(wording: Wording) -> Pattern:
    return Pattern(rf" ?{wording.signs.source} ?(?=[$€£]?\d)")


@cache
def _spoken_equals(wording: Wording) -> Pattern:
    return Pattern(rf"(?:, |，)?{wording.equals.source}(?= ?\d)")


def _is_disowned(line: str, prose: str) -> bool:
    """Whether the equation is only being tried out, or is quoted as a mistake."""
    denied = re.search(r"(?i)\b(?:not|incorrect\w*|wrong\w*|mistake|false|mod\w*)\b|≠|\?", line)
    return bool(denied) or "≠" in prose.partition(line)[2][:40]


def _slip(before: str, after: str, *, is_last: bool) -> tuple[str, float, float] | None:
    """The left side, its value and the stated one, if they differ however the numbers are read."""
    left = _left_side(before)
    if left is None or left.count("%") > 1:
        return None
    slips = []
    for grouping in ",.":
        exact = evaluate(left, grouping)
        stated = _right_side(after, grouping, is_last=is_last)
        if exact is None or stated is None:
            continue
        value, slack = stated
        if (carried := re.match(rf" ?({NUMBER}) ?[-+*/]", after)) and evaluate(carried[1]) == exact:
            return None  # A running tally, as in "6 * 6 = 36 * 5 = 180".
        slack += _slack_of_operands(left, exact)
        scales = (1, *_UNIT_CHANGES, *(1 / scale for scale in _UNIT_CHANGES))
        has_units = "%" in before + after[:30] or not before.rstrip().endswith(left) or "/" in left
        if any(abs(exact * by - value) < slack for by in (scales if has_units else scales[:1])):
            return None
        is_in_percent = "%" in left and re.match(rf" ?{NUMBER} ?%", after)
        slips.append((left, exact * 100 if is_in_percent else exact, value))
    return slips[0] if slips else None


def _left_side(text: str) -> str | None:
    """The arithmetic that ends the text, unless it is only the end of a longer expression."""
    text = _LABEL.sub(
        lambda label: label[0] if _NOT_A_LABEL.search(label[0]) else "", text.rstrip()
    )
    rest = text.rstrip(_ARITHMETIC)
    left = text[len(rest) :]
    if stop := list(re.finditer(r"[.,] |^ ?[.,]", left)):
        rest, left = "", left[stop[-1].end() :]
    if not rest and re.match(r"\s*[-*] ", left):
        left = left.lstrip()[2:]  # A bullet.
    elif (
        rest
        and (re.match(r" ?[-+*/] |[^ ]", left) if rest[-1].isascii() else rest[-1] in "√∑π²³")
        and rest[-1] not in ":["
    ):
        return None
    if rest.endswith(tuple("0123456789^")) or re.search(r"\d:$|\b(?:of|mod|by|log|sqrt|de)$", rest):
        return None
    left = left.strip()
    while left.startswith("(") and left.count("(") > left.count(")"):
        left = left[1:]
    is_working = re.search(r"[\d)%] ?[+*/] ?[-\d(]|[\d)] - ?[-\d(]", left)
    is_date = re.search(r"\d/\d+/\d|\b0\d", left.replace(",0", ",1").replace(".0", ".1"))
    return left if is_working and not is_date else None


def _right_side(text: str, grouping: str, *, is_last: bool) -> tuple[float, float] | None:
    """The value that opens the text, and how far it may be from the exact one."""
    if found := _LEADING_FIGURE.match(text) or _LEADING_FIGURE_CJK.match(text):
        rest = text[found.end() :]
        # "2 + 3 = 5 apples + 4 = 9" is a running tally, and "7 / 2 = 3 remainder 1" is right.
        goes_on = re.match(rf"(?: {_WORD}){{1,3}} ?[-+*/] ?[\d(]| ?\d", rest)
        if goes_on or re.match(r"(?i),? ?\(?(?:with|remainder|h\b|hours?,? (?:and )?\d)", rest):
            return None
        number = figure(found[2], grouping)
        if number is None or re.match(r"(?i) ?(?:mil|bil|thou|[km]\b|bn|[万亿千]|[ap]m)", rest):
            return None
        slack = (
            number.unit * 0.999 if number.unit <= 1 else min(number.unit / 2, number.value / 200)
        )
        return -number.value if found[1] else number.value, slack
    value = None if is_last else evaluate(text.strip(), grouping)
    decimals = [len(digits) for digits in re.findall(r"\.(\d+)", text)]
    slack = max(abs(value or 0) * 0.01, 10.0 ** -max(decimals)) if decimals else 1e-6
    return None if value is None else (value, slack)


def _slack_of_operands(left: str, exact: float) -> float:
    """A factor such as 0.333 was itself rounded, so the product may rightly differ a little."""
    is_scaled = "*" in left or "/" in left
    return abs(exact) * 0.002 if is_scaled and re.search(r"\.\d{3}|\b0\.\d", left) else 0


@cache
def _shares(wording: Wording) -> tuple[Pattern, ...]:
    amount = rf"[$€£¥]?({NUMBER})(?: ?[€元])?"
    of, equals = wording.of.source, wording.equals.source
    return (
        Pattern(
            rf"(?<![\w.,])({NUMBER}) ?% (?:\w+ )?(?:{of}|on(?: the)?) {amount}"
            rf"(?: [a-z]+)?,? (?:=|{equals}) {amount}(?![\w%(]| ?[-+*/×x%])"
        ),
        Pattern(
            rf"(?<![\w.,/-]){amount}(?: [^\W\d]+)?(?: {of} | from |/){amount}(?: [^\W\d]+){{0,4}}?"
            rf"(?: ?\(|,? (?:or|o|=|{equals})(?: an?(?: (?:\w+ )?rate of)?| el| un)? |, an? "
            r"|, so (?:the|our|your) (?:\w+ )?(?:rate|share) is )"
            rf"({NUMBER}) ?%"
        ),
        Pattern(
            rf"(?:^|\. )(?:Out of|Of|De)(?: the| l[oa]s)? {amount}(?: [^\W\d]+){{1,3}}, {amount}"
            rf"(?: [^\W\d]+){{0,5}}?(?: ?\(|,? (?:or|o|{equals})(?: el| un)? )({NUMBER}) ?%"
        ),
    )


def wrong_share(reading: Reading, step: int) -> Finding | None:
    prose = reading.prose(step)
    lines = [line for line in prose.splitlines() if "%" in line] if "%" in prose else []
    for line in (line for line in lines if len(line) <= _LONGEST_LINE):
        share_of, out_of, whole_first = _shares(reading.wording)
        shares = [(one, one.groups(), True) for one in share_of.finditer(line)]
        shares += [(one, one.groups(), False) for one in out_of.finditer(line)]
        shares += [(one, one.group(2, 1, 3), False) for one in whole_first.finditer(line)]
        for found, texts, is_share_of in shares:
            messages = [_wrong_share(texts, grouping, is_share_of) for grouping in ",."]
            if "" not in messages and (message := messages[0] or messages[1]):
                quote = Evidence(step, line_at(line, *found.span()))
                return reading.finding("wrong_arithmetic", None, message, quote)
    return None


def wrong_change(reading: Reading, step: int) -> Finding | None:
    """ "From 2,400 to 3,000, up 35%"."""
    lines = (line for line in reading.prose(step).split("\n") if "%" in line)
    for found in (found for line in lines for found in _CHANGE.finditer(line)):
        readings = [[figure(text, mark) for text in found.groups()] for mark in ",."]
        shares = [
            (100 * abs(after.value - before.value) / before.value, after.value / before.value, said)
            for before, after, said in readings
            if before and after and said and before.value
        ]
        # The ends may have been rounded after the share was worked out.
        if shares and all(
            abs(said.value - exact) > max(1, exact / 20) and not said.rounds(100 * ratio)
            for exact, ratio, said in shares
        ):
            message = f"From {found[1]} to {found[2]} is {written(shares[0][0])}%, not {found[3]}%."
            quote = Evidence(step, line_at(found.string, *found.span()))
            return reading.finding("wrong_arithmetic", None, message, quote)
    return None


def _wrong_share(texts: tuple[str, ...], grouping: str, is_share_of: bool) -> str | None:
    """What is wrong; empty if the share is right; None if its numbers can't be read this way."""
    first, whole, stated = (figure(text, grouping) for text in texts)
    if not (first and whole and stated and whole.value):
        return None
    if is_share_of:
        exact = first.value * whole.value / 100
        rightly = [exact, whole.value + exact, whole.value - exact]
        message = f"{texts[0]}% of {texts[1]} is {written(exact)}, not {texts[2]}."
    else:
        exact = 100 * first.value / whole.value
        rightly = [exact, 100 - exact] if exact <= 100 else [stated.value]
        message = f"{texts[0]} of {texts[1]} is {written(exact)}%, not {texts[2]}%."
    return "" if any(map(stated.rounds, rightly)) else message
