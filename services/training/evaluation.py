"""Putting packs' answers to the built-in questions through the audit sample and the probe set."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from services.labelling.scores import Agreement
from services.language.analyser import Analyser
from services.language.dictionary import DictionaryEntry
from services.language.examples import probes
from services.language.pack import Pack
from services.questions.catalogue import SENTIMENT, VARIETY
from services.questions.samples import FEWEST_AUDITED
from services.training import gate
from services.training.data import Labelled, LabelledSplit
from services.training.gate import GateResult, Trial

BUILT_IN = (VARIETY, SENTIMENT)
_PARTS_READ = {VARIETY: (VARIETY,), SENTIMENT: (VARIETY, "spelling", SENTIMENT)}
_LEAST_KAPPA = 0.15
_LEAST_Z_SCORE = 3  # standard deviations
_TRAINING_LABELS_CHECKED = 1000
_ONE_VARIETY = 0.8
"""A line may truly write one variety this often, and then there is little to tell apart."""

Predictions = Mapping[str, list[str]]
"""One question's answers, by basis."""


class PackEvaluation:
    def __init__(
        self,
        splits: Mapping[str, LabelledSplit],
        expected: Collection[str] = (),
        dictionary: Sequence[DictionaryEntry] = (),
    ) -> None:
        self._splits, self._expected, self._dictionary = splits, expected, dictionary
        self._test_sets = {key: _test_sets(key, split) for key, split in splits.items()}
        self._predictions: dict[tuple[str, ...], Predictions] = {}

    def result(self, key: str, trial: Trial) -> GateResult:
        result = GateResult.of(self.compared(key, trial))
        if self._is_doubtful(key, trial):
            result.objections.append(
                "It does little better than chance, so the labels are unsound or too few."
            )
        return result

    def compared(self, key: str, trial: Trial) -> list[gate.Comparison]:
        live, candidate = self.predictions(key, trial.live), self.predictions(key, trial.candidate)
        comparisons = []
        for basis in (gate.AUDIT, gate.EXAMPLES, gate.PROBES):
            answers = zip(self._test_sets[key][basis], live[basis], candidate[basis], strict=True)
            pairs = (gate.PairedPrediction(row.variety, row.label, *given) for row, *given in answers)
            comparisons += gate.compared(basis, key, pairs)
        return gate.with_regressions(comparisons, strict=trial.strict)

    def gain(self, starter: Pack, pack: Pack) -> float:
        """On the line's own messages alone, since a model always does well on the file that taught it."""
        keys = [key for key, split in self._splits.items() if len(split.audit) >= FEWEST_AUDITED]
        before, after = (
            [answer for key in keys for answer in self.predictions(key, each)[gate.AUDIT]]
            for each in (starter, pack)
        )
        return gate.share_avoided(
            [one.label for key in keys for one in self._splits[key].audit], before, after
        )

    def predictions(self, key: str, pack: Pack) -> Predictions:
        known_by = (key, *(pack.entries[part]["sha256"] for part in _PARTS_READ[key]))
        if known_by not in self._predictions:
            on_the_line = Analyser(pack, self._expected, self._dictionary)
            # The probes stand for the varieties that this line does not expect, too.
            anywhere = Analyser(pack, (), self._dictionary) if self._expected else on_the_line
            self._predictions[known_by] = {
                basis: [getattr(found, key) for found in analyser.analyse([row.text for row in rows])]
                for basis, rows in self._test_sets[key].items()
                for analyser in [anywhere if basis == gate.PROBES else on_the_line]
            }
        return self._predictions[known_by]

    def _is_doubtful(self, key: str, trial: Trial) -> bool:
        """An audit sample that is as spoiled as the labels would favour the spoiled model.

        So some model must agree, far beyond chance, with labels that it has not learned from.
        """
        truths = Counter(one.label for one in self._splits[key].held_out)
        if key == VARIETY and max(truths.values()) > _ONE_VARIETY * truths.total():
            return False
        return not (
            self._convinces(key, trial.candidate, gate.AUDIT, gate.EXAMPLES)
            or self._convinces(key, trial.starter, gate.TRAINING)
        )

    def _convinces(self, key: str, pack: Pack, *bases: str) -> bool:
        truths = (one.label for basis in bases for one in self._test_sets[key][basis])
        answers = (answer for basis in bases for answer in self.predictions(key, pack)[basis])
        agreement = Agreement.of(Counter(zip(truths, answers, strict=True)))
        lead = agreement.matched - agreement.by_chance
        return (
            lead > _LEAST_Z_SCORE * math.sqrt(agreement.variance) and (agreement.kappa or 0) >= _LEAST_KAPPA
        )


def _test_sets(key: str, split: LabelledSplit) -> dict[str, Sequence[Labelled]]:
    return {
        gate.AUDIT: split.audit,
        gate.EXAMPLES: split.examples,
        gate.TRAINING: split.training[:_TRAINING_LABELS_CHECKED],
        gate.PROBES: [Labelled(one.text, getattr(one, key), one.variety) for one in probes()],
    }
