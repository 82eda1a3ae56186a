"""The outcomes file: which runs succeeded, by a grader that is not in the logs."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

from stepfinder.console import excerpt
from stepfinder.errors import LogError
from stepfinder.formats import LogFile
from stepfinder.formats.sources import Source
from stepfinder.formats.tables.columns import header_key
from stepfinder.formats.tables.rows import Header, read_rows
from stepfinder.formats.values import as_dict, as_flag, as_name, as_text

# The names of the two fields, the preferred first.
_ID = ("id", "run_id", "run", "trace_id")
_SUCCEEDED = ("succeeded", "success", "passed")
_WORDS = {
    **dict.fromkeys(("pass", "passed", "success", "succeeded", "ok", "t", "1,0"), True),
    **dict.fromkeys(("fail", "failed", "failure", "f", "0,0"), False),
    **dict.fromkeys(("", "-", "null", "none", "nan", "na", "n/a", "#n/a", "unknown", "\\n")),
}
_TITLE_LINES = 30
# Harbor knows a run by the name of its folder.
_IN_A_TRIAL = "/agent/trajectory"
_SHAPE = "Give CSV with the headers id and succeeded, or JSON Lines with those two fields."


def read_outcomes(path: str | os.PathLike[str]) -> dict[str, bool]:
    """Each id's outcome. A run whose `succeeded` is blank is left out."""
    outcomes: dict[str, bool] = {}
    try:
        log = LogFile(Source(Path(path).expanduser(), "").load())
        for place, name, value in _json_rows(log) if log.sample else _table_rows(log):
            outcome = _outcome(value, place)
            if outcome is None:
                continue
            if not name:
                raise LogError(
                    f"{place}: there is an outcome with no id. Add it, or remove the row."
                )
            if outcomes.setdefault(name, outcome) != outcome:
                raise LogError(
                    f"{place}: {excerpt(name)} both succeeded and failed. Remove one row."
                )
        if not outcomes:
            raise LogError(f"the file holds no outcomes. {_SHAPE}")
    except LogError as error:
        raise LogError(f"{os.fspath(path)}: {error}") from error
    return outcomes


def names_of(run_id: str, trace_id: str | None, source: str | None) -> list[str]:
    """What an outcomes file may call a run, the surest first."""
    _, is_part, own_id = run_id.rpartition("#")
    names = [run_id, trace_id]
    if is_part:
        # A number there may be only the run's place in its file.
        names.append(None if own_id.isdecimal() else own_id)
    elif source:
        files = source, f"./{source}", str(Path(source).absolute()), run_id + Path(source).suffix
        names += [*files, *(file.replace("/", "\\") for file in files)]
        names.append(run_id.removesuffix(_IN_A_TRIAL))
    return list(filter(None, names))


def _outcome(value: object, place: str) -> bool | None:
    text = as_text(value).strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    if (flag := as_flag(text.rstrip("0") + "0" if "." in text else text)) is None:
        raise LogError(f"{place}: succeeded is {excerpt(as_text(value), 40)!r}. Use true or false.")
    return flag


def _json_rows(log: LogFile) -> Iterator[tuple[str, str, object]]:
    for record in log.records():
        if record.damage:
            raise record.error()
        row, place = as_dict(record.value), record.place or "line 1"
        columns = _columns(list(row))
        if columns is None:
            raise LogError(f"{place}: the record lacks an id or a succeeded field. {_SHAPE}")
        name, value = (list(row.values())[position] for position in columns)
        yield place, as_name(name), value


def _table_rows(log: LogFile) -> Iterator[tuple[str, str, object]]:
    header, columns = _header(log)
    for line, cells in read_rows(log.data, header):
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        if any(map(str.strip, cells[len(header.cells) :])):
            raise LogError(f"line {line}: the row has more cells than the header. Quote its id.")
        name, value = (cells[at] if at < len(cells) else "" for at in columns)
        yield f"line {line}", name.strip(), value


def _header(log: LogFile) -> tuple[Header, tuple[int, int]]:
    for number, line in enumerate(log.head.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if columns := _columns(cells):
                return Header(cells, delimiter, number, {}), columns
    raise log.first_damage() or LogError(f"no header names both id and succeeded. {_SHAPE}")


def _columns(names: list[str]) -> tuple[int, int] | None:
    keys = list(map(header_key, names))
    found = [[keys.index(key) for key in known if key in keys] for known in (_ID, _SUCCEEDED)]
    return (found[0][0], found[1][0]) if all(found) else None
