"""Shares for a question that allows several answers, or has very many: each code is counted by itself."""

from functools import cached_property

import numpy as np
from sqlalchemy.orm import Session

from services.insights.code_errors import Estimates, Outcomes, corrected_codes
from services.insights.facts import Facts
from services.insights.field_columns import Numbers
from services.insights.figures import is_counted_by_code
from services.insights.headcount import Headcount
from services.insights.shares import AuditedRows, ChoiceCounter, ShareCounter
from services.language.ml.features import runs
from services.questions.catalogue import Question


def share_counter(session: Session, question: Question, most_rows: int) -> ShareCounter:
    return (CodeCounter if is_counted_by_code(question) else ChoiceCounter)(session, question, most_rows)


class CodeCounter(ShareCounter):
    """A cell is a code's number, its source, and whether it is a further code of the same message."""

    def _new_headcount(self, most_rows: int) -> Headcount:
        return Headcount(most_rows, odd_cells_repeat=True)

    @property
    def _cell_count(self) -> int:
        return 4 * (1 + len(self._answers))

    def _count(self, facts: Facts, rows: Numbers, buckets: Numbers) -> Numbers:
        sources, counts, codes = facts.codes(self._question, self._numbers)
        answered = sources.take(rows) > 0
        starts, rows = counts.cumsum(dtype=np.int64) - counts, rows[answered]
        lengths = counts.take(rows).astype(np.int64)
        cells = 4 * codes.take(runs(starts.take(rows), lengths)) + (2 * sources.take(rows) - 1).repeat(
            lengths
        )
        cells[lengths.cumsum() - lengths] -= 1
        contacts = facts["contact"].take(rows)
        self._headcount.add(contacts.repeat(lengths), buckets[answered].repeat(lengths), cells)
        return answered

    def _by_source(self, votes: Numbers) -> tuple[Numbers, Numbers]:
        cells = votes.reshape(len(votes), -1, 2, 2)
        return cells[:, 1:].sum(-1).transpose(0, 2, 1), cells[..., 0].sum(1)

    def _estimates(
        self, given: Numbers, sizes: Numbers, audited: AuditedRows, use_own: Numbers, line: Numbers | None
    ) -> Estimates:
        weights = np.zeros((len(given), len(self._sample)))
        np.add.at(weights, (audited.groups, audited.numbers), audited.weights)
        of_the_line = None if line is None else self._outcomes(np.bincount(line, minlength=len(self._sample)))
        return corrected_codes(given, sizes, self._outcomes(weights), use_own, of_the_line)

    def _outcomes(self, weights: Numbers) -> Outcomes:
        people, model = self._holds
        weights = weights.astype(np.float32)
        found, true, given = weights @ (people * model), weights @ people, weights @ model
        left = weights.sum(-1, keepdims=True) - true - given + found
        return Outcomes(*(np.maximum(each, 0) for each in (found, true - found, given - found, left)))

    @cached_property
    def _holds(self) -> Numbers:
        """Source (people, model) by message in the sample by code."""
        holds = np.zeros((2, len(self._sample), len(self._answers)), np.float32)
        places = [
            (source, row, code)
            for row, labels in enumerate(self._sample)
            for source, codes in enumerate(labels)
            for code in codes
        ]
        holds[tuple(np.array(places, int).reshape(-1, 3).T)] = 1
        return holds
