"""A pretrained model's files, and the pooling and length that they prescribe."""

import json
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepfinder.console import note
from stepfinder.errors import EncoderError
from stepfinder.features.encoders.base import EncoderConfig

_SMALL_FILES = [
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
]
_WEIGHTS = (
    ["model*.safetensors", "model.safetensors.index.json"],
    ["pytorch_model*.bin", "pytorch_model.bin.index.json"],
)
_POOLINGS = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "cls",
    "cls_token": "cls",
    "lasttoken": "last_token",
}
_LONGEST_INPUT = 8192


@dataclass(frozen=True)
class Checkpoint:
    config: EncoderConfig
    folder: Path
    architecture: dict[str, Any]
    pooling: str
    normalize: bool
    max_tokens: int

    @classmethod
    def open(cls, config: EncoderConfig) -> "Checkpoint":
        folder = local_folder(config.name) or _hub_folder(config)
        architecture = _read_json(folder / "config.json")
        if not architecture:
            raise EncoderError(f"{folder} is not a transformers model: it has no config.json.")
        modules = _read_json(folder / "modules.json") or []
        normalizes = any(module["type"].endswith("Normalize") for module in modules)
        return cls(
            config,
            folder,
            architecture,
            _pooling(folder, architecture) if config.pooling == "auto" else config.pooling,
            normalizes if config.normalize is None else config.normalize,
            config.max_tokens or _max_tokens(folder, architecture),
        )


def local_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if folder.is_absolute() or name.startswith("."):
        raise EncoderError(f"The encoder's folder {folder} does not exist.")
    return None


def download_again(folder: Path) -> str:
    """A snapshot holds only links, so in the Hub's cache the whole repository has to go."""
    cached = [parent.parent for parent in folder.parents if parent.name == "snapshots"]
    if not cached:
        return "If a file there is damaged, copy or download it again."
    return f"If the download is damaged, delete {cached[0]}, and the next run fetches it again."


def _hub_folder(config: EncoderConfig) -> Path:
    """The model's snapshot. Once it is complete, the network is left alone."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    def snapshot(patterns: list[str], *, offline: bool) -> Path:
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            folder = snapshot_download(
                config.name,
                revision=config.revision,
                allow_patterns=patterns,
                local_files_only=offline,
            )
        return Path(folder)

    try:
        cached = snapshot(_SMALL_FILES + _WEIGHTS[0], offline=True)
    except (OSError, ValueError):
        cached = None
    if cached and _is_complete(cached) and not _may_lack_settings(cached, config):
        return cached
    try:
        if not (cached and _is_complete(cached)):
            note(f"Downloading the encoder {config.name}; this happens once.")
        for weights in _WEIGHTS:
            if _is_complete(folder := snapshot(_SMALL_FILES + weights, offline=False)):
                return folder
        cause = "its files are missing or incomplete"
    except Exception as error:  # The Hub client raises errors of its own and of its HTTP library.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
    if cached and _is_complete(cached):
        return cached
    raise EncoderError(
        f"Cannot get the encoder {config.name} from the Hugging Face Hub ({cause}). Check the name "
        "and the network. Offline, copy it into the Hugging Face cache, or give a local folder."
    )


def _is_complete(folder: Path) -> bool:
    if not (folder / "config.json").is_file():
        return False
    if not any((folder / name).is_file() for name in ("tokenizer.json", "tokenizer_config.json")):
        return False
    for single in ("model.safetensors", "pytorch_model.bin"):
        shards = (_read_json(folder / f"{single}.index.json") or {}).get("weight_map", {})
        if all((folder / name).is_file() for name in set(shards.values()) or {single}):
            return True
    return False


def _may_lack_settings(folder: Path, config: EncoderConfig) -> bool:
    """Another program may have cached the weights without the files that give the pooling."""
    needs_settings = config.pooling == "auto" or None in (config.normalize, config.max_tokens)
    return needs_settings and not (folder / "1_Pooling" / "config.json").is_file()


def _pooling(folder: Path, architecture: dict[str, Any]) -> str:
    if settings := _read_json(folder / "1_Pooling" / "config.json"):
        stated = settings.get("pooling_mode") or [
            key.removeprefix("pooling_mode_")
            for key, chosen in settings.items()
            if key.startswith("pooling_mode_") and chosen
        ]
        mode = stated if isinstance(stated, str) else "+".join(stated)
        if mode not in _POOLINGS:
            raise EncoderError(
                f"{folder} pools by '{mode}', which StepFinder does not do. "
                "Set encoder.pooling to mean, cls or last_token."
            )
        return _POOLINGS[mode]
    causal = ("ForCausalLM", "LMHeadModel")
    is_causal = any(name.endswith(causal) for name in architecture.get("architectures") or [])
    return "last_token" if is_causal else "mean"


def _max_tokens(folder: Path, architecture: dict[str, Any]) -> int:
    limits = [
        (_read_json(folder / "sentence_bert_config.json") or {}).get("max_seq_length"),
        (_read_json(folder / "tokenizer_config.json") or {}).get("model_max_length"),
        architecture.get("max_position_embeddings") or architecture.get("n_positions"),
        _LONGEST_INPUT,
    ]
    return int(min(limit for limit in limits if limit))


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else None
    except ValueError as error:
        raise EncoderError(f"{path} is damaged ({error}). {download_again(path.parent)}") from error
