"""Padded batches, and the DataModule that serves examples that are ready."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from stepfinder.numerics import Floats
from stepfinder.training.example import Example

# One more pass through the network costs about as much as this many padded steps.
_PADDING_WORTH_A_GROUP = 400


class Padded(NamedTuple):
    content: Tensor
    agent: Tensor
    mask: Tensor
    offset: Tensor
    label: Tensor
    faulty: Tensor
    """True at the root cause, and at the log's other labelled faults."""


Batch = list[Padded]
"""One optimiser step's logs, in groups of similar length so that little of it is padding."""


def collate(examples: Sequence[Example]) -> Batch:
    ordered = sorted(examples, key=lambda example: len(example.offset))
    longest = len(ordered[-1].offset)
    saved = [count * (longest - len(one.offset)) for count, one in enumerate(ordered, start=1)]
    if max(saved) < _PADDING_WORTH_A_GROUP:
        return [pad(ordered)]
    cut = saved.index(max(saved)) + 1
    return collate(ordered[:cut]) + collate(ordered[cut:])


def pad(examples: Sequence[Example]) -> Padded:
    def padded(arrays: list[Floats]) -> Tensor:
        return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True)

    lengths = torch.tensor([len(example.offset) for example in examples])
    faulty = torch.zeros(len(examples), int(lengths.max()), dtype=torch.bool)
    for row, example in zip(faulty, examples, strict=True):
        row[[example.label, *example.other_faults]] = True
    return Padded(
        content=padded([example.inputs.content for example in examples]),
        agent=padded([example.inputs.agent for example in examples]),
        mask=torch.arange(int(lengths.max())) < lengths[:, None],
        offset=padded([example.offset for example in examples]),
        label=torch.tensor([example.label for example in examples]),
        faulty=faulty,
    )


class Examples(Dataset[Example]):
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Example:
        return self._examples[index]


class StepDataModule(LightningDataModule):
    def __init__(
        self, train: Sequence[Example], validation: Sequence[Example], batch_size: int, seed: int
    ) -> None:
        super().__init__()
        self.train, self.validation = train, validation
        self.batch_size, self.seed = batch_size, seed

    def train_dataloader(self) -> DataLoader[Example]:
        trainer, train = self.trainer, Examples(self.train)
        processes, rank = (trainer.world_size, trainer.global_rank) if trainer else (1, 0)
        # Also with one process: its order depends only on the seed and the epoch, so it resumes.
        sampler = DistributedSampler[Example](train, processes, rank, seed=self.seed)
        return loader(train, batch_size=max(self.batch_size // processes, 1), sampler=sampler)

    def val_dataloader(self) -> DataLoader[Example]:
        """Every process scores all of it: no log counts twice, and all stop at the same epoch."""
        ordered = sorted(self.validation, key=lambda example: len(example.offset))
        return loader(Examples(ordered), batch_size=self.batch_size)


def loader(examples: Examples, collate_fn: Any = collate, **options: Any) -> DataLoader[Example]:
    # Its own generator keeps the loader from drawing on the random numbers that dropout uses.
    return DataLoader(examples, collate_fn=collate_fn, generator=torch.Generator(), **options)
