"""Credentials that are known by their own shape: issuers' tokens, and private keys."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from stepfinder.redaction.secret import Secret, credential

# Only these detectors' patterns are used; nothing is verified over the network. The others take
# order numbers and hashes, match just a key's first line, or need quadratic time.
_DETECTORS = {
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "mailchimp": "MailchimpDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
_NOT_IN_THE_LIBRARY = (
    r"sk-(?:(?:ant|proj|svcacct|admin|live|test|or|lf)-|(?=[\w-]{0,60}[\dA-Z]))[\w-]{12,}",
    r"(?:[sr]k_(?:live|test)|whsec|github_pat|gh[pousr]|lsv2_(?:pt|sk)|sb_secret|dop_v1)_\w{12,}",
    r"(?:hf|gsk|r8|npm|ntn|shpat|pcsk|sk|fw|glsa|lin_api|secret)_(?=[a-z]*+[A-Z\d])[A-Za-z\d]{20,}",
    r"(?:xai|pplx|tvly(?:-dev|-prod)?|nvapi|GOCSPX|csk|AGE-SECRET-KEY)-(?=[a-z]*+[A-Z\d])\w{20,}",
    r"(?:dckr_pat_|ATATT3|AKCp|pat-(?:na|eu)\d-)[\w=-]{25,}|discord\.com/api/webhooks/\d+/",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|hvs\.[\w-]{24,}|dapi[\da-f]{32}|xapp-\d-[\w-]{20,}",
    r"(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}",
)
_LONG_WORD = re.compile(r"[\w./:-]{20,}", re.ASCII)
_OPAQUE = re.compile(r"(?<![\w+/.-])[A-Za-z\d][\w+/-]{19,200}+=*+(?![\w+/-]|\.\w)", re.ASCII)
# A hash or a cache's key is hexadecimal too, so such a value must follow a plainer word at once.
_BEFORE_HEX = re.compile(r"(?i)(?:api.?key|access.key|token|secret|login|appid=)[\s\\\"',`]{0,12}$")
_BEFORE_RANDOM = re.compile(
    r"(?i)(?<![a-z])(?:(?:api)?keys?|token|secret|credentials?|authorization)(?![a-z]).{1,40}$"
)
_NOT_SECRET = re.compile(r"(?i)(?:page|next|continuation|idempotency|public).?(?:token|key)")
_KEY_START = re.compile(
    r"-----? ?BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,7}-{4,5}|Private-Lines: \d+"
)
_TO_KEY_END = re.compile(r"(?:[^-]++|-(?!---))*+-{4,5} ?END [A-Z\d ]{0,50}-{4,5}")
_KEY_LINES = re.compile(r"""(?:[\s\\"',]*+[A-Za-z\d+/=]{16,}+)++""")


def tokens(text: str, plain: str) -> Iterator[Secret]:
    """`plain` is the text with its escapes blanked."""
    for word in _LONG_WORD.finditer(plain):
        for found in _token().finditer(plain, *word.span()):
            yield credential("KEY", text, *found.span())
    for start in _KEY_START.finditer(plain) if "PRIVATE" in text or "Private-" in text else ():
        # Output is often cut short, so a key may have no last line.
        whole = start[0].startswith("-") and _TO_KEY_END.match(plain, start.end())
        body = whole or _KEY_LINES.match(plain, start.end())
        if body and re.search(r"[A-Za-z\d+/]{16}", body[0]):
            yield credential("KEY", text, start.start(), body.end())


def opaque_values(text: str, plain: str) -> Iterator[Secret]:
    """Tokens of any issuer, where a word such as `key` stands shortly before one."""
    for word in _OPAQUE.finditer(plain):
        is_hex = re.fullmatch(r"[\da-f]{32,}", word[0])
        if is_hex or _is_random(word[0]):
            before = plain[max(0, word.start() - 60) : word.start()].rpartition("\v")[2]
            cue = _BEFORE_HEX if is_hex else _BEFORE_RANDOM
            if cue.search(before) and not _NOT_SECRET.search(before):
                yield credential("KEY", text, *word.span())


def _is_random(word: str) -> bool:
    """Names in camel case are mostly small letters, and random text is not."""
    humps = len(re.findall(r"[a-z\d][A-Z]", word))
    return humps >= 3 and 0.1 < sum(map(str.islower, word)) / sum(map(str.isalnum, word)) < 0.68


@cache
def _token() -> re.Pattern[str]:
    patterns: list[re.Pattern[str]] = [
        pattern
        for module, name in _DETECTORS.items()
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
    ]
    known = [f"(?i:{one.pattern})" if one.flags & re.I else one.pattern for one in patterns]
    # Issuers lengthen their tokens, so a match runs to the end of its word.
    shapes = "|".join([*_NOT_IN_THE_LIBRARY, *known])
    return re.compile(rf"(?:(?<![A-Za-z\d])|(?<=/bot))(?:{shapes})[\w-]*", re.ASCII)
