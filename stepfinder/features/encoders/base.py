"""What an encoder is, and how one is described."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from stepfinder.numerics import Floats
from stepfinder.parts import TARGET, Part, part_problems

CHOICES = {
    "kind": ("transformer", "token_table", "bag_of_words"),
    "pooling": ("auto", "mean", "cls", "last_token"),
    "reduction": ("pca", "prefix"),
    "precision": ("auto", "float32", "bfloat16", "float16"),
}


@dataclass
class EncoderConfig:
    """The keys of the `encoder` group. A None is read from the checkpoint's own files."""

    kind: str = "transformer"
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face Hub name or a local folder."""
    revision: str | None = None
    pooling: str = "auto"
    normalize: bool | None = None
    max_tokens: int | None = None
    layers: int | None = None
    """Stop after this many layers."""
    prefix: str = ""
    reduction: str = "pca"
    """`prefix` keeps the leading coordinates, which suits only encoders trained for it."""
    device: str = "auto"
    precision: str = "auto"
    batch_tokens: int | None = None
    arguments: Part = field(default_factory=dict)
    """The keys that are not named above: a user's own encoder."""
    features: dict[str, Part | None] = field(default_factory=dict)
    """The `features` group. It travels with the encoder, since both are read from every log."""

    @property
    def title(self) -> str:
        return str(self.arguments.get(TARGET, self.name))

    def problems(self) -> Iterator[str]:
        if self.arguments:
            yield from part_problems("", self.arguments)
        for key, allowed in CHOICES.items():
            if (value := getattr(self, key)) not in allowed:
                yield f"{key}={value} is not one of {', '.join(allowed)}"
        for key, least in (("max_tokens", 4), ("layers", 1), ("batch_tokens", 1)):
            if (value := getattr(self, key)) is not None and value < least:
                yield f"{key}={value} must be at least {least}"
        if self.kind != "transformer" and (self.layers or self.pooling not in ("auto", "mean")):
            yield f"kind={self.kind} has no layers or pooling to choose; add encoder=minilm"
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", self.device):
            yield f"device={self.device} is not one of auto, cpu, mps, cuda, cuda:N"


class Encoded(NamedTuple):
    vectors: Floats
    truncated: list[bool]


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Encoded:
        """One vector for each text. No text is blank."""
