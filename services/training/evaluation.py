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
from services.training.data import Labelled, LabelledSplit

BUILT_IN = (VARIETY, SENTIMENT)
_LEAST_KAPPA = 0.15
_LEAST_Z_SCORE = 3  # standard deviations
_TRAINING_LABELS_CHECKED = 1000
_ONE_VARIETY = 0.8
"""A line may truly write one variety this often, and then there is little to tell apart."""

Predictions = Mapping[tuple[str, str], list[str]]
"""By basis and question."""


class GateResult(NamedTuple):
    comparisons: list[gate.Comparison]
    objections: list[str]


@dataclass(frozen=True)
class PackEvaluation:
    splits: Mapping[str, LabelledSplit]
    expected: Collection[str] = ()
    dictionary: Sequence[DictionaryEntry] = ()

    def predictions(self, pack: Pack) -> Predictions:
        on_the_line = Analyser(pack, self.expected, self.dictionary)
        # The probes stand for the varieties that this line does not expect, too.
        anywhere = Analyser(pack, (), self.dictionary) if self.expected else on_the_line
        return {
            (basis, key): [getattr(found, key) for found in analyser.analyse([row.text for row in rows])]
            for (basis, key), rows in self._test_sets.items()
            for analyser in [anywhere if basis == gate.PROBES else on_the_line]
        }

    def result(
        self, starter: Predictions, live: Predictions, candidate: Predictions, *, strict: bool = True
    ) -> GateResult:
        comparisons = []
        for (basis, key), rows in self._test_sets.items():
            answers = zip(rows, live[basis, key], candidate[basis, key], strict=True)
            if basis != gate.TRAINING:
                comparisons += gate.compared(
                    basis, key, (gate.PairedPrediction(r.variety, r.label, *a) for r, *a in answers)
                )
        comparisons = gate.with_regressions(comparisons, strict=strict)
        objections = [f"It is worse at {comparison}." for comparison in comparisons if comparison.worse]
        objections += [
            f"At {key} it does little better than chance, so the labels are unsound or too few."
            for key in self.splits
            if self._is_doubtful(key, starter, candidate)
        ]
        return GateResult(comparisons, objections)

    def gain(self, starter: Predictions, candidate: Predictions) -> float:
        truths = [one.label for found in self.splits.values() for one in found.audit]
        before, after = (
            [answer for key in self.splits for answer in given[gate.AUDIT, key]]
            for given in (starter, candidate)
        )
        return gate.share_avoided(truths, before, after)

    @cached_property
    def _test_sets(self) -> dict[tuple[str, str], Sequence[Labelled]]:
        test_sets: dict[tuple[str, str], Sequence[Labelled]] = {}
        for key, found in self.splits.items():
            test_sets |= {
                (gate.AUDIT, key): found.audit,
                (gate.TRAINING, key): found.training[:_TRAINING_LABELS_CHECKED],
            }
        for key in BUILT_IN:
            test_sets[gate.PROBES, key] = [
                Labelled(one.text, getattr(one, key), one.variety) for one in probes()
            ]
        return test_sets

    def _is_doubtful(self, key: str, starter: Predictions, candidate: Predictions) -> bool:
        """An audit sample that is as spoiled as the labels would favour the spoiled pack.

        So some model must agree, far beyond chance, with labels that it has not learned from.
        """
        truths = Counter(one.label for one in self.splits[key].audit)
        if key == VARIETY and max(truths.values()) > _ONE_VARIETY * truths.total():
            return False
        audited, untrained = (
            Agreement.of(
                Counter(zip((one.label for one in self._test_sets[test_set]), answers[test_set], strict=True))
            )
            for test_set, answers in (((gate.AUDIT, key), candidate), ((gate.TRAINING, key), starter))
        )
        return not (_is_convincing(audited) or _is_convincing(untrained))


def _is_convincing(agreement: Agreement) -> bool:
    lead = agreement.matched - agreement.by_chance
    return lead > _LEAST_Z_SCORE * math.sqrt(agreement.variance) and (agreement.kappa or 0) >= _LEAST_KAPPA
