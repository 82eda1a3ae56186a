"""A network, a loss, a step feature and a callback. `conf/` names them for StepFinder."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn
from torch.nn import functional

from stepfinder import Trajectory


class Neighbours(nn.Module):
    """Scores a step from itself and the steps beside it."""

    def __init__(self, input_size: int, agent_size: int, width: int = 32) -> None:
        super().__init__()
        self.read = nn.Conv1d(input_size + agent_size, width, kernel_size=3, padding=1)
        self.score = nn.Sequential(nn.GELU(), nn.Dropout(0.3), nn.Linear(width, 1))

    def forward(self, content: Tensor, agent: Tensor, mask: Tensor) -> Tensor:
        steps = torch.cat([content, agent], dim=-1) * mask[..., None]
        scores: Tensor = self.score(self.read(steps.mT).mT)
        return scores.squeeze(-1)


def near_miss_loss(scores: Tensor, label: Tensor, spread: float = 0.5) -> Tensor:
    """Gives the steps around the labelled one a part of its credit."""
    distance = (torch.arange(scores.shape[1], device=scores.device) - label[:, None]).abs()
    return functional.cross_entropy(scores, (-distance / spread).softmax(dim=1))


def question_marks(run: Trajectory) -> list[float]:
    return [min(step.content.count("?"), 3) for step in run.steps]


class WeightNorm(Callback):
    """Adds a curve to every logger."""

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.log("train/weight_norm", nn.utils.get_total_norm(pl_module.parameters()).detach())
