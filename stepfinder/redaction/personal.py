"""Email addresses, phone numbers and card numbers."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from stepfinder.redaction.secret import Kind, Secret

_DOMAIN = re.compile(
    r"(?:@|%40|\\u0040)(?:[A-Za-z\dÀ-ɏ-]{1,63}\.){1,6}"
    r"(?!(?:jsonl?|txt|log|csv|png|jpe?g|svg|gif|webp|js|py|md|gz|html|service)\b)"
    r"[A-Za-z]{2,24}+(?![\d(])"
)
# Read backwards from the @.
_MAILBOX = re.compile(r"(?:[A-Za-z\dÀ-ɏ_.+-]|B2%|'(?=[OoDd]\b)){0,63}[A-Za-z\dÀ-ɏ_]")
_IN_URL = re.compile(r"://[^\s/]*:[^\s/]*$")

_DIGITS = re.compile(r"[+(\d](?:[\d()]|[ .\xa0-](?=[\d(])){6,}+", re.ASCII)
_INTERNATIONAL = re.compile(r"(?<![A-Za-z\d+)])\+[1-9](?!\d*\.\d+(?![\d.]))[\d ().\xa0-]{6,22}")
_AMERICAN = re.compile(
    r"(?<![A-Za-z\d_#/.-])(?:1[ .-])?(?:\(\d{3}\) ?\d{3}[ .-]|[1-9]\d\d([.-])\d{3}\1)\d{4}"
    r"(?![A-Za-z\d_]|[.-]\d)"
)
_PHONE_WORD = re.compile(
    r"(?i)(?:(?:\b|_)(?:(?:tele|cell)?phone|mobile|tel|fax|whatsapp|tel[eé]fono|m[oó]vil"
    r"|(?:my|cell|contact) number|call(?= )|(?:call|text|reach|contact) (?:me|us|him|her|them))"
    r"(?:[ _]?(?:number|no))?|电话|手机号?码?)"
    r"(?: (?:is|at|on|to|es))?[\s\\\"':：=.*是]{0,8}$"
)
_DATE = re.compile(r"(?:19|20)\d\d([.-])\d\d?\1\d\d?\b|\d\d?([.-])\d\d?\2(?:19|20)\d\d\b|\d+\.\d+$")
_CARD = re.compile(
    r"(?<![A-Za-z\d_#/-])(?<!\d\.)(?=4|5[1-5]|2[2-7]|3[04-8]|6[0245])"
    r"(?:\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})|3\d{13,14}|\d{16})"
    r"(?![A-Za-z\d_]|[.-]\d)"
)
_ANY_CARD = re.compile(r"(?:\d{4}(?:[ .-]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{5}|\d{13,19})(?!\w)")
_CARD_WORD = re.compile(
    r"(?i)(?:\b(?:card|visa|mastercard|amex|tarjeta)(?: (?:number|no))?(?: (?:is|es))?|卡号)"
    r"[\s\\\"':：#.*是]{0,8}$"
)
_ID_WORD = re.compile(
    r"(?:(?i:\b|_)(?i:id|order|tracking|invoice|ref|seed|imei)|Id)(?i:[ _]?(?:number|no))?\W{0,8}$"
)


def emails(text: str, plain: str) -> Iterator[Secret]:
    for domain in _DOMAIN.finditer(plain):
        before = plain[max(0, domain.start() - 300) : domain.start()]
        mailbox = _MAILBOX.match(before[::-1])
        if mailbox and mailbox[0][::-1] != "git" and not _IN_URL.search(before):
            start = domain.start() - mailbox.end()
            address = unquote(text[start : domain.end()]).replace("\\u0040", "@")
            yield Secret(start, domain.end(), "EMAIL", address.lower())


def cards(text: str, plain: str) -> Iterator[Secret]:
    """After a word such as `card`, or with an issuer's first digits and a right check digit."""
    for digits in _DIGITS.finditer(plain):
        said = _ANY_CARD.match(plain, digits.start())
        if said and _follows(_CARD_WORD, plain, said.start()):
            yield from filter(None, [number("CARD", text, *said.span())])
        for found in _CARD.finditer(plain, digits.start(), digits.end() + 2):
            value = re.sub(r"\D", "", found[0])
            if _passes_luhn(value) and not _follows(_ID_WORD, plain, found.start()):
                yield Secret(*found.span(), "CARD", value)


def phones(text: str, plain: str) -> Iterator[Secret]:
    """Bare digits count only after a word such as `phone`: most are ids, times or amounts."""
    for digits in _DIGITS.finditer(plain):
        start, end = digits.span()
        if abroad := _INTERNATIONAL.match(plain, start):
            yield from _international(abroad[0], start)
        if _follows(_PHONE_WORD, plain, start) and not plain[end : end + 1].isalpha():
            yield from filter(
                None, [number("PHONE", text, start, start + len(digits[0].rstrip("()")))]
            )
        for found in _AMERICAN.finditer(plain, start, end + 2):
            if not _follows(_ID_WORD, plain, found.start()):
                yield from filter(None, [number("PHONE", text, *found.span())])


def number(kind: Kind, text: str, start: int, end: int) -> Secret | None:
    """What is said to be a phone or card number, if it can be one."""
    written = text[start:end]
    digits = re.sub(r"\D", "", written)
    if not re.fullmatch(r"\+?[\d ().\xa0-]{7,30}", written) or _DATE.match(written):
        return None
    if kind == "CARD":
        return Secret(start, end, kind, digits) if 13 <= len(digits) <= 19 else None
    abroad = next(_international(written, start), None) if written[0] == "+" else None
    national = Secret(start, end, kind, digits.lstrip("0")[-10:])
    return abroad or (national if 7 <= len(digits) <= 15 else None)


def _international(written: str, at: int) -> Iterator[Secret]:
    """The longest start of it that is a number, since other figures may follow."""
    import phonenumbers

    results = phonenumbers.ValidationResult
    for end in reversed([group.end() for group in re.finditer(r"\d+", written)]):
        try:
            parsed = phonenumbers.parse(written[:end])
        except phonenumbers.NumberParseException:
            continue
        verdict = phonenumbers.is_possible_number_with_reason(parsed)
        is_local = verdict == results.IS_POSSIBLE_LOCAL_ONLY and written[:end].count("-") > 1
        # Up to eight bare digits are more often a signed amount.
        if (verdict == results.IS_POSSIBLE or is_local) and end > 9:
            yield Secret(at, at + end, "PHONE", str(parsed.national_number)[-10:])
            return


def _follows(word: re.Pattern[str], text: str, at: int) -> bool:
    return bool(word.search(text, max(0, at - 32), at))


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + n % 2) for n, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in doubled) % 10 == 0
