"""How a file is recognised, and split into its runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from stepfinder.errors import LogError
from stepfinder.formats.log_file import LogFile, attempt
from stepfinder.formats.record_labels import with_labels
from stepfinder.formats.records import Record
from stepfinder.formats.values import Json, as_dict, as_name
from stepfinder.trajectory import Trajectory

Runs = Iterator[Trajectory | LogError]


def opening(log: LogFile) -> Json:
    """The first record. One with a label is left to the reader whose steps the label counts."""
    record = as_dict(next(iter(log.sample), None))
    return {} if "mistake_step" in record else record


def objects(log: LogFile) -> list[Json]:
    """The first few records: enough to know a stream by, even if it has lost its start."""
    return [value for value in log.sample[:16] if isinstance(value, dict)]


def each_document(log: LogFile, build: Callable[[Json, str], Trajectory]) -> Runs:
    """For a format in which each record is a run. `build` is given the record and its place."""

    def annotated(value: Json, place: str) -> Trajectory:
        return with_labels(build(value, place), {"annotations": value.get("annotations")}, [])

    for record in log.records():
        if record.damage:
            yield record.error()
        else:
            yield attempt(record.place, annotated, as_dict(record.value), record.place)


def each_stream(
    log: LogFile,
    build: Callable[[list[Record]], Trajectory],
    session_id: Callable[[Json], object] = lambda _: None,
) -> Runs:
    """For a stream of events. Another run starts where a record names another session."""
    run: list[Record] = []
    current, has_events = "", False

    def named_run() -> Trajectory:
        ids = (as_name(session_id(as_dict(record.value))) for record in run)
        built = build(run)
        return replace(built, trace_id=next(filter(None, ids), built.trace_id))

    for record in log.records():
        named = as_name(session_id(as_dict(record.value)))
        # A forked session opens with its own header and then its parent's.
        if named and current and named != current and has_events:
            yield attempt("", named_run)
            run = []
        has_events = bool(run) and (not named or named == current)
        current = named or current
        run.append(record)
    yield attempt("", named_run)
