"""How good the model is and how well coders agree, from the blind sample alone."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy.orm import Session

from services.labelling.progress import Accuracy
from services.questions.catalogue import Question
from services.questions.samples import FEWEST_AUDITED
from services.themes.coding.sample import CodeDates, SampledMessage, blind_sample

_FEWEST_FOR_A_CODE = 5
# Krippendorff's own marks.
_VERDICTS = (
    (0.8, "good"),
    (0.667, "fair, so draw only careful conclusions"),
    (-math.inf, "poor, so talk about what each code means"),
)


class ModelQuality(NamedTuple):
    messages: int
    by_people: int
    by_model: int
    by_both: int
    waiting: int = 0
    """Coded messages that the model has not answered."""

    @property
    def is_measured(self) -> bool:
        return self.messages >= FEWEST_AUDITED

    @property
    def f1(self) -> float | None:
        return 2 * self.by_both / (self.by_people + self.by_model) if self.by_people else None

    @property
    def in_words(self) -> str:
        if self.messages + self.waiting < FEWEST_AUDITED:
            return f"The model is not measured yet. Code at least {FEWEST_AUDITED} of the random sample."
        if not self.is_measured:
            return "No model has answered the random sample yet. Code more messages for it to learn from."
        if not self.by_people:
            return f"People gave no code to the {self.messages:,} random messages, so they measure nothing."
        found = f"the model found {_share(self.by_both, self.by_people)} of the codes that people gave"
        sentences = [f"In {self.messages:,} random messages, {found}."]
        if self.by_model:
            sentences.append(f"Of the codes that it gave, {_share(self.by_both, self.by_model)} were right.")
        return " ".join(sentences)


class CoderAgreement(NamedTuple):
    messages: int
    """Those that two or more people coded."""
    same: int
    alpha: float | None
    """Krippendorff's: 1 is full agreement, and 0 no better than chance."""

    @property
    def in_words(self) -> str:
        if self.messages < FEWEST_AUDITED:
            return (
                "Agreement between coders is not measured yet. "
                f"Two people must each code the first {FEWEST_AUDITED} of the random sample, or more."
            )
        same = f"Coders chose exactly the same codes for {self.same:,} of {self.messages:,} random messages."
        if self.alpha is None:
            return same
        verdict = next(words for least, words in _VERDICTS if round(self.alpha, 2) >= least)
        return f"{same} Allowing for chance, their agreement is {self.alpha:.2f} out of 1. That is {verdict}."


class CodeQuality(NamedTuple):
    code: str
    model: ModelQuality
    alpha: float | None


class Quality(NamedTuple):
    model: ModelQuality
    agreement: CoderAgreement
    codes: list[CodeQuality]


def quality(session: Session, question: Question, episodes: Sequence[str] | None = None) -> Quality:
    """For these episodes, or for all the question's. The model is the one whose answers are in the log."""
    sample, dates = blind_sample(session, question, episodes), CodeDates(session, question)
    answered = [message for message in sample if message.model is not None]
    shared = [
        [(label.codes, dates.added_after(label.created_at)) for label in message.labels]
        for message in sample
        if len(message.labels) > 1
    ]
    codes, observed, expected = [], 0.0, 0.0
    for code in question.options:
        votes = [[code in given for given, unasked in labels if code not in unasked] for labels in shared]
        seen, by_chance = _disagreement([some for some in votes if len(some) > 1])
        observed, expected = observed + seen, expected + by_chance
        is_enough = len(shared) >= FEWEST_AUDITED and sum(map(any, votes)) >= _FEWEST_FOR_A_CODE
        alpha = _alpha(seen, by_chance) if is_enough else None
        codes.append(CodeQuality(code, _for_code(answered, code), alpha))
    model = ModelQuality(
        messages=len(answered),
        by_people=sum(each.model.by_people for each in codes),
        by_model=sum(each.model.by_model for each in codes),
        by_both=sum(each.model.by_both for each in codes),
        waiting=len(sample) - len(answered),
    )
    same = sum(map(_are_the_same, shared))
    return Quality(model, CoderAgreement(len(shared), same, _alpha(observed, expected)), codes)


def _for_code(answered: Sequence[SampledMessage], code: str) -> ModelQuality:
    pairs = Counter((code in m.people, code in (m.model or ())) for m in answered if code not in m.unasked)
    both = pairs[True, True]
    return ModelQuality(pairs.total(), both + pairs[True, False], both + pairs[False, True], both)


def _are_the_same(labels: Sequence[tuple[Sequence[str], frozenset[str]]]) -> bool:
    unasked = frozenset[str]().union(*(codes for _, codes in labels))
    return len({frozenset(given) - unasked for given, _ in labels}) == 1


def _disagreement(votes: Sequence[Sequence[bool]]) -> tuple[float, float]:
    """What was seen, and what chance would bring, from each message's votes for and against one code."""

    def differing_pairs(some: Sequence[bool]) -> float:
        return sum(some) * (len(some) - sum(some)) / max(len(some) - 1, 1)

    return sum(map(differing_pairs, votes)), differing_pairs([vote for some in votes for vote in some])


def _alpha(observed: float, expected: float) -> float | None:
    return 1 - observed / expected if expected else None


def _share(part: int, whole: int) -> str:
    low, high = Accuracy(whole, part).bounds
    return f"{part / whole:.0%} (probably {max(low, 0):.0%} to {high:.0%})"
