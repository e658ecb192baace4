"""Each answer's share of a group. A person counts once: if their messages differ, their vote is split.

Answers that people gave stand. The model's are corrected by the audit sample, in one of two ways:

- With enough of the sample inside the group, by what people said there when the model gave each answer.
  That assumes nothing about the model.
- Otherwise, by finding the true shares that the model's line-wide errors would turn into the shares seen.
  The first way's rates cannot be borrowed: they depend on the true shares, and would pull groups together.
  The groups are then moved to agree with the first way's figure for all of them.

`choice_errors` and `code_errors` do the sums.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Row
from sqlalchemy.orm import Session

from models.learning import BETWEEN_CODES, Task, TaskReason
from services.insights.blocks import BY_MODEL, BY_PERSON, answers_column
from services.insights.choice_errors import corrected, normalised
from services.insights.code_errors import Estimates
from services.insights.episodes import MAX_EPISODES
from services.insights.facts import Facts, IdSet, answer_numbers
from services.insights.field_columns import Numbers
from services.insights.figures import FEWEST_AUDITED, MOST_GROUPS, Basis, Group, Share, is_counted_by_code
from services.insights.headcount import Headcount, groups_of
from services.insights.selection import answers_of
from services.questions.catalogue import SENTIMENT, VARIETY, Question
from services.questions.samples import audit_sample

MOST_AUDITED = 2000  # the latest; more would narrow an interval by about a point
MOST_AUDITED_BY_EPISODE = 12_000  # for the team's own questions, where each episode has a sample
_LARGE_SAMPLE = 500
_LARGE_SAMPLE_SECONDS = 60
_SHARES = TypeAdapter(list[Share])

_large_samples: WeakKeyDictionary[object, dict[str, tuple[float, Sequence[Row[int, str, str]]]]] = (
    WeakKeyDictionary()
)


class ShownGroups(NamedTuple):
    groups: dict[int, Group]
    hidden: int
    left_off: int


class AuditedRows(NamedTuple):
    """The messages of the audit sample that are in the groups that are shown."""

    groups: Numbers
    numbers: Numbers  # in the sample
    weights: Numbers


_NO_SAMPLE = AuditedRows(*np.zeros((3, 0), int))


class ShareCounter(ABC):
    """One question's answers to the selected messages, and its audit sample."""

    def __init__(self, session: Session, question: Question, most_rows: int) -> None:
        self._question = question
        self._answers, self._numbers = answers_of(question), answer_numbers(question)
        self._headcount = self._new_headcount(most_rows)
        rows = _sample(session, question.key)
        labels = {message: (self._numbered(people), self._numbered(model)) for message, people, model in rows}
        numbered = {message: both for message, both in labels.items() if all(both)}
        self._sample = list(numbered.values())
        self._in_sample = {message: number for number, message in enumerate(numbered)}
        self._sampled = IdSet(np.fromiter(numbered, int))
        self._of_the_line: list[Numbers] = []  # their numbers in the sample
        self._audited: list[Numbers] = []  # each selected one's contact, bucket, episode and number
        self._episodes: dict[str, int] = {}
        self._episode_sizes = np.zeros(1 + MAX_EPISODES, int)

    def _numbered(self, label: str) -> list[int]:
        codes = label.split(BETWEEN_CODES) if self._question.several else [label]
        return [self._numbers[code] - 1 for code in codes if code in self._numbers]

    @abstractmethod
    def _new_headcount(self, most_rows: int) -> Headcount: ...

    @property
    @abstractmethod
    def _cell_count(self) -> int: ...

    @abstractmethod
    def _count(self, facts: Facts, rows: Numbers, buckets: Numbers) -> Numbers:
        """Add the rows to the headcount. Return which of them have an answer."""

    @abstractmethod
    def _by_source(self, votes: Numbers) -> tuple[Numbers, Numbers]:
        """The votes as groups by source (model, people) by answers, and what each source's are out of."""

    @abstractmethod
    def _estimates(
        self, given: Numbers, sizes: Numbers, audited: AuditedRows, use_own: Numbers, line: Numbers | None
    ) -> Estimates:
        """`line` is the part of the sample that a group may borrow."""

    def add(self, facts: Facts, rows: Numbers, buckets: Numbers, like_the_line: Numbers) -> None:
        """A message that is in two buckets is among the rows twice."""
        sampled = self._sampled.holds(facts["id"])
        if self._audited and not len(rows) and not sampled.any():  # as most of a year is, to a report
            return
        if self._question.episodes:
            asked = facts.is_asked(self._question)
            sampled, buckets, rows = sampled & asked, buckets[asked.take(rows)], rows[asked.take(rows)]
        audited = np.flatnonzero(self._count(facts, rows, buckets) & sampled.take(rows))
        self._of_the_line.append(self._numbers_in_sample(facts["id"][sampled & like_the_line]))
        numbers = self._numbers_in_sample(facts["id"][rows[audited]])
        contacts, episodes = facts["contact"][rows[audited]], np.zeros_like(audited)
        if self._sample and not self._question.built_in:
            of_rows = facts.dimension("episode", self._episode_number).take(rows)
            self._episode_sizes += np.bincount(of_rows, minlength=len(self._episode_sizes))
            episodes = of_rows[audited]
        self._audited.append(np.stack([contacts, buckets[audited], episodes, numbers]))

    def _episode_number(self, name: str) -> int:
        return self._episodes.setdefault(name, min(len(self._episodes) + 1, MAX_EPISODES))

    def _numbers_in_sample(self, ids: Numbers) -> Numbers:
        return np.fromiter(map(self._in_sample.__getitem__, ids.tolist()), int)

    def by_group(
        self,
        firsts: list[int],
        names: dict[int, str],
        per_person: bool,
        *,
        may_borrow: bool,
        others: Collection[int] = (),
        overall: Group | None = None,
    ) -> ShownGroups:
        """Of the groups that have names. `others` hold the messages that are in none of them.

        With no `others`, the groups overlap, and group 0 has every message.
        """
        counts = self._headcount.count(firsts, self._cell_count, per_person)
        present = sorted((group for group in names if counts.people[group]), key=lambda n: -counts.people[n])
        hidden = self._headcount.hidden(firsts, counts.people, present, [*others, *present[MOST_GROUPS:]])
        large_enough = [group for group in present if group not in hidden]
        shown = large_enough[:MOST_GROUPS]
        found = ShownGroups(
            {}, hidden=len(present) - len(large_enough), left_off=len(large_enough) - len(shown)
        )
        if not shown:
            return found

        given, sizes = self._by_source(counts.votes[shown])
        audited = self._audited_in(shown, firsts, per_person)
        own = np.bincount(audited.groups, minlength=len(shown))
        whole = np.concatenate(self._of_the_line)
        line = whole if may_borrow and len(whole) >= FEWEST_AUDITED else None
        estimates = self._estimates(given, sizes, audited, own >= FEWEST_AUDITED, line)
        borrowers = (own < FEWEST_AUDITED) & (sizes[:, 0] > 0)
        if line is not None and borrowers.any() and overall and overall.basis == Basis.AUDITED:
            of_all = self._by_source(counts.votes.sum(0, keepdims=True) if others else counts.votes[:1])
            borrowed = self._estimates(*of_all, _NO_SAMPLE, np.array([False]), line).share
            parts = (counts.people / overall.people if per_person else counts.rows / overall.messages)[shown]
            by_people = given[:, 1] / sizes.sum(1, keepdims=True)
            moved = self._benchmarked(estimates, overall, borrowed, by_people, parts)
            estimates = Estimates(*np.where(borrowers[:, None], moved, estimates))
        uncorrected = given.sum(1) / sizes.sum(1, keepdims=True)
        for row, group in enumerate(shown):
            basis, sample = _basis(sizes[row, 0] > 0, int(own[row]), line)
            figures = np.stack([*(each[row] for each in estimates), uncorrected[row]], dtype=float)
            found.groups[group] = Group(
                name=names[group],
                people=int(counts.people[group]),
                messages=int(counts.rows[group]),
                basis=basis,
                audited=sample,
                shares=self._shares(figures, measured=basis != Basis.UNMEASURED),
            )
        return found

    def _benchmarked(
        self, groups: Estimates, overall: Group, borrowed: Numbers, by_people: Numbers, parts: Numbers
    ) -> Estimates:
        """Each moves by as much as borrowing is off for the total. None can hold more than the total."""
        total, most = np.array([(each.share, each.high) for each in overall.shares]).T
        shift = total - borrowed
        # Either way may be the wrong one, so the interval covers where it was and where it moves to.
        low, high = (groups.low + shift.clip(max=0)).clip(0), (groups.high + shift.clip(0)).clip(max=1)
        high = np.minimum(high, np.maximum(most / parts[:, None], low))
        share = np.maximum(groups.share + shift, by_people).clip(low, high)
        if not is_counted_by_code(self._question):
            share = normalised(share)
        return Estimates(share, np.minimum(low, share), np.maximum(high, share))

    def _audited_in(self, shown: list[int], firsts: list[int], per_person: bool) -> AuditedRows:
        """A message weighs as its vote does, and more in a large episode, whose sample is no larger.

        Each group's weights add up to Kish's effective size, in which one person's messages count together.
        """
        contacts, buckets, episodes, numbers = np.concatenate(self._audited, axis=1)
        owners = groups_of(buckets, firsts)
        weights = self._episode_sizes.clip(1)[episodes] / np.bincount(episodes)[episodes]
        if per_person:
            weights /= self._headcount.run_lengths(contacts, owners, firsts)
        _, people = np.unique(contacts * len(firsts) + owners, return_inverse=True)
        squares = np.bincount(owners, weights * np.bincount(people, weights)[people])
        weights *= np.bincount(owners, weights)[owners] / squares[owners]
        rows = np.full(len(firsts), -1)
        rows[shown] = np.arange(len(shown))
        return AuditedRows(*(column[rows[owners] >= 0] for column in (rows[owners], numbers, weights)))

    def _shares(self, figures: Numbers, measured: bool) -> list[Share]:
        shares, *interval, raws = figures.round(4).tolist()
        lows, highs = interval if measured else [[None] * len(shares)] * 2
        rows = zip(self._answers, shares, lows, highs, raws, strict=True)
        return _SHARES.validate_python(  # in one call, as there may be 200 for each of 60 groups
            {"answer": answer, "share": share, "low": low, "high": high, "uncorrected": raw}
            for answer, share, low, high, raw in rows
        )


