"""Each answer's share of a group. A person counts once: if their messages differ, their vote is split.

Answers that people gave stand. The model's are corrected by the audit sample, in one of two ways:

- With enough of the sample inside the group, by what people said there when the model gave each answer.
  That assumes nothing about the model.
- Otherwise, by finding the true shares that the model's line-wide errors would turn into the shares seen.
  The first way's rates cannot be borrowed: they depend on the true shares, and would pull groups together.

The intervals come from doing it again on draws from the Dirichlet posteriors of every count.
"""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Row
from sqlalchemy.orm import Session

from models.learning import Task, TaskReason
from services.insights.blocks import BY_MODEL, BY_PERSON, answers_column
from services.insights.facts import Facts, IdSet
from services.insights.field_columns import Numbers
from services.insights.figures import FEWEST_AUDITED, MOST_GROUPS, Basis, Group, Share
from services.insights.headcount import Headcount, groups_of
from services.questions.catalogue import Question
from services.questions.samples import audit_sample

MOST_AUDITED = 2000  # the latest; more would narrow an interval by about a point
_LARGE_SAMPLE = 500
_LARGE_SAMPLE_SECONDS = 60
_DRAWS = 400
_IN_EACH_TAIL = 10
_ROUNDS = 60
_TINY = 1e-9

_large_samples: WeakKeyDictionary[object, dict[str, tuple[float, Sequence[Row[int, str, str]]]]] = (
    WeakKeyDictionary()
)


class ShownGroups(NamedTuple):
    groups: dict[int, Group]
    hidden: int
    left_off: int


class Estimates(NamedTuple):
    """Each is groups by answers."""

    share: Numbers
    low: Numbers
    high: Numbers


class ShareCounter:
    """One question's answers to the selected messages, and its audit sample."""

    def __init__(self, session: Session, question: Question, most_rows: int) -> None:
        self._options, self._column = question.options, answers_column(question.key)
        answers = [source + option for source in (BY_MODEL, BY_PERSON) for option in self._options]
        self._cells = {answer: cell for cell, answer in enumerate(answers, 1)}
        self._headcount = Headcount(most_rows)
        # For each message in the sample, its cell in the confusion matrix: the model's answer by people's.
        numbers, size = {option: number for number, option in enumerate(self._options)}, len(self._options)
        self._confusion_cells = {
            message: numbers[model] * size + numbers[people]
            for message, people, model in _sample(session, question.key)
            if people in numbers and model in numbers
        }
        self._sampled = IdSet(np.fromiter(self._confusion_cells, int))
        self._line_confusion = np.zeros(size**2, int)
        self._audited: list[Numbers] = []  # the contact, bucket and confusion cell of those that are selected

    def add(self, facts: Facts, rows: Numbers, buckets: Numbers, like_the_line: Numbers) -> None:
        """A message that is in two buckets is among the rows twice."""
        cells = facts.coded(self._column, lambda answer: self._cells.get(answer, 0)).take(rows)
        if not cells.all():
            rows, buckets, cells = (column[cells > 0] for column in (rows, buckets, cells))
        contacts, sampled = facts["contact"].take(rows), self._sampled.holds(facts["id"])
        self._headcount.add(contacts, buckets, cells - 1)
        np.add.at(self._line_confusion, self._confusion_cells_of(facts["id"][sampled & like_the_line]), 1)
        audited = np.flatnonzero(sampled.take(rows))
        confusion_cells = self._confusion_cells_of(facts["id"][rows[audited]])
        self._audited.append(np.stack([contacts[audited], buckets[audited], confusion_cells]))

    def _confusion_cells_of(self, ids: Numbers) -> Numbers:
        return np.fromiter(map(self._confusion_cells.__getitem__, ids.tolist()), int)

    def by_group(
        self,
        firsts: list[int],
        names: dict[int, str],
        per_person: bool,
        *,
        may_borrow: bool,
        others: Collection[int] = (),
    ) -> ShownGroups:
        """Of the groups that have names. `others` hold the messages that are in none of them."""
        size = len(self._options)
        counts = self._headcount.count(firsts, 2 * size, per_person)
        present = sorted((group for group in names if counts.people[group]), key=lambda n: -counts.people[n])
        hidden = self._headcount.hidden(firsts, counts.people, present, [*others, *present[MOST_GROUPS:]])
        large_enough = [group for group in present if group not in hidden]
        shown = large_enough[:MOST_GROUPS]
        found = ShownGroups(
            {}, hidden=len(present) - len(large_enough), left_off=len(large_enough) - len(shown)
        )
        if not shown:
            return found

        votes = counts.votes[shown].reshape(-1, 2, size)
        confusions, audited = self._confusions(firsts, per_person)
        borrows = may_borrow and self._line_confusion.sum() >= FEWEST_AUDITED
        line_confusion = self._line_confusion.reshape(size, size) if borrows else None
        estimates = corrected(votes, confusions[shown], audited[shown] >= FEWEST_AUDITED, line_confusion)
        for row, group in enumerate(shown):
            basis, sample = _basis(votes[row, 0].any(), int(audited[group]), line_confusion)
            figures = np.stack([*(each[row] for each in estimates), votes[row].sum(0) / votes[row].sum()])
            found.groups[group] = Group(
                name=names[group],
                people=int(counts.people[group]),
                messages=int(counts.rows[group]),
                basis=basis,
                audited=sample,
                shares=self._shares(figures, measured=basis != Basis.UNMEASURED),
            )
        return found

    def _confusions(self, firsts: list[int], per_person: bool) -> tuple[Numbers, Numbers]:
        """Each group's confusion matrix, and its part of the sample. A message weighs as its vote does."""
        contacts, buckets, cells = np.concatenate(self._audited, axis=1)
        owners, weights, size = groups_of(buckets, firsts), np.ones(len(buckets)), len(self._options)
        if per_person:
            weights /= self._headcount.run_lengths(contacts, owners, firsts)
            weights *= np.bincount(owners, weights)[owners] / np.bincount(owners, weights**2)[owners]
        matrices = np.bincount(owners * size**2 + cells, weights, minlength=len(firsts) * size**2)
        return matrices.reshape(-1, size, size), np.bincount(owners, minlength=len(firsts))

    def _shares(self, figures: Numbers, measured: bool) -> list[Share]:
        shares = []
        for option, (share, *interval, raw) in zip(self._options, figures.T.round(4).tolist(), strict=True):
            low, high = interval if measured else (None, None)
            shares.append(Share(answer=option, share=share, low=low, high=high, uncorrected=raw))
        return shares


