"""Reading blocks as NumPy columns, and finding the rows that a selection takes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from services.contacts.fields import find_field
from services.core.preferences import Profile
from services.insights.blocks import (
    BY_MODEL,
    BY_PERSON,
    UNDATED,
    Blocks,
    Packed,
    answers_column,
    code_columns,
)
from services.insights.field_columns import FieldColumn, Numbers, gathered, numbers_in
from services.insights.selection import CODE, DIMENSIONS, FIELDS, FILTERS, Dimension, Selection, answers_of
from services.language.ml.features import runs
from services.questions.catalogue import VARIETY, Question, find_question

_SOURCES = {BY_MODEL: 1, BY_PERSON: 2}


def answer_numbers(question: Question) -> dict[str, int]:
    """From 1. A code that has just been renamed or merged may still be stored under its old name."""
    numbers = {answer: number for number, answer in enumerate(answers_of(question), 1)}
    return {old: numbers[now] for old, now in question.former_codes.items() if now in numbers} | numbers


class Facts:
    """One table of a few blocks: "incoming" or "replies"."""

    def __init__(self, blocks: Sequence[Packed], table: str) -> None:
        self._blocks, self._table = blocks, table
        self._numbers: dict[str, Numbers] = {}

    def __getitem__(self, column: str) -> Numbers:
        if column not in self._numbers:
            self._numbers[column] = np.concatenate([values for values, _ in self._parts(column)])
        return self._numbers[column]

    def coded(self, column: str, code: Callable[[str], int]) -> Numbers:
        """Each row's value as `code` numbers it, or 0 where it has none."""
        parts, number = [np.zeros(0, np.uint16)], cache(lambda name: 0 if name is None else code(name))
        for names, alike in groupby(self._parts(column), key=itemgetter(1)):
            codes = np.fromiter(map(number, names), np.uint16)
            parts.append(codes.take(np.concatenate([values for values, _ in alike])))
        return np.concatenate(parts)

    def dimension(self, name: str, code: Callable[[str], int]) -> Numbers:
        if name == VARIETY:
            return self.coded(answers_column(name), lambda answer: code(answer[1:]))
        return self.coded(name, code)

    def codes(self, question: Question, numbers: Mapping[str, int]) -> tuple[Numbers, Numbers, Numbers]:
        """Each row's source (none, model, person) and count of codes, and the codes' numbers end to end."""
        sources = self.coded(answers := answers_column(question.key), lambda given: _SOURCES.get(given[0], 0))
        if not question.several:
            return (
                sources,
                np.ones_like(sources),
                self.coded(answers, lambda given: numbers.get(given[1:], 0)),
            )
        counts, codes = code_columns(question.key)
        having = Facts([block for block in self._blocks if f"{self._table} {codes}" in block[0]], self._table)
        return sources, self.coded(counts, int), having.coded(codes, lambda code: numbers.get(code, 0))

    def is_asked(self, question: Question) -> Numbers:
        if not question.episodes:
            return np.ones(len(self["at"]), bool)
        return self.coded("episode", question.episodes.__contains__) > 0

    def have(self, question: Question, code: str) -> Numbers:
        numbers = answer_numbers(question)
        wanted = {name: 1 for name, number in numbers.items() if number == numbers.get(code)}
        sources, counts, codes = self.codes(question, wanted)
        having = np.zeros(len(counts), bool)
        having[counts.cumsum(dtype=np.int64).searchsorted(np.flatnonzero(codes), "right")] = True
        return having & (sources > 0) & self.is_asked(question)

    def _parts(self, column: str) -> list[tuple[Numbers, list[str | None]]]:
        parts: list[tuple[Numbers, list[str | None]]] = []
        for layout, packed in self._blocks:
            if place := layout.get(f"{self._table} {column}"):
                kind, offset, length, names = place
                parts.append((np.frombuffer(packed, kind, length, offset), names))
            else:  # a question that no message here has an answer to
                parts.append((np.zeros(layout[f"{self._table} at"][2], np.uint8), [None]))
        return parts


