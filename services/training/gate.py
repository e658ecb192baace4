"""Whether a candidate is no worse than the model that is live. The two are compared message by message."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from services.language.varieties import describe

if TYPE_CHECKING:
    from services.language.pack import Pack

AUDIT = "audit sample"
EXAMPLES = "held-out examples"
TRAINING = "training labels"
PROBES = "probe set"
ALL = ""
_SIGNIFICANT = 1.65  # a one-sided sign test at 5%
_LIKELY_WORSE = 1.0  # at 16%. With no leeway, half of the packs that change little would fail


class Trial(NamedTuple):
    """`live` and `candidate` differ in one model. It is not `strict` when the live pack must go anyway."""

    starter: "Pack"
    live: "Pack"
    candidate: "Pack"
    strict: bool = True


class PairedPrediction(NamedTuple):
    variety: str
    truth: str
    live: str
    candidate: str


class Comparison(NamedTuple):
    basis: str
    question: str
    variety: str
    messages: int
    right_before: int
    fixed: int
    broken: int
    worse: bool = False

    @property
    def right_after(self) -> int:
        return self.right_before + self.fixed - self.broken

    def __str__(self) -> str:
        within = f" in {describe(self.variety).name}" if self.variety else ""
        return (
            f"{self.question}{within} on the {self.basis}: "
            f"{self.right_before} right of {self.messages} before, {self.right_after} after"
        )


class GateResult(NamedTuple):
    """A model passes if there are no objections."""

    comparisons: list[Comparison]
    objections: list[str]

    @classmethod
    def of(cls, comparisons: list[Comparison]) -> "GateResult":
        return cls(comparisons, [f"It is worse at {one}." for one in comparisons if one.worse])


def compared(basis: str, question: str, pairs: Iterable[PairedPrediction]) -> list[Comparison]:
    """All varieties together, then each alone."""
    groups = defaultdict(list)
    for pair in pairs:
        outcome = pair.live == pair.truth, pair.candidate == pair.truth
        groups[ALL].append(outcome)
        groups[pair.variety].append(outcome)
    return [
        Comparison(
            basis,
            question,
            variety,
            len(outcomes),
            right_before=sum(before for before, _ in outcomes),
            fixed=outcomes.count((False, True)),
            broken=outcomes.count((True, False)),
        )
        for variety, outcomes in sorted(groups.items())
    ]


def with_regressions(comparisons: Sequence[Comparison], *, strict: bool = True) -> list[Comparison]:
    """Mark those that stop a candidate.

    No group may fall by more than chance explains. If `strict`, what was held out has less leeway in all.
    """
    whole = [one for one in comparisons if one.basis in (AUDIT, EXAMPLES) and one.variety == ALL]
    fell = strict and _fell(sum(one.fixed for one in whole), sum(one.broken for one in whole), _LIKELY_WORSE)
    return [
        one._replace(worse=_fell(one.fixed, one.broken, 0 if fell and one in whole else _SIGNIFICANT))
        for one in comparisons
    ]


def _fell(fixed: int, broken: int, deviations: float) -> bool:
    return broken - fixed > deviations * math.sqrt(broken + fixed)


def share_avoided(truths: Sequence[str], baseline: Sequence[str], answers: Sequence[str]) -> float:
    """How many fewer mistakes the answers make than the baseline, as a share of the baseline's."""
    before, after = (sum(map(str.__ne__, truths, given)) for given in (baseline, answers))
    return round(1 - after / before, 3) if before else 0
