"""The way from paths to trajectories: find the files, choose a reader, name the runs."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise

from stepfinder.errors import LogError, MissingExtraError
from stepfinder.formats.limits import TOO_DEEP, check_steps
from stepfinder.formats.log_file import LogFile
from stepfinder.formats.registry import AGENTS, detect_format, reader_named, unknown_format
from stepfinder.formats.sources import Source, list_sources
from stepfinder.formats.tables.columns import checked_columns, header_key
from stepfinder.formats.text_calls import with_text_calls
from stepfinder.formats.values import as_dict, fields
from stepfinder.formats.well_formed import well_formed
from stepfinder.trajectory import Trajectory

PathName = str | os.PathLike[str]


def read(
    source: PathName,
    *,
    format: str | None = None,  # noqa: A002
    columns: Mapping[str, str] | None = None,
) -> list[Trajectory]:
    """The runs in a file, in a folder and below it, or on standard input (`"-"`).

    `format` overrides detection, and `columns` names a table's columns, as in
    `{"agent": "Speaker"}`. Raises one LogError that lists every bad file and run.
    """
    items = list(read_each([source], format=format, columns=columns))
    errors = [item for item in items if isinstance(item, LogError)]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        listing = "".join(f"\n  {error}" for error in errors)
        raise LogError(f"{os.fspath(source)}: {len(errors)} logs cannot be read:{listing}")
    return [item for item in items if isinstance(item, Trajectory)]


def read_each(
    sources: PathName | Iterable[PathName],
    *,
    format: str | None = None,  # noqa: A002
    columns: Mapping[str, str] | None = None,
) -> Iterator[Trajectory | LogError]:
    """Like `read`, one run at a time, with an error in the place of each bad file or run."""
    format_name = format.strip().lower() if format else None
    if format_name:
        reader_named(format_name)
    columns = checked_columns(columns or {})
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    uses: Counter[str] = Counter()
    nothing = True
    for source in list_sources(given):
        if isinstance(source, LogError):
            nothing = False
            yield source
            continue
        for item in _read_file(source, format_name, columns):
            nothing = False
            if isinstance(item, Trajectory):
                uses[item.id] += 1
                if uses[item.id] > 1:
                    item = replace(item, id=f"{item.id}~{uses[item.id]}")
            yield item
    if given and nothing:
        yield LogError(f"{os.fspath(given[0])}: the folder holds no log files. Check the path.")


def _read_file(
    source: Source, format_name: str | None, columns: Mapping[str, str]
) -> Iterator[Trajectory | LogError]:
    """Looks one run ahead: for a second run, and for what is noticed at the end of the file."""
    warnings: list[str] = []
    items = _caught(_runs(source, format_name, columns, warnings), source.name)
    for index, (item, following) in enumerate(pairwise(chain(items, [None]))):
        if isinstance(item, Trajectory):
            # Bad runs count, so repairing one renames no other.
            number = f"#{index}" if item.id == source.id and (index or following) else ""
            yield replace(item, id=item.id + number, warnings=(*warnings, *item.warnings))
            warnings.clear()
        elif item:
            yield item


def _caught(items: Iterator[Trajectory | LogError], name: str) -> Iterator[Trajectory | LogError]:
    try:
        for item in items:
            yield LogError(f"{name}: {item}") if isinstance(item, LogError) else item
    except Exception as error:
        # Whatever went wrong with this file, the rest of the batch is still read.
        problem = LogError(f"{name}: {_explain(error)}")
        problem.__cause__ = error
        yield problem


def _explain(error: Exception) -> str:
    match error:
        case LogError() | MissingExtraError():
            return str(error)
        case FileNotFoundError():
            return "there is no such file or folder. Check the path."
        case OSError():
            return f"the file cannot be read ({error.strerror or error})."
        case RecursionError():
            return TOO_DEEP
        case MemoryError():
            return "there is not enough memory to read it. Split it into files of whole runs."
    return f"the reader failed ({error!r}). That is a fault in the reader: please report it."


def _runs(
    source: Source, format_name: str | None, columns: Mapping[str, str], warnings: list[str]
) -> Iterator[Trajectory | LogError]:
    log = LogFile(source.load(), columns, source.path, warnings)
    own = _own_file(log)
    if own and source.in_folder:
        return
    name = format_name or detect_format(log)
    if name is None and source.in_folder and _is_outcomes_table(log):
        return
    if source.may_be_prose and not (name and reader_named(name).detect(log)):
        return
    if not (log.head.strip() or log.zipped or log.starts_as_data()):
        raise LogError("the file is empty. Check that the run wrote its log here.")
    if own:
        raise LogError(f"this is {own}")
    if name is None or (log.zipped and not reader_named(name).detect(log)):
        raise unknown_format(log)
    empty = True
    for item in reader_named(name).read(log):
        empty = False
        if isinstance(item, Trajectory):
            check_steps(len(item))
            item = well_formed(with_text_calls(item))
            own_id = f"#{item.id}" if item.id and name in AGENTS else ""
            item = replace(item, id=source.id + own_id, source=source.name, format=name)
        yield item
    if empty:
        advice = "Leave out --format to have it detected." if format_name else "Export it again."
        raise LogError(f"read as {name}, the file holds no steps. {advice}")


def _own_file(log: LogFile) -> str | None:
    """What it is, if it is one of the files that StepFinder keeps beside logs."""
    keys = as_dict(next(iter(log.sample), None)).keys() if log.starts_as_data() else set()
    if not keys or "history" in keys:
        return None
    if {"format_version", "labels"} <= keys:
        return "a labels file, not a log. Pass it to train as data.labels=FILE."
    if {"probabilities", "candidates"} <= keys or {"format_version", "causes"} <= keys:
        return "StepFinder's own result, not a log. Pass the logs that it was made from."
    return None


def _is_outcomes_table(log: LogFile) -> bool:
    cells = re.split(r"[,;\t|]", log.head.partition("\n")[0][:2000])
    keys = fields(log.sample[0]) if log.sample else map(header_key, cells)
    return {"id", "succeeded"} <= set(keys)
