"""Texts to token ids, and token ids to padded batches."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stepfinder.features.encoders.base import Encoded
from stepfinder.features.encoders.checkpoint import Checkpoint
from stepfinder.numerics import Floats, unit_rows

Ids = NDArray[np.int64]
_CHARACTERS_A_TOKEN = 6
# Tokenising takes about 300 bytes a character, and minified JSON or Chinese has no space to cut at.
_LONGEST_WORD = 1000
_MOST_CHARACTERS = 250_000
_SPACE = re.compile(r"\s")


class Tokens:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._tokenizer = _load_tokenizer(checkpoint)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(checkpoint.max_tokens)

    def of(self, texts: Sequence[str]) -> tuple[list[tuple[int, ...]], list[bool]]:
        """Each text's ids, and whether it was cut."""
        texts = [self._checkpoint.config.prefix + text for text in texts]
        # Tokenising the whole of a long text is wasted: its head nearly always fills the window.
        heads = [self._head(text) for text in texts]
        ids, cut = [], []
        encodings = self._tokenizer.encode_batch_fast(heads)
        for head, text, encoding in zip(heads, texts, encodings, strict=True):
            if len(head) < len(text) and not encoding.overflowing:
                encoding = self._tokenizer.encode(text[:_MOST_CHARACTERS])
            ids.append(tuple(encoding.ids))
            cut.append(bool(encoding.overflowing) or len(text) > _MOST_CHARACTERS)
        return ids, cut

    def encode(
        self, texts: Sequence[str], hidden_states: Callable[[Ids, Ids], Floats], batch_tokens: int
    ) -> Encoded:
        """Run a model, given as a function of ids and lengths, once for each distinct input."""
        ids, truncated = self.of(texts)
        vectors: dict[tuple[int, ...], Floats] = {}
        for batch in _batches_by_length(set(ids), batch_tokens):
            lengths = np.array([len(one) for one in batch])
            padded = np.zeros((len(batch), lengths.max()), dtype=np.int64)
            for row, one in zip(padded, batch, strict=True):
                row[: len(one)] = one
            pooled = _pool(hidden_states(padded, lengths), lengths, self._checkpoint.pooling)
            vectors.update(zip(batch, pooled, strict=True))
        stacked = np.stack([vectors[one] for one in ids])
        return Encoded(unit_rows(stacked) if self._checkpoint.normalize else stacked, truncated)

    def _head(self, text: str) -> str:
        enough = _CHARACTERS_A_TOKEN * self._checkpoint.max_tokens
        space = _SPACE.search(text, enough, enough + _LONGEST_WORD)
        return text[: space.start() if space else enough + _LONGEST_WORD]


def _load_tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    if (file := checkpoint.folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(file))
    from transformers import AutoTokenizer

    converted = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)
    return Tokenizer.from_str(converted.backend_tokenizer.to_str())


def _batches_by_length(
    inputs: set[tuple[int, ...]], batch_tokens: int
) -> Iterator[list[tuple[int, ...]]]:
    ordered = sorted(inputs, key=lambda ids: (-len(ids), ids))
    start = 0
    while start < len(ordered):
        size = max(1, batch_tokens // max(1, len(ordered[start])))
        yield ordered[start : start + size]
        start += size


def _pool(hidden: Floats, lengths: Ids, pooling: str) -> Floats:
    if pooling == "cls":
        return hidden[:, 0].copy()
    if pooling == "last_token":
        return hidden[np.arange(len(hidden)), lengths - 1]
    return np.stack(
        [one[:length].mean(axis=0) for one, length in zip(hidden, lengths, strict=True)]
    )
