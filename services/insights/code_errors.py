"""Correcting each code's share for the model's errors, as a yes-or-no question of its own.

The two ways are those of `shares`. There may be 12,000 shares on a page, too many to draw samples for. So
each count gets Wilson's interval, and their distances are added in squares (Zou and Donner's MOVER).
"""

from typing import NamedTuple

import numpy as np

from services.insights.field_columns import Numbers

_Z = 1.96
_HALVINGS = 10
_LEAST_SKILL = 0.1  # below it, a flag says too little about the truth to be divided by


class Estimates(NamedTuple):
    """Each is groups by answers."""

    share: Numbers
    low: Numbers
    high: Numbers

    @property
    def below(self) -> Numbers:
        return (self.share - self.low).clip(0)

    @property
    def above(self) -> Numbers:
        return (self.high - self.share).clip(0)

    def reversed(self) -> "Estimates":
        return Estimates(1 - self.share, 1 - self.high, 1 - self.low)


class Outcomes(NamedTuple):
    """How much of an audit sample had each, for each code."""

    found: Numbers
    missed: Numbers
    wrongly_given: Numbers
    rightly_left: Numbers


def corrected_codes(
    given: Numbers, sizes: Numbers, own: Outcomes, use_own: Numbers, line: Outcomes | None
) -> Estimates:
    """`given` is groups by source (model, people) by codes, out of `sizes`, which is groups by source."""
    size = sizes.sum(1, keepdims=True)
    by_model, by_people = (_wilson(given[:, source], sizes[:, source, None]) for source in (0, 1))
    weight = sizes[:, :1] / size

    def overall(true_of_the_models: Numbers) -> Estimates:
        return _wilson((weight * true_of_the_models + (1 - weight) * by_people.share) * size, size)

    audited = _by_predictive_values(by_model.share, own)
    found = _widened(overall(audited.share), weight * audited.below, weight * audited.above)
    if line is None:
        others = overall(by_model.share)
    else:
        unmixed = _by_error_rates(by_model, line)
        share = overall(unmixed.share).share
        below = np.hypot(weight * unmixed.below, (1 - weight) * by_people.below)
        above = np.hypot(weight * unmixed.above, (1 - weight) * by_people.above)
        others = _widened(Estimates(share, share, share), below, above)
    return Estimates(*np.where(use_own[:, None], found, others))


def _by_predictive_values(flagged: Numbers, sample: Outcomes) -> Estimates:
    """The interval is that of the sample alone."""
    if_given = _wilson(sample.wrongly_given, sample.wrongly_given + sample.found).reversed()
    if_left = _wilson(sample.missed, sample.missed + sample.rightly_left)
    share = flagged * if_given.share + (1 - flagged) * if_left.share
    below = np.hypot(flagged * if_given.below, (1 - flagged) * if_left.below)
    above = np.hypot(flagged * if_given.above, (1 - flagged) * if_left.above)
    return Estimates(share, share - below, share + above)


def _by_error_rates(flagged: Estimates, sample: Outcomes) -> Estimates:
    """Rogan and Gladen's correction. The interval holds every true share that could give the one seen."""
    recall = _wilson(sample.missed, sample.missed + sample.found).reversed()
    false_alarms = _wilson(sample.wrongly_given, sample.wrongly_given + sample.rightly_left)
    low = _least_true_share(flagged, recall, false_alarms)
    high = 1 - _least_true_share(flagged.reversed(), false_alarms.reversed(), recall.reversed())
    skill = recall.share - false_alarms.share
    unmixed = (flagged.share - false_alarms.share) / np.maximum(skill, _LEAST_SKILL)
    share = np.where(skill >= _LEAST_SKILL, unmixed, _by_predictive_values(flagged.share, sample).share)
    return Estimates(np.minimum(np.maximum(share, low), high), low, high)


def _least_true_share(flagged: Estimates, recall: Estimates, false_alarms: Estimates) -> Numbers:
    seen_error, recall_error, alarm_error = flagged.below**2, recall.above, false_alarms.above

    def is_too_small(true: Numbers) -> Numbers:
        expected = true * recall.share + (1 - true) * false_alarms.share
        chance = np.sqrt(seen_error + (true * recall_error) ** 2 + ((1 - true) * alarm_error) ** 2)
        too_small: Numbers = flagged.share - expected > chance
        return too_small

    least = np.zeros_like(flagged.share)
    is_above_zero = is_too_small(least)
    for step in 0.5 ** np.arange(1, _HALVINGS + 1):
        least += step * (is_above_zero & is_too_small(least + step))
    return least


def _widened(estimates: Estimates, below: Numbers, above: Numbers) -> Estimates:
    share = estimates.share
    low, high = share - np.hypot(estimates.below, below), share + np.hypot(estimates.above, above)
    return Estimates(share, low.clip(0, 1), high.clip(0, 1))


def _wilson(count: Numbers, out_of: Numbers) -> Estimates:
    """Out of none, the share is 0 and could be anything."""
    share = (count / np.maximum(out_of, 1e-9)).clip(0, 1)
    middle = (share * out_of + _Z**2 / 2) / (out_of + _Z**2)
    reach = _Z * np.sqrt(share * (1 - share) * out_of + _Z**2 / 4) / (out_of + _Z**2)
    return Estimates(share, middle - reach, middle + reach)
