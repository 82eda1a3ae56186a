"""Inspect's evaluation logs, as `.eval` archives or JSON. Each sample and epoch is a run."""

import io
import json
from collections.abc import Iterator

from stepfinder.errors import LogError
from stepfinder.formats.agents.inspect_sample import read_sample
from stepfinder.formats.agents.splitting import Runs, opening
from stepfinder.formats.limits import check_size
from stepfinder.formats.log_file import LogFile, attempt
from stepfinder.formats.records import Record, listed, within
from stepfinder.formats.values import Json, as_dict, as_name, dig

# The header is written last, so an evaluation that is running or was killed has only the other.
_HEADERS = ("header.json", "_journal/start.json")


def detect(log: LogFile) -> bool:
    if log.zipped:
        return b"_journal/start.json" in log.zipped or (
            b"header.json" in log.zipped and b"_epoch_" in log.zipped
        )
    record = opening(log)
    return _is_sample(record) or ("version" in record and "task" in as_dict(record.get("eval")))


def read(log: LogFile) -> Runs:
    if log.zipped:
        yield from _samples(*_archive(log.zipped))
        return
    for record in log.records():
        header = as_dict(record.value)
        if record.damage or _is_sample(header):
            yield from _samples({}, iter([record]))
        else:
            samples = listed(header.get("samples"), within(record.place, "samples"))
            yield from _samples(header, iter(samples))


def _is_sample(record: Json) -> bool:
    return {"id", "epoch", "input", "target", "messages"} <= record.keys()


def _samples(header: Json, samples: Iterator[Record]) -> Runs:
    empty = True
    for sample in samples:
        empty = False
        if sample.damage:
            yield sample.error()
        else:
            yield attempt(sample.place, read_sample, as_dict(sample.value), sample.place, header)
    if empty:
        cause = as_name(dig(header, "error", "message"))
        raise LogError(
            f"this Inspect log has no samples{f': it failed with {cause}' * bool(cause)}. "
            "Run the evaluation again, without --no-log-samples."
        )


def _archive(data: bytes) -> tuple[Json, Iterator[Record]]:
    # Inspect compresses with Zstandard, which the standard zipfile reads from Python 3.14.
    from backports.zstd import zipfile

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise LogError(
            f"this Inspect log is cut off or damaged ({error}). Copy it again, once it is written."
        ) from error
    check_size(sum(member.file_size for member in archive.infolist()), unpacked=True)

    def member(name: str) -> Record:
        try:
            return Record(json.loads(archive.read(name)), name)
        except Exception as error:  # Each kind of compression has errors of its own.
            return Record(None, name, f"the sample is damaged ({error}). Copy the log again.")

    # A retried sample is stored twice under one name, and the name gives the later.
    names = dict.fromkeys(archive.namelist())
    header = next((member(name).value for name in _HEADERS if name in names), None)
    samples = [name for name in names if name.startswith("samples/") and name.endswith(".json")]
    # In the order of the JSON log, not in that in which they ended.
    return as_dict(header), map(member, sorted(samples, key=_epoch_and_id))


def _epoch_and_id(name: str) -> tuple[str, str]:
    sample, _, epoch = name.removeprefix("samples/").removesuffix(".json").rpartition("_epoch_")
    return epoch.zfill(20), sample.zfill(20) if sample.isdigit() else sample
