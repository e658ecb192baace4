"""What a crowd's votes come to, when each labeller is weighed by how reliable they turn out to be.

This is the Dawid-Skene model with two changes that matter when people have cast few votes: everyone starts
as an ordinary labeller, and a vote is weighed by the labeller's record on their other items alone.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from services.language.errors import Refusal

Item = TypeVar("Item", bound=Hashable)
Labeller = TypeVar("Labeller", bound=Hashable)
Name = TypeVar("Name", bound=Hashable)
Numbers = NDArray[np.floating]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

MAX_LABELS = 100
MAX_VOTES_BY_LABELS = 20_000_000
_USUAL_SKILL = 0.65
_PRIOR_VOTES = 2
"""How many votes of usual skill a labeller is credited with beforehand, for each true label."""
_PRIOR_ITEMS = 20
_MAX_ROUNDS = 30
_SETTLED = 1e-3
_MOST_SURE = 0.999
_TINY = 1e-12


class Verdict(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True)
class Consensus(Generic[Item, Labeller]):
    verdicts: dict[Item, Verdict]
    skills: dict[Labeller, float]
    """The probability that a labeller knows the answer and does not guess: 0 for one who taps at random."""


def consensus(
    votes: Iterable[tuple[Item, Labeller, str]], known: Mapping[Item, str] | None = None
) -> Consensus[Item, Labeller]:
    """A labeller's last vote on an item counts. A verdict is a `known` answer, or one that somebody gave."""
    cast = {(item, labeller): label for item, labeller, label in votes}
    if not cast:
        return Consensus({}, {})
    items, on = _numbered([item for item, _ in cast])
    labellers, by = _numbered([labeller for _, labeller in cast])
    certain = {items[item]: label for item, label in (known or {}).items() if item in items}
    labels = sorted({*cast.values(), *certain.values()})
    _check_size(len(cast), len(labels))
    numbers = {label: n for n, label in enumerate(labels)}
    said = np.array([numbers[label] for label in cast.values()])

    allowed = np.ones((len(labels), len(items)), bool)
    allowed[:, list(certain)] = np.eye(len(labels))[:, [numbers[label] for label in certain.values()]]
    # A vote that nothing checks says nothing of its labeller.
    checked = (np.bincount(on)[on] > 1) | np.isin(on, list(certain))
    probabilities, by_others = _weighed(on, by, said, allowed, checked)

    proposed = allowed & (allowed.sum(axis=0) == 1)
    proposed[said, on] = True
    best = (probabilities * proposed).argmax(axis=0)
    confidences = probabilities[best, np.arange(len(items))].clip(max=_MOST_SURE).round(3).tolist()
    verdicts = map(Verdict, (labels[n] for n in best), confidences)
    skills = _skills(by_others, by, said, checked).round(3).tolist()
    return Consensus(dict(zip(items, verdicts, strict=True)), dict(zip(labellers, skills, strict=True)))


def _numbered(names: list[Name]) -> tuple[dict[Name, int], Indices]:
    numbers = {name: n for n, name in enumerate(dict.fromkeys(names))}
    return numbers, np.array([numbers[name] for name in names])


def _check_size(votes: int, labels: int) -> None:
    if labels > MAX_LABELS:
        raise Refusal(
            f"The votes hold {labels:,} different labels, and the limit is {MAX_LABELS}. "
            "Check that the label column is the right one."
        )
    if votes * labels > MAX_VOTES_BY_LABELS:
        raise Refusal(
            f"With {labels} labels the limit is {MAX_VOTES_BY_LABELS // labels:,} votes. "
            "Split the file by item."
        )


def _weighed(
    on: Indices, by: Indices, said: Indices, allowed: Flags, checked: Flags
) -> tuple[Numbers, Numbers]:
    """How likely each label is for each item; and for each vote's item, were that vote not there.

    Both have a row for each label. Rows are worked on one at a time, so a million votes need little memory.
    """
    labels = len(allowed)
    _, habit = np.unique(by * labels + said, return_inverse=True)
    overall = _shares(np.bincount(said, minlength=labels)[:, None] + float(_PRIOR_VOTES))
    probabilities = _shares((np.array([np.bincount(on, said == n) for n in range(labels)]) + _TINY) * allowed)
    likelihoods = np.empty((labels, len(said)), np.float32)
    scores, asked = np.empty_like(probabilities), np.empty_like(probabilities)
    for _ in range(_MAX_ROUNDS):
        for n in range(labels):
            truths = probabilities[n, on] * checked
            prior = _PRIOR_VOTES * (_USUAL_SKILL * (said == n) + (1 - _USUAL_SKILL) / labels)
            said_so = np.bincount(habit, truths)[habit] - truths + prior
            met = np.bincount(by, truths)[by] - truths
            likelihoods[n] = said_so / (met + _PRIOR_VOTES)
            scores[n], asked[n] = np.bincount(on, np.log(likelihoods[n])), np.bincount(on, met)
        # What an item is likely to be depends on who was asked: Sheng speakers are not shown Jamaican.
        scores += np.log(asked + _PRIOR_ITEMS * overall)
        before = probabilities
        probabilities = _shares((np.exp(scores - scores.max(axis=0)) + _TINY) * allowed)
        if np.abs(probabilities - before).max() < _SETTLED:
            break
    for row, of_items in zip(likelihoods, probabilities, strict=True):
        row[:] = of_items[on] / row
    return probabilities, _shares(likelihoods)


def _skills(truths: Numbers, by: Indices, said: Indices, checked: Flags) -> Numbers:
    """How closely each labeller's checked votes follow what the others make of the same items.

    Always giving the commonest answer earns nothing.
    """
    usual = _shares(np.array([np.bincount(by, row * checked) for row in truths]) + _TINY)
    followed, possible = np.zeros((2, usual.shape[1]))
    for n, row in enumerate(truths):
        deviations = (row - usual[n, by]) * checked
        followed += np.bincount(by, deviations * (said == n))
        possible += np.bincount(by, deviations**2)
    skills: Numbers = (followed + _PRIOR_VOTES * _USUAL_SKILL) / (possible + _PRIOR_VOTES)
    return skills.clip(0, 1)


def _shares(odds: Numbers) -> Numbers:
    """In place."""
    odds /= odds.sum(axis=0)
    return odds
