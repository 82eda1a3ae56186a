"""Findings: claims about a run that a reader can verify from their quotes."""

from stepfinder.checks.finding import Evidence, Finding

__all__ = ["Evidence", "Finding"]
