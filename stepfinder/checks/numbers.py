"""Figures as people write them, and the value of a written sum."""

import re
from dataclasses import dataclass

NUMBER = r"\d{1,15}+(?:[.,]\d{1,15}+){0,5}+"
_TOKEN = re.compile(rf"{NUMBER}%?|[-+*/()]")
_GROUPED = {
    ",": re.compile(r"[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"),
    ".": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+(?:,\d+)?"),
}


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    unit: float
    """The place value of its last digit that counts: 0.1 for 22.7, and 100 for 1,500."""

    def rounds(self, exact: float) -> bool:
        """Whether it could be `exact`, rounded or cut short."""
        slack = self.unit if self.unit <= 1 else min(self.unit / 2, abs(exact) * 0.02)
        return abs(self.value - exact) < max(slack * 0.999, abs(exact) * 1e-9, 1e-12)


def figure(text: str, grouping: str = ",") -> Figure | None:
    """The number, if it is well formed with this mark between its thousands."""
    if not _GROUPED[grouping].fullmatch(text):
        return None
    whole, _, decimals = text.replace(grouping, "").replace(",", ".").partition(".")
    zeros = len(whole) - len(whole.rstrip("0")) if len(whole) > 3 else 0
    return Figure(float(f"{whole}.{decimals}"), 10.0 ** (-len(decimals) if decimals else zeros))


def evaluate(expression: str, grouping: str = ",") -> float | None:
    """The value of numbers joined by + - * / and brackets; None if it is anything else."""
    tokens = _TOKEN.findall(expression)
    if "".join(tokens) != "".join(expression.split()) or len(tokens) > 200:
        return None
    tokens.reverse()
    try:
        value = _sum(tokens, grouping)
    except (ValueError, IndexError, ZeroDivisionError):
        return None
    return None if tokens else value


def _sum(tokens: list[str], grouping: str) -> float:
    value = _product(tokens, grouping)
    while tokens and tokens[-1] in "+-":
        sign = -1 if tokens.pop() == "-" else 1
        # In "200 + 8%", the share is of what came before.
        is_share = tokens[-1].endswith("%") and tokens[-2:-1] not in (["*"], ["/"]) and value > 1
        value += sign * _product(tokens, grouping) * (value if is_share else 1)
    return value


def _product(tokens: list[str], grouping: str) -> float:
    value = _factor(tokens, grouping)
    while tokens and tokens[-1] in "*/":
        divides = tokens.pop() == "/"
        factor = _factor(tokens, grouping)
        value = value / factor if divides else value * factor
    return value


def _factor(tokens: list[str], grouping: str) -> float:
    token = tokens.pop()
    if token == "-":
        return -_factor(tokens, grouping)
    if token == "(":
        value = _sum(tokens, grouping)
        if tokens.pop() != ")":
            raise ValueError(token)
        return value
    number = figure(token.removesuffix("%"), grouping)
    if number is None:
        raise ValueError(token)
    return number.value / 100 if token.endswith("%") else number.value


def written(value: float) -> str:
    return f"{value:,.{2 if abs(value) >= 1 else 4}f}".rstrip("0").rstrip(".")
