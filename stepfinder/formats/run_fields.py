"""What a record says about its run as a whole: the task, the tools and the outcome."""

import math
from typing import Any

from stepfinder.formats.declared_tools import declared_tools
from stepfinder.formats.values import (
    Json,
    as_flag,
    as_list,
    as_name,
    as_text,
    decoded,
    fields,
    first,
    has_value,
)

_REQUEST_KEYS = ("request", "responses_create_params", "config", "tool_config", "response")
OUTCOME_FLAGS = ("is_correct", "is_corrected", "succeeded", "resolved", "passed")
_STATUSES = {
    **dict.fromkeys(("success", "succeeded", "passed", "pass"), True),
    **dict.fromkeys(("failed", "failure", "fail", "error"), False),
}


def run_fields(record: Json) -> dict[str, Any]:
    """Trajectory fields, but for the label, from a record whose keys are in snake case."""
    answer = next(
        (record[key] for key in ("ground_truth", "groundtruth") if has_value(record, key)), None
    )
    known: dict[str, Any] = {
        "question_id": as_name(first(record, "question_id", "task_id")) or None,
        "ground_truth": None if answer is None else as_text(answer),
        "roles": _roles(record.get("system_prompt")),
        "succeeded": _succeeded(record),
        "seed_log": as_name(record.get("seed_log")) or None,
        "trace_id": as_name(record.get("trace_id")) or None,
    }
    match record.get("redacted_from"):
        case [str(original), str(own)]:
            known["redacted_from"] = original, own
    # A logged request has them inside.
    holders = [record, *(fields(record[key]) for key in _REQUEST_KEYS if key in record)]
    if tools := list(filter(None, (first(each, "tools", "functions") for each in holders))):
        known["tools"] = declared_tools(tools)
    if has_value(record, "question"):
        known["question"] = _question(record["question"])
    return known


def _question(value: object) -> str:
    """A task given as an object also holds its tests and solution, which must not be read."""
    if isinstance(value, dict):
        value = first(value, "prompt", "question", "text", "task", "problem", "instruction")
    return as_text(value)


def _roles(value: object) -> dict[str, str]:
    value = decoded(value)
    # Parquet holds a mapping as pairs, or as a struct with a field for every agent of the file.
    pairs = value.items() if isinstance(value, dict) else as_list(value)
    return {
        str(pair[0]): as_text(pair[1])
        for pair in pairs
        if isinstance(pair, tuple) and len(pair) == 2 and pair[1] is not None
    }


def _succeeded(record: Json) -> bool | None:
    """A score other than 0 or 1 has no known scale, and `completed` says nothing of the answer."""
    if (reward := _number(record.get("reward"))) is not None:
        return reward > 1 - 1e-6
    for key in (*OUTCOME_FLAGS, "success", "score"):
        if (flag := as_flag(record.get(key))) is not None:
            return flag
    if record.get("state") == "max_steps_error":
        return False
    return _STATUSES.get(as_name(first(record, "outcome", "status")).lower())


def _number(value: object) -> float | None:
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
