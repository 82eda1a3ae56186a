"""CrewAI: its `output_log_file` in text and JSON, and (through `crewai_verbose`) its console."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from stepfinder.errors import LogError
from stepfinder.formats.consoles import crewai_verbose
from stepfinder.formats.consoles.headers import sections
from stepfinder.formats.log_file import LogFile, attempt
from stepfinder.formats.records import Record
from stepfinder.formats.transcript import Message, Transcript
from stepfinder.formats.values import as_name, as_text, as_time, fields, first
from stepfinder.trajectory import StepKind, Trajectory

_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_OLD_HEADER = re.compile(
    rf"^(?:{_TIME}: )?agent=(?P<agent>[^\n]{{0,200}}?)\n?(?P<time>{_TIME}): task=", re.MULTILINE
)
_OLD_STATUS = re.compile(rf"{_TIME}: status=(\w++)")
_HEADER = re.compile(rf'^(?P<time>{_TIME}): (?=task(?:_name)?=")', re.MULTILINE)
# Values are not escaped, so only this run of keys shows where the task's text ends.
_STATUS = re.compile(r'", status="(started|completed|failed)"(?:, output=")?')
# A crew starts its next task as the last one completes, so a longer pause is another run.
_PAUSE_BETWEEN_RUNS = timedelta(seconds=30)
_TEMPLATE_START = 32


@dataclass(frozen=True, slots=True)
class _Entry:
    agent: str
    status: str
    text: str
    """The task when it starts, and the output after that."""
    time: datetime | None
    place: str


def detect(log: LogFile) -> bool:
    if log.starts_as_data() and log.sample:
        return any(map(_is_json_entry, log.sample))
    return any(h.search(log.head) for h in (_HEADER, _OLD_HEADER)) or crewai_verbose.detect(
        log.head
    )


def read(log: LogFile) -> Iterator[Trajectory | LogError]:
    if log.starts_as_data() and log.sample:
        entries = _json_entries(log)
    elif _HEADER.search(log.head):
        entries = _text_entries(log)
    elif _OLD_HEADER.search(log.head):
        entries = _old_entries(log)
    else:
        yield from crewai_verbose.read(log.text)
        return
    for run in _runs(entries):
        yield attempt(run[0].place, _trajectory, run)


def _is_json_entry(value: object) -> bool:
    entry = fields(value)
    return {"task", "agent"} <= entry.keys() and entry.get("status") in ("started", "completed")


def _json_entries(log: LogFile) -> Iterator[_Entry]:
    for record in map(Record.tolerated, log.records()):
        entry = fields(record.value)
        status = as_name(entry.get("status"))
        if not status or "agent" not in entry:
            log.warnings.append(f"skipped a record that is not a task's entry ({record.place})")
            continue
        text = entry.get("task") if status == "started" else first(entry, "output", "error")
        time = as_time(entry.get("timestamp"))
        yield _Entry(as_name(entry["agent"]), status, as_text(text), time, record.place)


def _text_entries(log: LogFile) -> Iterator[_Entry]:
    for section in sections(log.text, _HEADER):
        status = _STATUS.search(section.body)
        if status is None:
            log.warnings.append(f"skipped an entry that is cut off ({section.place})")
            continue
        described, _, agent = section.body[: status.start()].rpartition('", agent="')
        task = described.partition(', task="')[2] or described.removeprefix('task="')
        output = section.body[status.end() :].rstrip().removesuffix('"')
        text = task if status[1] == "started" else output
        yield _Entry(agent.strip(), status[1], text, as_time(section.header["time"]), section.place)


def _old_entries(log: LogFile) -> Iterator[_Entry]:
    """In the log of 2024, a completed entry has the output under `task`."""
    for section in sections(log.text, _OLD_HEADER):
        status = _OLD_STATUS.search(section.body)
        if status is None:
            log.warnings.append(f"skipped an entry that is cut off ({section.place})")
            continue
        agent, time = section.header["agent"].strip(), as_time(section.header["time"])
        yield _Entry(agent, status[1], section.body[: status.start()], time, section.place)


def _runs(entries: Iterable[_Entry]) -> Iterator[list[_Entry]]:
    """Runs are appended to one file, with nothing between them."""
    run: list[_Entry] = []
    for entry in entries:
        if run and entry.status == "started" and _starts_again(run, entry):
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _starts_again(run: list[_Entry], entry: _Entry) -> bool:
    opening, last = run[0], run[-1]
    if entry.agent == opening.agent:
        # A task is a template, so with other inputs it still begins in the same way.
        length = None if last.agent == entry.agent else _TEMPLATE_START
        if entry.text[:length] == opening.text[:length]:
            return True
    return bool(entry.time and last.time and entry.time - last.time > _PAUSE_BETWEEN_RUNS)


def _trajectory(run: list[_Entry]) -> Trajectory:
    transcript = Transcript()
    unfinished: dict[str, list[str]] = {}
    for entry in run:
        message = Message(
            name=entry.agent, text=entry.text.strip(), time=entry.time, place=entry.place
        )
        places = unfinished.setdefault(entry.agent, [])
        if entry.status == "started":
            message.kind = StepKind.USER
            places.append(entry.place)
        else:
            message.error = entry.status != "completed" or None
            del places[-1:]
        transcript.add(message)
    for place in (place for places in unfinished.values() for place in places):
        transcript.warn("a task started and never completed, which suggests a crash", place)
    # A crew that crashed in its first task has logged nothing else.
    return transcript.finish(needs_agent=False)
