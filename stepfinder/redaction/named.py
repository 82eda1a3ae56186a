"""Values that are known by what stands before them: a field's name, a header, a flag, a URL."""

import re
from collections.abc import Iterator
from functools import lru_cache

from stepfinder.redaction.personal import number
from stepfinder.redaction.secret import Kind, Secret, credential
from stepfinder.trajectory import PLACEHOLDER

# Each is held against the end of a name in snake case.
_NAMES: dict[Kind, str] = {
    "PASSWORD": r"pass_?(?:word|wd|phrase|code)(?:_?\d|_confirm\w*)?|contrase[nñ]a|密码"
    r"|(?:^|_)(?:pwd|pw|pin_?code|cv[vc]2?|(?:db|smtp|mail|user|admin|root|ssh|ftp|redis|mysql)_?pass)",
    "KEY": r"secret|token|credentials?|authorization|(?:^|_)(?:auth|sig|cookie)|amz_signature"
    r"|(?:api|access|secret|private|account|subscription|licen[sc]e|auth|signing|encryption"
    r"|master|app|client|service|openai|anthropic)_?keys?(?:_base|_data)?",
    "PHONE": r"(?:^|_)(?:(?:tele|cell)?phones?|mobile|tel|fax|msisdn)(?:_?(?:number|num|no))?",
    "CARD": r"(?:^|_)(?:(?:credit_?)?card|cc|pan)(?:_?(?:number|num|no))?",
}
_NAME_ENDS = {kind: re.compile(f"(?:{names})$") for kind, names in _NAMES.items()}
_CURSOR = re.compile(r"(?:page|next|continuation|pagination|sync|idempotency|[be]os|pad)_token$")
_NAME = re.compile(
    r"""(?<![\w-])
    (?P<name>(?i:(?:api|access|secret|private|license)\ key)|[\w-]{2,80}+)(?:
        [\\"'\]*]{0,9}+[ \t]{0,20}+(?:,\s*+[\\"']++value[\\"']++\ ?)?
        (?:=>|:=|[:：]|=(?!=)|%3D)(?:\*\*(?=\ ))?
      | (?:\ (?:is|was|es|to):?(?=\ )|(?=\ [\\"'`])|(?<=word)(?=\ [A-Za-z]{2,40}+\d))
      | >
    )[ \t]{0,20}+""",
    re.VERBOSE,
)
_FLAG = re.compile(r"--(?P<name>[a-z-]{2,40}+) (?!-)")
_VALUE = re.compile(
    r"""(?:[bfr]?(?P<quote>\\{0,7}["'`])(?![\s,)])(?P<quoted>[^\n]{0,4000}?)(?<!\\)(?P=quote))"""
    r"""|(?P<bare>(?:[^\s"'`\\,;&<>，。]|[&,;](?![\w-]{1,40}=|[\s&"'\\]|$))++)"""
)
# After a few more words, a line break or a table's bar, only letters with digits pass for one.
_PASSWORD_IN_PROSE = re.compile(
    r"""assword(?:\ (?:for|of|to|on)\ [^\n\v:,]{1,40}?(?::|\ is:?)\ |:\ ?[\\\n\v]{1,9}\ *|\ +\|\ +)
    [\\"'`*]{0,9}+(?=[^\s\d]{0,60}+\d)(?=\S{0,60}?[A-Za-z])
    ([^\s\\"'`*/:=()]{5,60}[^\s\\"'`*/:=().,;])(?=[.,;]{0,3}(?:[\s\\"'`*]|$))""",
    re.VERBOSE,
)
_IN_PLACE: tuple[tuple[Kind, str, re.Pattern[str]], ...] = (
    ("KEY", "earer ", re.compile(r"[Bb]earer +([\w.~+/=-]{8,})")),
    ("KEY", "uthorization", re.compile(r"uthorization\W{1,12}(?:Basic|[Tt]oken) ([\w.+/=-]{8,})")),
    ("KEY", "ookie: ", re.compile(r"[Cc]ookie: ([\w.-]{1,80}=[^\s\"'\\;]+(?:; [^\s\"'\\;]+)*)")),
    ("KEY", "key=", re.compile(r"[?&]key=([\w-]{20,})")),
    ("PASSWORD", "@", re.compile(r"://[^\s/:\"']{0,100}:(?!\d+[?#,])([^\s/\"']{1,300})@")),
    ("PASSWORD", "chpasswd", re.compile(r"\w:([^\s\"'\\]{1,200})[\\\"' ]+\| ?(?:sudo )?chpasswd")),
    ("PASSWORD", "assword", _PASSWORD_IN_PROSE),
    *(
        ("PASSWORD", program, re.compile(rf"{program}{options}[\\\"']{{0,4}}([^\s\"'\\]+)"))
        for program, options in {
            "curl": r" (?:[^\n|]{0,300}? )?(?:-u ?|--user )[^\s:]{0,100}:",
            "mysql": r"\w{0,5} (?:[^\n|;&]{0,200}? )?-p",
            "-pass": r"(?:in|out)? pass:",
            "IDENTIFIED BY": r" (?:PASSWORD )?",
            "auth=": r"(?:HTTPBasicAuth)?\([^\n,()]{1,100}, ?(?=[\\\"'])",
            "sshpass": r" -p ?",
            "docker login": r" (?:[^\n|;&]{0,200}? )?-p ",
            "redis-cli": r" (?:[^\n|;&]{0,200}? )?-a ",
        }.items()
    ),
)
_STAND_IN = re.compile(
    r"(?i)\$[a-z_]+$|\$[({]|\{|<.*>|%[s(]|\[[a-z ]*\]$|[\W_x]*$|your[\W_]|(?:none|null|nil|true"
    r"|false|yes|no|str|string|text|bytes|int|bool|any|required|optional|undefined|redacted|n/a)$"
)
_CODE = re.compile(
    r"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|[(\[~]|\.{0,2}/(?![\w/+]{39}$)"
)
_WORDS = re.compile(r"[^\W\d]+(?:[ .-][^\W\d]+)*")
_LINE_END = re.compile(r"[ \t]*(?:[\n\r\v\\\"<]|$)")


