"""From an error or a rule to what it has in common with others of its sort."""

import errno
import re

GAP = "…"

_MAX_WORDS = 12
_JSON_MESSAGE = re.compile(r"""["'](?:error|message|detail|reason)\w*["']\s*:\s*(["'])(.+?)\1""")
_PREFIX = re.compile(r"^\W*(?:(?:tool |api )?error|err|fatal|exception|failed|E)\s*[:-]\s+", re.I)
_ERROR_TAG = re.compile(r"</?\w*error>")
_EXCEPTION = re.compile(r"\b[A-Z]\w+(?:Error|Exception)\b")
_QUOTED = re.compile(r"""(?<!\w)(["'`]).*?\1(?!\w)|[‘“].*?[’”]|\(.*?\)|\[.*?\]|\{.*?\}""")
_CLAUSE_END = re.compile(r"[,;.!?](?:\s|$)")
_VALUE = re.compile(r"[\d/\\@=]|\w\.\w")
_NUMBERED_NAME = re.compile(r"[\s_#-]+\w{0,36}\d[\w-]*$|\d+$")
_ACRONYMS = frozenset(
    {"API", "CPU", "CSV", "DNS", "EOF", "GPU", "HTTP", "ID", "JSON", "SQL", "SSL", "TLS", "URL"}
    | set(errno.errorcode.values())
)


def gist(text: str) -> str:
    """The first clause, with a gap for each id, number, path and quoted value."""
    text = text[:500]
    if field := _JSON_MESSAGE.search(text):
        text = field[2]
    text = _PREFIX.sub("", _ERROR_TAG.sub("", text).strip().partition("\n")[0])
    if exception := _EXCEPTION.search(text):
        text = text[exception.start() :]
    # Capitals among small letters are a code, such as a booking's. On their own they are words.
    codes = not text.isupper()
    for clause in _CLAUSE_END.split(_QUOTED.sub(GAP, text)):
        words: list[str] = []
        for word in clause.split():
            shown = GAP if _is_value(word, codes) else word
            if shown != GAP or words[-1:] not in ([], [GAP]):
                words.append(shown)
        if slug(kept := " ".join(words[:_MAX_WORDS]).strip(" :-*•")):
            return kept
    return ""


def _is_value(word: str, codes: bool) -> bool:
    bare = word.strip(":'\"")
    is_code = codes and len(bare) > 1 and bare.isupper() and bare not in _ACRONYMS
    return is_code or GAP in word or bool(_VALUE.search(word))


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.casefold()))


def unnumbered(agent: str) -> str:
    """`Worker_2` and `Worker 7f3a` are both `Worker`."""
    return _NUMBERED_NAME.sub("", agent[:200]) or agent
