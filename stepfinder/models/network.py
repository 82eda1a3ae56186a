"""The StepFinder network: the method's blocks in order."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from stepfinder.errors import ConfigError
from stepfinder.features.projection import AGENT_SIZE, CONTENT_SIZE
from stepfinder.models.config import HIDDEN_SIZE, NetworkConfig
from stepfinder.models.interaction import AgentAwareInteraction
from stepfinder.models.score import StepScore
from stepfinder.models.sequence_baselines import StepTransformer, TemporalConvolution
from stepfinder.models.temporal import BidirectionalRNN, PerStepLinear
from stepfinder.parts import build

TEMPORAL_MODULES: dict[str, Callable[[int, float], nn.Module]] = {
    "lstm": partial(BidirectionalRNN, nn.LSTM),
    "linear": lambda input_size, _dropout: PerStepLinear(input_size),
    "gru": partial(BidirectionalRNN, nn.GRU),
    "tcn": TemporalConvolution,
    "transformer": StepTransformer,
}


class NetworkOutput(NamedTuple):
    scores: Tensor
    """z_t, and −∞ at padding."""
    states: Tensor | None
    """H_t. Without them there is no temporal-consistency loss."""


class StepFinderNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, input_size: int = CONTENT_SIZE) -> None:
        super().__init__()
        self.agent_input = config.agent_input
        self.input_norm = nn.LayerNorm(CONTENT_SIZE + AGENT_SIZE * config.agent_input)
        self.temporal = _temporal(config, input_size + AGENT_SIZE * config.agent_input)
        self.temporal_norm = nn.LayerNorm(HIDDEN_SIZE)
        self.interaction = AgentAwareInteraction(config.alpha) if config.interaction else None
        self.score = StepScore(config.beta, config.gamma, config.scales)

    def forward(self, content: Tensor, agent: Tensor, mask: Tensor) -> NetworkOutput:
        """`mask` is true at a log's real steps, which come before its padding."""
        # Extra features are standardised already, and would drown the text in a shared norm.
        text, features = content[..., :CONTENT_SIZE], content[..., CONTENT_SIZE:]
        inputs = self.input_norm(torch.cat([text, agent], dim=-1) if self.agent_input else text)
        hidden = self.temporal(torch.cat([inputs, features], dim=-1), mask)
        _require_shape(self.temporal, hidden, (*mask.shape, HIDDEN_SIZE))
        states = self.temporal_norm(hidden)
        if self.interaction is not None:
            states = self.interaction(states, agent, mask)
        return NetworkOutput(self.score(states, mask), states)


def build_network(config: NetworkConfig, input_size: int) -> nn.Module:
    """`input_size` is the width of `content`: the text's 128, and then any extra features."""
    if not config.net:
        return StepFinderNetwork(config, input_size)
    network: nn.Module = build(config.net, input_size=input_size, agent_size=AGENT_SIZE)
    return network


def run_network(network: nn.Module, content: Tensor, agent: Tensor, mask: Tensor) -> NetworkOutput:
    """A user's network may return its scores alone, with anything at the padding."""
    output = network(content, agent, mask)
    scores, states = output if isinstance(output, tuple) else (output, None)
    _require_shape(network, scores, tuple(mask.shape))
    if states is not None:
        _require_shape(network, states, (*mask.shape, HIDDEN_SIZE))
    return NetworkOutput(scores.float().masked_fill(~mask, -torch.inf), states)


def _temporal(config: NetworkConfig, input_size: int) -> nn.Module:
    if isinstance(config.temporal, str):
        return TEMPORAL_MODULES[config.temporal](input_size, config.dropout)
    module: nn.Module = build(config.temporal, input_size=input_size, dropout=config.dropout)
    return module


def _require_shape(module: nn.Module, output: object, shape: tuple[int, ...]) -> None:
    got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
    if got != shape:
        raise ConfigError(
            f"{type(module).__name__} returned {got} for {shape[0]} logs of {shape[1]} steps. "
            f"It must return a tensor of shape {shape}."
        )
