"""Block 1, temporal features: h_t from the steps' content.

Every module maps (batch, steps, features) and a mask of real steps to (batch, steps, 128).
"""

import torch
from torch import Tensor, nn

from stepfinder.models.config import HIDDEN_SIZE


class BidirectionalRNN(nn.Module):
    """Two layers in which padding reaches no real step.

    Packing would ensure that too, but is about twice as slow on a CPU. Here the backward pass
    reads each sequence reversed within its own length, so padding always comes last.
    """

    def __init__(self, cell: type[nn.LSTM | nn.GRU], input_size: int, dropout: float) -> None:
        super().__init__()
        self.ahead, self.back = (
            nn.ModuleList(
                cell(size, HIDDEN_SIZE // 2, batch_first=True) for size in (input_size, HIDDEN_SIZE)
            )
            for _ in range(2)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        order = _reversed_within_length(mask)

        def reverse(sequences: Tensor) -> Tensor:
            return sequences.flatten(0, 1).index_select(0, order).view(sequences.shape)

        for layer, (ahead, back) in enumerate(zip(self.ahead, self.back, strict=True)):
            if layer:
                steps = self.dropout(steps)
            # Many CPUs have no mixed-precision kernel for this. A GPU is not affected.
            with torch.autocast("cpu", enabled=False):
                steps = torch.cat([ahead(steps)[0], reverse(back(reverse(steps))[0])], dim=-1)
        return steps


class PerStepLinear(nn.Module):
    """The ablation without temporal features."""

    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, HIDDEN_SIZE)

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        features: Tensor = self.linear(steps)
        return features


def _reversed_within_length(mask: Tensor) -> Tensor:
    """Indices into the flattened batch."""
    batch, width = mask.shape
    position = torch.arange(width, device=mask.device)
    within = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - position, position)
    return (within + width * torch.arange(batch, device=mask.device)[:, None]).flatten()
