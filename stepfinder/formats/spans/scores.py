"""A run's outcome, from the scores that people and evaluators attached to its trace."""

import re
from collections.abc import Iterable

from stepfinder.formats.outcomes import VERDICTS, is_rating
from stepfinder.formats.spans.span import Score, Span
from stepfinder.formats.values import Json, as_dict, as_flag, as_name, dicts, dig, first, snake

# A score of relevance or toxicity says nothing of whether the task was done.
_OF_THE_TASK = re.compile(
    r"(?:(?:is|task|goal|answer|final|qa)_)*(?:correct(?:ness)?|succe(?:ss|ssful|eded)|pass(?:ed)?"
    r"|(?:re)?solved|reward|accuracy|exact_match)|task_complet(?:ed|ion)"
)


def outcome(scores: Iterable[Score]) -> bool | None:
    """None unless the scores agree. One between 0 and 1 has no verdict without a threshold."""
    verdicts = {
        _verdict(_alone(s.value)) for s in scores if _OF_THE_TASK.fullmatch(snake(s.name[:80]))
    }
    return verdicts.pop() if len(verdicts) == 1 else None


def drop_ratings(spans: list[Span]) -> None:
    """If any trace of the file has a 4 under some name, then a 1 under it is no success."""
    rated = {
        score.name for span in spans for score in span.scores if is_rating(_alone(score.value))
    }
    for span in spans if rated else ():
        span.scores = [score for score in span.scores if score.name not in rated]


def _alone(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _verdict(value: object) -> bool | None:
    word = as_name(value).lower()
    # As a score, `error` says that the judge failed.
    return None if word == "error" else VERDICTS.get(word, as_flag(value))


def mlflow_scores(record: Json) -> list[Score]:
    """A trace's assessments, but for those overridden since, and the expected answers."""
    return [
        Score(as_name(first(one, "assessment_name", "name")), dig(one, "feedback", "value"), True)
        for one in dicts(record.get("assessments") or dig(record, "info", "assessments"))
        if one.get("feedback") and one.get("valid") is not False and not one.get("span_id")
    ]


def langfuse_scores(trace: Json) -> list[Score]:
    listed = [
        Score(as_name(one.get("name")), first(one, "stringValue", "string_value", "value"), True)
        for one in dicts(trace.get("scores"))
        if not first(one, "observationId", "observation_id")
    ]
    # The table of traces has a column for each score.
    columns = [
        key for key in trace if _OF_THE_TASK.fullmatch(key) and first(trace, key) is not None
    ]
    return listed + [Score(key, trace[key], True) for key in columns]


def langsmith_scores(run: Json) -> list[Score]:
    stats = as_dict(run.get("feedback_stats"))
    return [Score(name, dig(one, "avg")) for name, one in stats.items()]
