"""Shares corrected for a model's errors, with intervals.

Answers that people gave stand. The model's are corrected by the audit sample, in one of two ways:

- With enough of the sample inside the group, by what people said there when the model gave each answer.
  That assumes nothing about the model.
- Otherwise, by finding the true shares that the model's line-wide errors would turn into the shares seen.
  The first way's rates cannot be borrowed: they depend on the true shares, and would pull groups together.

The intervals come from doing it again on draws from the Dirichlet posteriors of every count.
"""

from typing import NamedTuple

import numpy as np

from services.insights.facts import Numbers

_DRAWS = 400
_IN_EACH_TAIL = 10
_ROUNDS = 60
_TINY = 1e-9


class Estimates(NamedTuple):
    """Each is groups by answers."""

    share: Numbers
    low: Numbers
    high: Numbers


def corrected(votes: Numbers, audits: Numbers, use_own: Numbers, line_audit: Numbers | None) -> Estimates:
    """`votes` is groups by source (model, people) by answers, and sums to each group's effective size.

    `audits` is groups by the model's answer by people's answer. `line_audit` is one such table.
    """
    chance = np.random.default_rng(0)  # the same data always gives the same figures
    answers = votes.shape[-1]

    def with_draws(counts: Numbers, prior: Numbers | float) -> Numbers:
        """The counts themselves come first."""
        return np.concatenate([counts[None], chance.standard_gamma(counts + prior, (_DRAWS, *counts.shape))])

    drawn = with_draws(votes, _normalised(votes.sum(-1))[..., None] / 2)
    by_model, by_people = drawn[:, :, 0], drawn[:, :, 1]
    if use_own.any():
        rates = _normalised(with_draws(audits[use_own] + _TINY * np.eye(answers), 1 / answers))
        by_model[:, use_own] = (by_model[:, use_own, None] @ rates)[:, :, 0]
    if line_audit is not None and not use_own.all():
        errors = _normalised(with_draws(line_audit.T + _TINY * np.eye(answers), 1 / answers))
        by_model[:, ~use_own] = _unmixed(by_model[:, ~use_own], errors, line_audit.sum(0), chance)
    shares = _normalised(by_model + by_people)
    low, high = np.sort(shares[1:], axis=0)[[_IN_EACH_TAIL, -1 - _IN_EACH_TAIL]]
    return Estimates(shares[0], np.minimum(low, shares[0]), np.maximum(high, shares[0]))


def _unmixed(seen: Numbers, errors: Numbers, usual: Numbers, chance: np.random.Generator) -> Numbers:
    """By expectation-maximisation, which keeps shares between 0 and 1 where inverting the matrix would not.

    Each draw starts somewhere else, loosely about the `usual` answers, so those that the model cannot tell
    apart get wide intervals.
    """
    true = chance.standard_gamma(len(usual) * _normalised(usual + 1), seen.shape) + _TINY
    true[0] = seen[0] + _TINY
    backward = errors.transpose(0, 2, 1).copy()
    for _ in range(_ROUNDS):
        true *= (seen / (true @ errors + _TINY)) @ backward
    return true


def _normalised(counts: Numbers) -> Numbers:
    shares: Numbers = counts / np.maximum(counts.sum(-1, keepdims=True), np.finfo(float).tiny)
    return shares
