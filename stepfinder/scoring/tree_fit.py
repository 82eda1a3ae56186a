"""Whether boosted trees should join the linear model, decided on its inner folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from stepfinder.features.signals import StepSignals
from stepfinder.scoring.linear_fit import LinearFit, balance, is_clear_gain, log_likelihood
from stepfinder.scoring.linear_softmax import Floats
from stepfinder.scoring.tree_boosting import boost
from stepfinder.scoring.trees import TreeScorer

FEWEST_LOGS = 100
"""On fewer, inner folds are too small to tell a better learner from a lucky one."""
_FEWEST_QUESTIONS = 10
_SHARE = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class TreeFit:
    scorer: TreeScorer
    held_out_scores: list[Floats]
    """For each training log, those of both learners together, fitted without the log's fold."""


def fit_trees(
    signals: Sequence[StepSignals],
    labelled_steps: Sequence[int],
    linear: LinearFit,
    *,
    groups: Sequence[int],
    corpora: Sequence[Hashable],
    count: int,
    seed: int = 0,
) -> TreeFit | None:
    """None, unless the two learners' mean fits held-out logs clearly better than `linear` does."""
    if not count or len(signals) < FEWEST_LOGS or len(set(groups)) < _FEWEST_QUESTIONS:
        return None
    weights = balance(corpora)

    def without(fold: Sequence[int]) -> TreeScorer:
        kept = sorted(set(range(len(signals))).difference(fold))
        runs, steps = [signals[log] for log in kept], [labelled_steps[log] for log in kept]
        return boost(runs, steps, weights[kept], count=count, share=_SHARE, seed=seed)

    held_out = list(linear.held_out_scores)
    for fold in linear.folds:
        trees = without(fold)
        for log in fold:
            held_out[log] = trees.blend(held_out[log], signals[log])
    gains = [
        log_likelihood(both, step) - log_likelihood(alone, step)
        for both, alone, step in zip(held_out, linear.held_out_scores, labelled_steps, strict=True)
    ]
    by_question = np.bincount(np.unique(groups, return_inverse=True)[1], weights * gains)
    return TreeFit(without(()), held_out) if is_clear_gain(by_question.astype(float)) else None
