"""Frozen text encoders. Each is imported only when it has to run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stepfinder.errors import EncoderError, StepFinderError
from stepfinder.features.encoders.base import Encoded, Encoder, EncoderConfig
from stepfinder.parts import build

if TYPE_CHECKING:
    from stepfinder.features.encoders.checkpoint import Checkpoint

__all__ = ["Encoded", "Encoder", "EncoderConfig", "load_encoder"]


def load_encoder(config: EncoderConfig, *, avoid_torch: bool = False) -> Encoder:
    """With `avoid_torch`, a BERT model runs on NumPy, which starts several seconds sooner."""
    if config.arguments:
        return _Own(build(config.arguments))
    if config.kind == "bag_of_words":
        from stepfinder.features.encoders.bag_of_words import BagOfWords

        return BagOfWords()

    from stepfinder.features.encoders.checkpoint import Checkpoint, download_again

    checkpoint = Checkpoint.open(config)
    try:
        return _from_checkpoint(checkpoint, avoid_torch=avoid_torch)
    except StepFinderError:
        raise
    except Exception as error:  # tokenizers and safetensors raise bare Exceptions.
        raise EncoderError(
            f"The encoder {config.name} could not be loaded from {checkpoint.folder}: {error}. "
            f"{download_again(checkpoint.folder)}"
        ) from error


def _from_checkpoint(checkpoint: "Checkpoint", *, avoid_torch: bool) -> Encoder:
    if checkpoint.config.kind == "token_table":
        from stepfinder.features.encoders.token_table import TokenTable

        return TokenTable(checkpoint)
    if avoid_torch:
        from stepfinder.features.encoders.numpy_bert import NumpyBert

        if NumpyBert.can_run(checkpoint):
            return NumpyBert(checkpoint)

    from stepfinder.features.encoders.transformer import TransformerEncoder

    return TransformerEncoder(checkpoint)


class _Own:
    """A user's encoder, whose `encode` may return the bare vectors."""

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder

    def encode(self, texts: Sequence[str]) -> Encoded:
        encoded = self._encoder.encode(texts)
        if not isinstance(encoded, Encoded):
            encoded = Encoded(encoded, [False] * len(texts))
        return Encoded(np.asarray(encoded.vectors, dtype=np.float32), encoded.truncated)
