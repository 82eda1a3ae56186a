"""Findings: claims about a run that a reader can verify from their quotes."""

from stepfinder.checks.failed_replies import error_in
from stepfinder.checks.finding import Evidence, Finding
from stepfinder.checks.quotes import quotes_are_verbatim
from stepfinder.checks.runner import KINDS, Check, CheckReport, Checks

__all__ = [
    "KINDS",
    "Check",
    "CheckReport",
    "Checks",
    "Evidence",
    "Finding",
    "error_in",
    "quotes_are_verbatim",
]
