"""Many attributions in; causes, changes against baselines and a gate out."""

from stepfinder.triage.result import Cause, CauseRun, Change, Triage

__all__ = ["Cause", "CauseRun", "Change", "Triage"]
