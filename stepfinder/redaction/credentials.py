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
    r"(?:hf|gsk|r8|npm|ntn|shpat|pcsk)_(?=[a-z]*+[A-Z\d])[A-Za-z\d]{20,}",
    r"(?:xai|pplx|tvly(?:-dev|-prod)?|nvapi|GOCSPX)-(?=[a-z]*+[A-Z\d])\w{20,}",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|hvs\.[\w-]{24,}|dapi[\da-f]{32}|xapp-\d-[\w-]{20,}",
    r"(?<!-)eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}",
)
_LONG_WORD = re.compile(r"[\w./:-]{20,}", re.ASCII)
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
