"""Putting two packs through the audit sample and the probe set."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from services.labelling.scores import Agreement
from services.language.analyser import Analyser
from services.language.dictionary import DictionaryEntry
from services.language.examples import probes
from services.language.pack import Pack
from services.questions.catalogue import SENTIMENT, VARIETY
from services.training import gate
from services.training.data import Labelled, Lessons

BUILT_IN = (VARIETY, SENTIMENT)
_LEAST_KAPPA = 0.15
_BEYOND_LUCK = 3  # standard deviations
_LESSONS_CHECKED = 1000
_ONE_VARIETY = 0.8
"""A line may truly write one variety this often, and then there is little to tell apart."""

Answers = Mapping[tuple[str, str], list[str]]
"""By basis and question."""


class Marks(NamedTuple):
    comparisons: list[gate.Comparison]
    objections: list[str]


@dataclass(frozen=True)
class Exam:
    lessons: Mapping[str, Lessons]
    expected: Collection[str] = ()
    dictionary: Sequence[DictionaryEntry] = ()

    def sat_by(self, pack: Pack) -> Answers:
        on_the_line = Analyser(pack, self.expected, self.dictionary)
        # The probes stand for the varieties that this line does not expect, too.
        anywhere = Analyser(pack, (), self.dictionary) if self.expected else on_the_line
        return {
            (basis, key): [getattr(found, key) for found in analyser.analyse([row.text for row in rows])]
            for (basis, key), rows in self._papers.items()
            for analyser in [anywhere if basis == gate.PROBES else on_the_line]
        }

    def marked(self, starter: Answers, live: Answers, candidate: Answers, *, strict: bool = True) -> Marks:
        comparisons = []
        for (basis, key), rows in self._papers.items():
            answers = zip(rows, live[basis, key], candidate[basis, key], strict=True)
            if basis != gate.LESSONS:
                comparisons += gate.compared(
                    basis, key, (gate.Trial(r.variety, r.label, *a) for r, *a in answers)
                )
        comparisons = gate.judged(comparisons, strict=strict)
        objections = [f"It is worse at {comparison}." for comparison in comparisons if comparison.worse]
        objections += [
            f"At {key} it does little better than chance, so the labels are unsound or too few."
            for key in self.lessons
            if self._is_doubtful(key, starter, candidate)
        ]
        return Marks(comparisons, objections)

    def gain(self, starter: Answers, candidate: Answers) -> float:
        truths = [one.label for found in self.lessons.values() for one in found.audit]
        before, after = (
            [answer for key in self.lessons for answer in given[gate.AUDIT, key]]
            for given in (starter, candidate)
        )
        return gate.share_avoided(truths, before, after)

    @cached_property
    def _papers(self) -> dict[tuple[str, str], Sequence[Labelled]]:
        papers: dict[tuple[str, str], Sequence[Labelled]] = {}
        for key, found in self.lessons.items():
            papers |= {(gate.AUDIT, key): found.audit, (gate.LESSONS, key): found.training[:_LESSONS_CHECKED]}
        for key in BUILT_IN:
            papers[gate.PROBES, key] = [
                Labelled(one.text, getattr(one, key), one.variety) for one in probes()
            ]
        return papers

    def _is_doubtful(self, key: str, starter: Answers, candidate: Answers) -> bool:
        """An audit sample that is as spoiled as the labels would favour the spoiled pack.

        So some model must agree, beyond any luck, with labels that it has not learned from.
        """
        truths = Counter(one.label for one in self.lessons[key].audit)
        if key == VARIETY and max(truths.values()) > _ONE_VARIETY * truths.total():
            return False
        audited, taught = (
            Agreement.of(
                Counter(zip((one.label for one in self._papers[paper]), answers[paper], strict=True))
            )
            for paper, answers in (((gate.AUDIT, key), candidate), ((gate.LESSONS, key), starter))
        )
        return not (_is_convincing(audited) or _is_convincing(taught))


def _is_convincing(agreement: Agreement) -> bool:
    lead = agreement.matched - agreement.by_chance
    return lead > _BEYOND_LUCK * math.sqrt(agreement.variance) and (agreement.kappa or 0) >= _LEAST_KAPPA
