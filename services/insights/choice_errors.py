"""Correcting the shares of a question with one answer for the model's errors, in the two ways of `shares`.

The intervals come from doing it again on draws from the Dirichlet posteriors of every count.
"""

import numpy as np

from services.insights.code_errors import Estimates
from services.insights.field_columns import Numbers

_DRAWS = 400
_IN_EACH_TAIL = 10
_ROUNDS = 60
_TINY = 1e-9


def corrected(
    votes: Numbers, confusions: Numbers, use_own: Numbers, line_confusion: Numbers | None
) -> Estimates:
    """`votes` is groups by source (model, people) by answers, and sums to each group's effective size.

    `confusions` is groups by the model's answer by people's answer. `line_confusion` is one such matrix.
    """
    rng = np.random.default_rng(0)  # the same data always gives the same figures
    answers = votes.shape[-1]

    def with_draws(counts: Numbers, prior: Numbers | float) -> Numbers:
        """The counts themselves come first."""
        return np.concatenate([counts[None], rng.standard_gamma(counts + prior, (_DRAWS, *counts.shape))])

    drawn = with_draws(votes, normalised(votes.sum(-1))[..., None] / 2)
    by_model, by_people = drawn[:, :, 0], drawn[:, :, 1]
    if use_own.any():
        rates = normalised(with_draws(confusions[use_own] + _TINY * np.eye(answers), 1 / answers))
        by_model[:, use_own] = (by_model[:, use_own, None] @ rates)[:, :, 0]
    if line_confusion is not None and not use_own.all():
        errors = normalised(with_draws(line_confusion.T + _TINY * np.eye(answers), 1 / answers))
        by_model[:, ~use_own] = _unmixed(by_model[:, ~use_own], errors, line_confusion.sum(0), rng)
    shares = normalised(by_model + by_people)
    low, high = np.sort(shares[1:], axis=0)[[_IN_EACH_TAIL, -1 - _IN_EACH_TAIL]]
    return Estimates(shares[0], np.minimum(low, shares[0]), np.maximum(high, shares[0]))


def _unmixed(seen: Numbers, errors: Numbers, usual: Numbers, rng: np.random.Generator) -> Numbers:
    """By expectation-maximisation, which keeps shares between 0 and 1 where inverting the matrix would not.

    Each draw starts somewhere else, loosely about the `usual` answers, so those that the model cannot tell
    apart get wide intervals.
    """
    true = rng.standard_gamma(len(usual) * normalised(usual + 1), seen.shape) + _TINY
    true[0] = seen[0] + _TINY
    backward = errors.transpose(0, 2, 1).copy()
    for _ in range(_ROUNDS):
        true *= (seen / (true @ errors + _TINY)) @ backward
    return true


def normalised(counts: Numbers) -> Numbers:
    shares: Numbers = counts / np.maximum(counts.sum(-1, keepdims=True), np.finfo(float).tiny)
    return shares