def named(text: str, plain: str) -> Iterator[Secret]:
    """`plain` is the text with its escaped line breaks blanked."""
    for pattern in (_NAME, _FLAG):
        done = 0
        for name in pattern.finditer(plain):
            kind = _kind_of(name["name"])
            if kind and name.end() > done and (value := _VALUE.match(plain, name.end())):
                secret = _assigned(kind, text, name, value)
                # A long value is not read again for each name inside it.
                done = value.end() if secret or len(value[0]) > 200 else done
                yield from filter(None, [secret])
    for kind, cue, pattern in _IN_PLACE:
        for found in pattern.finditer(plain) if cue in plain else ():
            is_prose = kind == "KEY" and re.fullmatch(r"[A-Z]?[a-z.-]+|[A-Z_]+", found[1])
            if not is_prose and not _is_stand_in(found[1]):
                yield credential(kind, text, *found.span(1))


def field(name: str, value: str) -> Secret | None:
    """The whole value of a parsed field, if its name says that it is secret."""
    kind = _kind_of(name[-80:])
    return _secret(kind, value, 0, len(value)) if kind else None


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> Kind | None:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name).lower()
    if _CURSOR.search(snake):
        return None
    if re.fullmatch(r"[A-Z\d_]+_KEY", name):
        return "KEY"
    return next((kind for kind, names in _NAME_ENDS.items() if names.search(snake)), None)


def _assigned(kind: Kind, text: str, name: re.Match[str], value: re.Match[str]) -> Secret | None:
    if value["quote"]:
        return _secret(kind, text, *value.span("quoted"))
    bare = value["bare"].rstrip(".:]}" if "(" in value["bare"] else ".:)]}")
    start, end = value.start(), value.start() + len(bare)
    if kind in ("PHONE", "CARD"):
        # A number in several groups is found from its digits.
        return None if re.match(r" \(?\d", text[end : end + 3]) else number(kind, text, start, end)
    if _CODE.match(bare) or (_WORDS.fullmatch(bare) and not _is_setting(name, bare, end)):
        return None
    return _secret(kind, text, start, end)


def _is_setting(name: re.Match[str], word: str, end: int) -> bool:
    """Whether a mere word is a value, and not a variable or the rest of a sentence."""
    before, text = name[0], name.string
    if before.startswith("--") or (before.isupper() and before.endswith(f"{name['name']}=")):
        return not _kind_of(word)
    if "_" in word or _kind_of(word) or text.startswith((",", ")"), end):
        return False
    is_field = before.removeprefix(name["name"]).strip("\\\"'* \t") in (":", "：", ">")
    return before.endswith(f"{name['name']}=") or (is_field and bool(_LINE_END.match(text, end)))


def _secret(kind: Kind, text: str, start: int, end: int) -> Secret | None:
    value = text[start:end]
    if kind in ("PHONE", "CARD"):
        return number(kind, text, start, end)
    if _is_stand_in(value):
        return None
    if kind == "KEY":
        # `token` and `secret` also name words, counts and addresses.
        is_random = re.search(r"\d|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]", value[:200])
        is_long = len(value) >= 16 and not re.fullmatch(r"[A-Z_]+", value)
        if len(value) < 8 or re.search(r"\s|://", value) or not (is_random or is_long):
            return None
    return credential(kind, text, start, end)


def _is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.match(value) or PLACEHOLDER.search(value))
