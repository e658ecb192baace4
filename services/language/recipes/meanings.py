"""The recipe for the lexicon: word vectors distilled from a sentence encoder, and the rarity of terms."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from sklearn.linear_model import Ridge

from services.language.meaning.lexicon import PART, RARITY_STEP
from services.language.ml.features import Floats, Lookup, form_of
from services.language.ml.terms import Bags, as_hashes, forms_of, term_of
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, Row, sources_of
from services.language.recipes.meaning_glosses import Gloss, gloss_vectors, health_words, written_glosses
from services.language.recipes.meaning_texts import word_design
from services.language.recipes.meanings_teacher import MODEL, encoded
from services.language.spelling import Speller
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

Messages = Mapping[str, list[list[str]]]

_DIMENSIONS = 128
_SENTENCES = 100_000
_FEWEST_USES = 5
_LISTED_WORDS = 35_000
_COMMON_IN_ENGLISH = 14
_UNRELATED_TO_ENGLISH = ("hat", "hau", "hinglish", "ibo", "swa", "yor")
_FOREIGN = 10
_GRAMMATICAL = 0.02
_LEVELS_PER_DEVIATION = 2.8
_SHRINKAGE = 0.5
_TOLERANCE = 1e-3
_RARITY_BUCKETS = 2**18
_RAREST = 1e-4
_SCORED_SOURCE = "injongo"
"""Reply suggestions are scored on this source. It is left out, so the score holds for lines never seen."""


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    mixed, *others = (
        [row for row in corpora.rows(f"{name}/train") if row["source"] != _SCORED_SOURCE]
        for name in ("variety", "typing", "sentiment")
    )
    in_english = [row for rows in (mixed, *others) for row in rows if row["variety"] == ENGLISH]
    listed = Speller(pack).english
    commonest = sorted(listed, key=lambda word: -listed[word])[:_LISTED_WORDS]
    sentences = sorted({" ".join(words(row["text"])) for row in in_english})
    english = _distilled(sentences, {*commonest, *health_words()})
    by_variety = defaultdict(list)
    for row in mixed:
        by_variety[row["variety"]].append(forms_of(row["text"]))
    dialect = corpora.rows("variety/lexicon")
    vectors = _without_false_friends(english, by_variety, listed)
    vectors |= gloss_vectors([*_dialect_glosses(dialect, english), *written_glosses()], english)

    rows = np.array([*vectors.values()])
    levels = (rows * _LEVELS_PER_DEVIATION / rows.std()).round().clip(-127, 127).astype(np.int8)
    terms = np.array([term_of(word) for word in vectors], np.uint32)
    arrays = {**Lookup.of(as_hashes(terms), levels).saved("vectors"), "rarities": _rarities(by_variety)}
    stems = sorted(word[1:] for word in vectors if word[0] == "-")
    return {PART: Part(arrays, {"stems": stems}, [*sources_of([*mixed, *in_english, *dialect]), MODEL])}


def _distilled(sentences: Sequence[str], wanted: Collection[str]) -> dict[str, Floats]:
    """Vectors whose sum over a sentence's words comes near to the encoder's vector for the sentence."""
    uses = Counter(word for sentence in sentences for word in set(sentence.split()))
    known = {*wanted, *(word for word, count in uses.items() if count >= _FEWEST_USES)}
    vocabulary = sorted(word for word in known if forms_of(word) == [word])
    usable = [sentence for sentence in sentences if 3 <= len(sentence.split()) <= 30]
    chosen = random.Random(0).sample(usable, min(_SENTENCES, len(usable)))

    targets, alone = (rows - rows.mean(axis=0) for rows in map(encoded, (chosen, vocabulary)))
    _, axes = np.linalg.eigh(targets.T @ targets / len(targets) + alone.T @ alone / len(alone))
    targets, alone = targets @ axes[:, -_DIMENSIONS:], alone @ axes[:, -_DIMENSIONS:]
    design = word_design([sentence.split() for sentence in chosen], vocabulary)
    # A word that few sentences use stays near to what the encoder makes of it alone.
    shares = np.array([uses[word] / len(sentences) for word in vocabulary], np.float32)
    vectors = alone * (0.0035 / (0.003 + shares))[:, None]
    ridge = Ridge(_SHRINKAGE, fit_intercept=False, solver="sparse_cg", tol=_TOLERANCE)
    vectors += ridge.fit(design, targets - design @ vectors).coef_.T
    return dict(zip(vocabulary, vectors, strict=True))


def _without_false_friends(
    english: Mapping[str, Floats], by_variety: Messages, listed: Mapping[str, int]
) -> dict[str, Floats]:
    """The encoder misreads other languages' words. The commonest are grammar: known, but without meaning."""
    shares = {
        variety: {word: count / len(messages) for word, count in Counter(chain(*map(set, messages))).items()}
        for variety, messages in by_variety.items()
    }
    vectors, nothing = dict(english), np.zeros(_DIMENSIONS, np.float32)
    for word in {word for variety in _UNRELATED_TO_ENGLISH for word in shares[variety] if word.isalpha()}:
        abroad = max(shares[variety].get(word, 0) for variety in _UNRELATED_TO_ENGLISH)
        at_home = max(shares[ENGLISH].get(word, 0), 1e-4)
        if abroad > _FOREIGN * at_home and listed.get(word, 0) < _COMMON_IN_ENGLISH:
            vectors[word] = nothing
            if abroad < _GRAMMATICAL:
                del vectors[word]
    return vectors


def _dialect_glosses(rows: Sequence[Row], english: Collection[str]) -> Iterator[Gloss]:
    for row in rows:
        if row["text"].isalpha() and form_of(row["text"]) not in english:
            yield form_of(row["text"]), words(row["english"].partition(".")[0])


def _rarities(by_variety: Messages) -> Floats:
    """Each variety counts alike, however many messages it has."""
    shares = [
        np.bincount((Bags.of(messages).terms >> 2) % _RARITY_BUCKETS, minlength=_RARITY_BUCKETS)
        / len(messages)
        for messages in by_variety.values()
    ]
    rarities: Floats = -np.log(np.mean(shares, axis=0).clip(max=0.5) + _RAREST)
    return (rarities / RARITY_STEP).round().astype(np.uint8)