class IdSet:
    """Several times quicker than `np.isin`, since ids are dense."""

    def __init__(self, ids: Numbers) -> None:
        self._is_held = np.zeros(int(ids.max(initial=0)) + 2, bool)
        self._is_held[ids] = True

    def holds(self, ids: Numbers) -> Numbers:
        return self._is_held.take(ids, mode="clip")


class Filter:
    def __init__(self, session: Session, selection: Selection, zone: ZoneInfo) -> None:
        self._chosen, (self._start, self._end) = selection.chosen(), selection.window(zone)
        self._owners = {
            name: IdSet(_owners_with(session, DIMENSIONS[name], wanted))
            for name, wanted in self._chosen.items()
            if DIMENSIONS[name].owner_id is not None
        }
        key, _, self._code = (selection.code or "").partition(":")
        self._question = find_question(session, key) if key else None
        self._fields = []
        for key, groups in selection.chosen_groups().items():
            column = FieldColumn(session, find_field(session, key, counted=True))
            self._fields.append((column, np.array([False, *(group in groups for group in column.groups)])))

    def in_fields(self, facts: Facts, rows: Numbers) -> Numbers:
        """Those of the rows whose writers are in the chosen groups."""
        for column, is_wanted in self._fields:
            rows = rows[is_wanted.take(column.at(facts["contact"].take(rows), facts["at"].take(rows)))]
        return rows

    def at_any_time(self, facts: Facts, dimensions: Collection[str]) -> Numbers:
        """Whether each row has what was chosen in these dimensions."""
        taken = np.ones(len(facts["at"]), bool)
        for name in self._chosen.keys() & dimensions:
            if name in self._owners:
                taken &= self._owners[name].holds(facts[DIMENSIONS[name].owner])
            else:
                taken &= facts.dimension(name, self._chosen[name].__eq__).astype(bool)
        if self._question and CODE in dimensions:
            taken &= facts.have(self._question, self._code)
        if self._fields and FIELDS in dimensions:
            rows, taken = self.in_fields(facts, np.flatnonzero(taken)), np.zeros_like(taken)
            taken[rows] = True
        return taken

    def in_window(self, facts: Facts, dimensions: Collection[str]) -> Numbers:
        taken = self.at_any_time(facts, dimensions)
        if self._start or self._end:
            taken &= facts["at"] >= (int(self._start.timestamp()) if self._start else UNDATED + 1)
        if self._end:
            taken &= facts["at"] < int(self._end.timestamp())
        return taken


def counted_ids(session: Session, selection: Selection) -> Numbers | None:
    """Those of the messages that a chart counts, newest first. None while the blocks lag."""
    if not (blocks := Blocks(session)).up_to_date:
        return None
    wanted = Filter(session, selection, Profile.load(session).zone)
    batches = (Facts(batch, "incoming") for batch in blocks.batches())
    return np.sort(np.concatenate([facts["id"][wanted.in_window(facts, FILTERS)] for facts in batches]))[::-1]


class Join:
    """The values of a dimension that has its own table, by their owners' ids."""

    def __init__(self, session: Session, dimension: Dimension) -> None:
        self.values, self._owner = dimension.choices(session), dimension.owner
        each = [_owners_with(session, dimension, value) for value in self.values]
        owners = np.concatenate([np.zeros(0, np.uint32), *each])
        self._numbers = np.repeat(np.arange(len(each)), list(map(len, each)))[owners.argsort()]
        self._counts = np.append(np.bincount(owners), 0).astype(np.uint16)  # the 0 is for any later id
        self._starts = self._counts.cumsum(dtype=np.int32) - self._counts
        self.most_on_one = int(self._counts.max())

    def pairs(self, facts: Facts, rows: Numbers) -> tuple[Numbers, Numbers]:
        """For each value that each row has: the row's position among these, and the value's."""
        owners = facts[self._owner].take(rows)
        having = np.flatnonzero(self._counts.take(owners, mode="clip"))
        counts, starts = self._counts.take(owners[having]).astype(int), self._starts.take(owners[having])
        return np.repeat(having, counts), self._numbers.take(runs(starts, counts))


def _owners_with(session: Session, dimension: Dimension, value: str) -> Numbers:
    assert dimension.owner_id is not None
    return numbers_in(session.scalar(select(gathered(dimension.owner_id)).where(dimension.holds(value))))
