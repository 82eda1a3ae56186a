"""BIG-Bench Mistake: one model's reasoning chains, each with its first mistake marked."""

import json
from pathlib import Path
from typing import Any

from stepfinder.errors import LogError
from stepfinder.trajectory import Label, Step, Trajectory

TASKS = (
    "dyck_languages",
    "logical_deduction",
    "multistep_arithmetic",
    "tracking_shuffled_objects",
    "word_sorting",
)
SPEAKER = "Model"


def read_wrong_chains(folder: Path) -> list[Trajectory]:
    """The chains that have a mistake and end in a wrong answer. Some recover, and are left out."""
    chains = []
    for task in TASKS:
        path = folder / f"{task}.jsonl"
        try:
            for number, record in enumerate(map(json.loads, path.read_bytes().splitlines())):
                wrong = (record["answer"] or "").strip() != record["target"]
                if wrong and record["mistake_index"] is not None:
                    chains.append(_chain(record, f"{task}#{number}", path))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise LogError(
                f"{path}: missing or damaged ({error!r}). Fetch it again with "
                "`stepfinder download big_bench_mistake --force`."
            ) from error
    return chains


def _chain(record: dict[str, Any], name: str, path: Path) -> Trajectory:
    return Trajectory(
        name,
        tuple(Step(SPEAKER, text) for text in record["steps"]),
        question=record["input"],
        label=Label(record["mistake_index"], SPEAKER, type=path.stem),
        ground_truth=record["target"],
        succeeded=False,
        source=str(path),
    )