def _basis(any_by_model: object, audited: int, line_confusion: Numbers | None) -> tuple[Basis, int]:
    if not any_by_model:
        return Basis.LABELLED, 0
    if audited >= FEWEST_AUDITED:
        return Basis.AUDITED, audited
    return (Basis.UNMEASURED, 0) if line_confusion is None else (Basis.BORROWED, int(line_confusion.sum()))


def _sample(session: Session, question: str) -> Sequence[Row[int, str, str]]:
    """Only what the line drew at random: imported labels may be for messages that someone picked.

    A large sample is slow to find, and a minute's labelling hardly moves it.
    """
    kept = _large_samples.setdefault(session.get_bind(), {})
    if question in kept and time.monotonic() < kept[question][0]:
        return kept[question][1]
    latest = (
        audit_sample(question)
        .where(Task.reason == TaskReason.AUDIT)
        .order_by(Task.id.desc())
        .limit(MOST_AUDITED)
    )
    if len(rows := session.connection().execute(latest).all()) >= _LARGE_SAMPLE:
        kept[question] = (time.monotonic() + _LARGE_SAMPLE_SECONDS, rows)
    return rows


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

    drawn = with_draws(votes, _normalised(votes.sum(-1))[..., None] / 2)
    by_model, by_people = drawn[:, :, 0], drawn[:, :, 1]
    if use_own.any():
        rates = _normalised(with_draws(confusions[use_own] + _TINY * np.eye(answers), 1 / answers))
        by_model[:, use_own] = (by_model[:, use_own, None] @ rates)[:, :, 0]
    if line_confusion is not None and not use_own.all():
        errors = _normalised(with_draws(line_confusion.T + _TINY * np.eye(answers), 1 / answers))
        by_model[:, ~use_own] = _unmixed(by_model[:, ~use_own], errors, line_confusion.sum(0), rng)
    shares = _normalised(by_model + by_people)
    low, high = np.sort(shares[1:], axis=0)[[_IN_EACH_TAIL, -1 - _IN_EACH_TAIL]]
    return Estimates(shares[0], np.minimum(low, shares[0]), np.maximum(high, shares[0]))


def _unmixed(seen: Numbers, errors: Numbers, usual: Numbers, rng: np.random.Generator) -> Numbers:
    """By expectation-maximisation, which keeps shares between 0 and 1 where inverting the matrix would not.

    Each draw starts somewhere else, loosely about the `usual` answers, so those that the model cannot tell
    apart get wide intervals.
    """
    true = rng.standard_gamma(len(usual) * _normalised(usual + 1), seen.shape) + _TINY
    true[0] = seen[0] + _TINY
    backward = errors.transpose(0, 2, 1).copy()
    for _ in range(_ROUNDS):
        true *= (seen / (true @ errors + _TINY)) @ backward
    return true


def _normalised(counts: Numbers) -> Numbers:
    shares: Numbers = counts / np.maximum(counts.sum(-1, keepdims=True), np.finfo(float).tiny)
    return shares
