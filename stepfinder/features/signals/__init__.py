"""Cheap, explainable evidence about each step, read from the steps, question and prompts."""

from stepfinder.features.signals.compute import (
    SIGNAL_NAMES,
    SIGNALS,
    SIGNALS_VERSION,
    StepSignals,
    compute_signals,
)

__all__ = ["SIGNALS", "SIGNALS_VERSION", "SIGNAL_NAMES", "StepSignals", "compute_signals"]