class ChoiceCounter(ShareCounter):
    """For a question with one answer out of a few. A cell is an answer and its source."""

    def _new_headcount(self, most_rows: int) -> Headcount:
        return Headcount(most_rows)

    @property
    def _cell_count(self) -> int:
        return 2 * len(self._answers)

    def _count(self, facts: Facts, rows: Numbers, buckets: Numbers) -> Numbers:
        offsets = {BY_MODEL: 0, BY_PERSON: len(self._answers)}
        known = {source + name: n + by for source, by in offsets.items() for name, n in self._numbers.items()}
        column = facts.coded(answers_column(self._question.key), lambda answer: known.get(answer, 0))
        cells = column.take(rows)
        if not (answered := cells > 0).all():
            rows, buckets, cells = rows[answered], buckets[answered], cells[answered]
        self._headcount.add(facts["contact"].take(rows), buckets, cells - 1)
        return answered

    def _by_source(self, votes: Numbers) -> tuple[Numbers, Numbers]:
        given = votes.reshape(len(votes), 2, -1)
        return given, given.sum(-1)

    def _estimates(
        self, given: Numbers, sizes: Numbers, audited: AuditedRows, use_own: Numbers, line: Numbers | None
    ) -> Estimates:
        """A confusion matrix is the model's answer by people's."""
        size = len(self._answers)
        cells = np.array([model * size + people for [people], [model] in self._sample], int)
        own = np.bincount(
            audited.groups * size**2 + cells[audited.numbers], audited.weights, len(given) * size**2
        )
        of_the_line = (
            None if line is None else np.bincount(cells[line], minlength=size**2).reshape(size, size)
        )
        return corrected(given, own.reshape(-1, size, size), use_own, of_the_line)


def _basis(any_by_model: bool, audited: int, line: Numbers | None) -> tuple[Basis, int]:
    if not any_by_model:
        return Basis.LABELLED, 0
    if audited >= FEWEST_AUDITED:
        return Basis.AUDITED, audited
    return (Basis.UNMEASURED, 0) if line is None else (Basis.BORROWED, len(line))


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
        .limit(MOST_AUDITED if question in (VARIETY, SENTIMENT) else MOST_AUDITED_BY_EPISODE)
    )
    if len(rows := session.connection().execute(latest).all()) >= _LARGE_SAMPLE:
        kept[question] = (time.monotonic() + _LARGE_SAMPLE_SECONDS, rows)
    return rows
