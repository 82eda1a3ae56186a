import csv
import json
import struct
from dataclasses import dataclass, field

from stepfinder.experiments.launch import load_config

_FILE_HEADER, _CHUNK_HEADER, _BLOCK = 7, 7, 32768
_ENDS_A_RECORD = (1, 4)


def job_config(folder, *overrides):
    return load_config("crossval", [f"output_dir={folder}", "seeds=[0]", "folds=2", *overrides])


def quick(corpus):
    return [
        *(f"data.train={corpus}", "model=paper", "encoder=bag_of_words"),
        *("trainer.max_epochs=1", "folds=2", "seeds=[0]"),
    ]


def read_epochs(folder):
    with (folder / "epochs.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class LoggedRun:
    """What an offline W&B run would upload."""

    folder: object
    run: object = None
    config: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    axes: dict = field(default_factory=dict)
    exit_code: int | None = None
    kinds: set = field(default_factory=set)

    def table(self, name):
        (path,) = (self.folder / "files/media/table").glob(f"{name}_*.table.json")
        stored = json.loads(path.read_text())
        return [dict(zip(stored["columns"], row, strict=True)) for row in stored["data"]]


def read_wandb(folder):
    import wandb

    wandb.teardown()  # Older releases write the file out only now.
    (path,) = folder.glob("wandb/offline-run-*/run-*.wandb")
    logged = LoggedRun(path.parent)
    for record in _records(path.read_bytes()):
        logged.kinds.add(kind := record.WhichOneof("record_type"))
        if kind == "run":
            logged.run = record.run
            logged.config |= _items(record.run.config.update)
        elif kind == "history":
            logged.history.append(_items(record.history.item))
        elif kind == "summary":
            logged.summary |= _items(record.summary.update)
        elif kind == "metric":
            logged.axes[record.metric.glob_name] = record.metric.step_metric
        elif kind == "exit":
            logged.exit_code = record.exit.exit_code
    return logged


def _items(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _records(content):
    """The file is a LevelDB log: chunks in blocks, a record in one chunk or several."""
    from wandb.proto.wandb_internal_pb2 import Record

    position, pending = _FILE_HEADER, b""
    while position + _CHUNK_HEADER <= len(content):
        if (room := _BLOCK - position % _BLOCK) < _CHUNK_HEADER:
            position += room
            continue
        _checksum, length, kind = struct.unpack_from("<IHB", content, position)
        position += _CHUNK_HEADER + length
        pending += content[position - length : position]
        if kind in _ENDS_A_RECORD:
            yield Record.FromString(pending)
            pending = b""
