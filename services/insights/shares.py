"""Each answer's share of a group. A person counts once: if their messages differ, their vote is split."""

import time
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Row
from sqlalchemy.orm import Session

from models.learning import Task
from services.insights.columns import BY_MODEL, BY_PERSON, answers_column
from services.insights.correction import corrected
from services.insights.facts import Facts, IdSet, Numbers
from services.insights.figures import FEWEST_AUDITED, MOST_GROUPS, Basis, Group, Share
from services.insights.roll import Roll, groups_of
from services.language.text.anonymity import FEWEST_PEOPLE
from services.questions.catalogue import Question
from services.questions.samples import audit_sample

MOST_AUDITED = 2000  # the latest; more would narrow an interval by about a point
_LARGE_SAMPLE = 500
_LARGE_SAMPLE_SECONDS = 60

_large_samples: WeakKeyDictionary[object, dict[str, tuple[float, Sequence[Row[int, str, str]]]]] = (
    WeakKeyDictionary()
)


class Tally(NamedTuple):
    groups: dict[int, Group]
    hidden: int
    left_off: int


class Answers:
    """One question's answers to the selected messages, and its audit sample."""

    def __init__(self, session: Session, question: Question, most_rows: int) -> None:
        self._options, self._column = question.options, answers_column(question.key)
        answers = [source + option for source in (BY_MODEL, BY_PERSON) for option in self._options]
        self._cells = {answer: cell for cell, answer in enumerate(answers, 1)}
        self._roll = Roll(most_rows)
        # For each message in the sample, its cell in the table of the model's answers by people's.
        places, size = {option: place for place, option in enumerate(self._options)}, len(self._options)
        self._verdicts = {
            number: places[model] * size + places[people]
            for number, people, model in _sample(session, question.key)
            if people in places and model in places
        }
        self._sampled = IdSet(np.fromiter(self._verdicts, int))
        self._line_audit = np.zeros(size**2, int)
        self._audited: list[Numbers] = []  # the contact, place and verdict of those that are selected

    def add(self, facts: Facts, rows: Numbers, places: Numbers, like_the_line: Numbers) -> None:
        """A message that is in two places is among the rows twice."""
        cells = facts.coded(self._column, lambda answer: self._cells.get(answer, 0)).take(rows)
        if not cells.all():
            rows, places, cells = (column[cells > 0] for column in (rows, places, cells))
        contacts, sampled = facts["contact"].take(rows), self._sampled.holds(facts["id"])
        self._roll.add(contacts, places, cells - 1)
        np.add.at(self._line_audit, self._verdicts_on(facts["id"][sampled & like_the_line]), 1)
        audited = np.flatnonzero(sampled.take(rows))
        verdicts = self._verdicts_on(facts["id"][rows[audited]])
        self._audited.append(np.stack([contacts[audited], places[audited], verdicts]))

    def _verdicts_on(self, ids: Numbers) -> Numbers:
        return np.fromiter(map(self._verdicts.__getitem__, ids.tolist()), int)

    def tally(self, firsts: list[int], names: dict[int, str], per_person: bool, *, may_borrow: bool) -> Tally:
        """Of the groups that have names."""
        size = len(self._options)
        counts = self._roll.count(firsts, 2 * size, per_person)
        present = sorted((group for group in names if counts.people[group]), key=lambda n: -counts.people[n])
        large_enough = [group for group in present if counts.people[group] >= FEWEST_PEOPLE]
        shown = large_enough[:MOST_GROUPS]
        tally = Tally({}, hidden=len(present) - len(large_enough), left_off=len(large_enough) - len(shown))
        if not shown:
            return tally

        votes = counts.votes[shown].reshape(-1, 2, size)
        audits, audited = self._audits(firsts, per_person)
        borrows = may_borrow and self._line_audit.sum() >= FEWEST_AUDITED
        line_audit = self._line_audit.reshape(size, size) if borrows else None
        estimates = corrected(votes, audits[shown], audited[shown] >= FEWEST_AUDITED, line_audit)
        for place, group in enumerate(shown):
            basis, sample = _basis(votes[place, 0].any(), int(audited[group]), line_audit)
            figures = np.stack(
                [*(each[place] for each in estimates), votes[place].sum(0) / votes[place].sum()]
            )
            tally.groups[group] = Group(
                name=names[group],
                people=int(counts.people[group]),
                messages=int(counts.rows[group]),
                basis=basis,
                audited=sample,
                shares=self._shares(figures, measured=basis != Basis.UNMEASURED),
            )
        return tally

    def _audits(self, firsts: list[int], per_person: bool) -> tuple[Numbers, Numbers]:
        """Each group's table of verdicts, and their number. A verdict weighs as its vote does."""
        contacts, places, verdicts = np.concatenate(self._audited, axis=1)
        owners, weights, size = groups_of(places, firsts), np.ones(len(places)), len(self._options)
        if per_person:
            weights /= self._roll.run_lengths(contacts, owners, firsts)
            weights *= np.bincount(owners, weights)[owners] / np.bincount(owners, weights**2)[owners]
        tables = np.bincount(owners * size**2 + verdicts, weights, minlength=len(firsts) * size**2)
        return tables.reshape(-1, size, size), np.bincount(owners, minlength=len(firsts))

    def _shares(self, figures: Numbers, measured: bool) -> list[Share]:
        shares = []
        for option, (share, *interval, raw) in zip(self._options, figures.T.round(4).tolist(), strict=True):
            low, high = interval if measured else (None, None)
            shares.append(Share(answer=option, share=share, low=low, high=high, uncorrected=raw))
        return shares


def _basis(any_by_model: object, audited: int, line_audit: Numbers | None) -> tuple[Basis, int]:
    if not any_by_model:
        return Basis.LABELLED, 0
    if audited >= FEWEST_AUDITED:
        return Basis.AUDITED, audited
    return (Basis.UNMEASURED, 0) if line_audit is None else (Basis.BORROWED, int(line_audit.sum()))


def _sample(session: Session, question: str) -> Sequence[Row[int, str, str]]:
    """A large sample is slow to find among many imported labels, and a minute's labelling hardly moves it."""
    kept = _large_samples.setdefault(session.get_bind(), {})
    if question in kept and time.monotonic() < kept[question][0]:
        return kept[question][1]
    latest = audit_sample(question).order_by(Task.id.desc()).limit(MOST_AUDITED)
    if len(rows := session.connection().execute(latest).all()) >= _LARGE_SAMPLE:
        kept[question] = (time.monotonic() + _LARGE_SAMPLE_SECONDS, rows)
    return rows
