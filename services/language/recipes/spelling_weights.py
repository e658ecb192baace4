"""Learning the weights of `spelling.similarity` from labelled spellings.

Only half of the Hinglish groups and Swahili pairs are trained on. The rest are kept for scoring.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from services.language.recipes.corpora import Corpora
from services.language.spelling.similarity import MEASURES, candidate_pairs, edits, measures
from services.language.spelling.sounds import HINDI, SWAHILI
from services.language.spelling.usage import WordUsage
from services.language.varieties import ENGLISH

_REGULARISATION = 0.4
_NEGLIGIBLE = 0.03
EDITED_SOURCES = ("injongo", "tatoeba")


class LabelledUsage(NamedTuple):
    usage: WordUsage
    language: str
    same: Callable[[str, str], bool | None]
    """Whether a variant is a spelling of another word; None where no label says."""


def _is_in(standard: str, held_out: bool | None) -> bool:
    """None asks for both halves."""
    return held_out in (None, zlib.crc32(standard.encode()) % 2 == 1)


def hinglish_meanings(corpora: Corpora, *, held_out: bool | None) -> dict[str, set[str]]:
    """Each Roman spelling in the groups, with the Hindi words that it spells."""
    meanings = defaultdict(set)
    for group in corpora.rows("spelling/hinglish-groups"):
        for spelling in group["spellings"] if _is_in(group["word"], held_out) else ():
            meanings[spelling].add(group["word"])
    return dict(meanings)


def swahili_pairs(corpora: Corpora, *, held_out: bool | None) -> dict[str, str]:
    rows = corpora.rows("spelling/swahili-pairs")
    pairs = {row["variant"].lower().strip(): row["standard"].lower().strip() for row in rows}
    return {variant: standard for variant, standard in pairs.items() if _is_in(standard, held_out)}


def with_pairs(texts: list[str], pairs: Mapping[str, str]) -> WordUsage:
    """Traffic in which every listed variant occurs, and its standard more often."""
    listed = [word for variant, standard in pairs.items() for word in (variant, standard, standard)]
    return WordUsage((text, None) for text in texts + listed)


def training_sets(
    corpora: Corpora, usages: Mapping[str, WordUsage], swahili_texts: list[str]
) -> Iterator[LabelledUsage]:
    meanings = hinglish_meanings(corpora, held_out=False)

    def same_hindi(word: str, other: str) -> bool | None:
        return bool(meanings[word] & meanings[other]) if word in meanings and other in meanings else None

    yield LabelledUsage(WordUsage((word, None) for word in meanings), HINDI, same_hindi)
    yield LabelledUsage(usages[HINDI], HINDI, same_hindi)

    edited = (
        row["text"]
        for row in corpora.rows("typing/train")
        if row["variety"] == SWAHILI and row["source"] in EDITED_SOURCES
    )
    pairs = swahili_pairs(corpora, held_out=False)
    answers = {word: word for word in WordUsage((text, None) for text in edited).words} | pairs
    yield LabelledUsage(with_pairs(swahili_texts, pairs), SWAHILI, _same_by(answers))

    rows = corpora.rows("spelling/train")
    answers = {a: b for row in rows for a, b in zip(row["tokens"], row["normalised"], strict=True)}
    yield LabelledUsage(usages[ENGLISH], ENGLISH, _same_by(answers))


def learn_weights(sets: Iterator[LabelledUsage], settled: Container[str]) -> dict[str, float]:
    examples, answers = [], []
    for usage, language, same in sets:
        pairs = candidate_pairs(usage, settled)
        for (a, b), measured in zip(pairs.tolist(), measures(usage, pairs).tolist(), strict=True):
            if (answer := same(usage.words[a], usage.words[b])) is not None:
                features = defaultdict(float, zip(MEASURES, measured, strict=True))
                for name, value in edits(usage.words[a], usage.words[b], language):
                    features[name] += value
                examples.append(features)
                answers.append(answer)
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(examples)
    model = LogisticRegression(C=_REGULARISATION, fit_intercept=False, max_iter=1000).fit(matrix, answers)
    weights = zip(vectoriser.feature_names_, model.coef_[0].tolist(), strict=True)
    return {name: round(w, 3) for name, w in weights if abs(w) >= _NEGLIGIBLE or name in MEASURES}


def _same_by(standards: Mapping[str, str]) -> Callable[[str, str], bool | None]:
    def same(word: str, other: str) -> bool | None:
        return standards[word] == standards.get(other, other) != word if word in standards else None

    return same
