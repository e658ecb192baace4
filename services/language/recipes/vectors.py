"""The recipe for the pack's word vectors, distilled from the encoder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from services.language.errors import Refusal
from services.language.meaning import space
from services.language.meaning.download import MODEL
from services.language.meaning.encoder import Encoder
from services.language.meaning.installation import load
from services.language.meaning.location import encoder_folder
from services.language.meaning.word_vectors import DIMENSIONS, MIDDLE_LEVEL, PART, endings, outline
from services.language.ml.features import Arrays, Floats, Lookup, unit
from services.language.ml.terms import as_hashes, forms_of, term_of
from services.language.pack import Pack, Part
from services.language.recipes import meaning_glosses, meaning_texts
from services.language.recipes.corpora import Corpora, sources_of
from services.language.spelling import Speller
from services.language.varieties import ENGLISH

_WHITENING = 0.35
"""At 0 each axis keeps its spread. At 0.5 all count alike."""
_REWORDING = 0.3
_FEWEST_COUNTED = 3
_FEWEST_WORDS = 20_000
"""A variety with less text than this says too little about how common a word is."""
_COMMON_AT_FIRST, _COMMON_AT_LAST = 0.002, 0.01
"""The share of running text at which a word's vector is halved."""
_SHRINKAGE = 1.5
_ROUNDS = 6
_INFLECTED_AT_THE_FRONT = ("swa", "sheng", "ibo")
_LEVELS_PER_DEVIATION = 2.9


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    if not encoder_folder().exists():
        raise Refusal("The word vectors are learned from the encoder. Run `oletalk encoder install` first.")
    return {PART: distilled(corpora, pack, load(encoder_folder()))}


def distilled(corpora: Corpora, pack: Pack, encoder: Encoder) -> Part:
    rows, dialect = meaning_texts.messages(corpora), corpora.rows("variety/lexicon")
    uses = meaning_texts.uses_by_variety(rows)
    english = Speller(pack).english
    spellings = meaning_texts.vocabulary(rows, uses, english, encoder)
    spellings = {word: word for word in meaning_glosses.health_words()} | spellings
    clauses = meaning_texts.clauses(rows)
    centre, axes, targets = _space_of(clauses, encoder)
    alone = encoder.encode([*spellings.values()])
    alone = unit((alone - alone.mean(axis=0)) @ axes[:, :DIMENSIONS])

    shares = _highest_shares(uses)
    design = meaning_texts.word_design(map(forms_of, chain.from_iterable(clauses.values())), [*spellings])
    fitted = _fitted(design, targets, alone * _damping([*spellings], shares, _COMMON_AT_FIRST))
    vectors = meaning_glosses.glossed(dict(zip(spellings, fitted, strict=True)), dialect, uses, english)
    words = [*vectors]
    table = _table(np.array([*vectors.values()]) * _damping(words, shares, _COMMON_AT_LAST))
    arrays: dict[str, Any] = {"centre": centre, "axes": axes.astype(np.float16)}
    arrays |= {**table, **_rows(words, uses, shares, english)}
    return Part(arrays, sources=[*sources_of([*rows, *dialect]), MODEL])


def _space_of(clauses: Mapping[str, list[str]], encoder: Encoder) -> tuple[Floats, Floats, Floats]:
    """The centre and axes of a `Space`, and the clauses in it, each less the mean of its variety."""
    by_variety = [encoder.encode(texts) for texts in clauses.values()]
    means = [vectors.mean(axis=0) for vectors in by_variety]
    centred = np.concatenate([vectors - mean for vectors, mean in zip(by_variety, means, strict=True)])
    spreads, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    axes = (axes * spreads.clip(1e-6) ** -_WHITENING)[:, ::-1][:, : space.DIMENSIONS]

    # The directions in which mere rewording moves a clause are shrunk.
    pairs = meaning_texts.reworded(clauses[ENGLISH])
    moves = (encoder.encode([*pairs]) - encoder.encode([*pairs.values()])) @ axes
    spreads, directions = np.linalg.eigh(moves.T @ moves)
    axes = axes @ (directions / np.sqrt(1 + _REWORDING * spreads / spreads.mean())) @ directions.T
    return np.mean(means, axis=0), axes, unit(centred @ axes[:, :DIMENSIONS])


def _highest_shares(uses: Mapping[str, Counter[str]]) -> dict[str, float]:
    """Each word's share of the text of the variety that uses it most."""
    highest: dict[str, float] = {}
    for counts in uses.values():
        total = max(counts.total(), _FEWEST_WORDS)
        for word, count in counts.items():
            if count >= _FEWEST_COUNTED:
                highest[word] = max(highest.get(word, 0), count / total)
    return highest


def _damping(words: Sequence[str], shares: Mapping[str, float], common: float) -> Floats:
    return np.array([[common / (common + shares.get(word, 0))] for word in words], np.float32)


def _fitted(design: Any, targets: Floats, start: Floats) -> Floats:
    """Ridge regression by conjugate gradients. A word that few clauses use stays near to its `start`."""
    sums = design @ start
    vectors: Floats = start * (np.vdot(sums, targets) / np.vdot(sums, sums))
    misses = targets - design @ vectors
    used = np.flatnonzero(design.sum(axis=0))
    design = design[:, used]
    scale = (design.multiply(design).sum(axis=0) + _SHRINKAGE)[:, None]
    residual = design.T @ misses
    direction = residual / scale
    for _ in range(_ROUNDS):
        size = np.vdot(residual, residual / scale)
        effect = design.T @ (design @ direction) + _SHRINKAGE * direction
        step = size / np.vdot(direction, effect)
        vectors[used] += step * direction
        residual -= step * effect
        direction = residual / scale + np.vdot(residual, residual / scale) / size * direction
    return vectors


def _table(vectors: Floats) -> Arrays:
    scales = vectors.std(axis=1).clip(1e-9) / _LEVELS_PER_DEVIATION
    levels = (vectors / scales[:, None] + MIDDLE_LEVEL).round().clip(0, 15).astype(np.uint8)
    first, second = np.hsplit(levels, 2)
    return {"levels": first << 4 | second, "scales": scales.astype(np.float32)}


def _rows(
    words: Sequence[str],
    uses: Mapping[str, Counter[str]],
    shares: Mapping[str, float],
    english: Mapping[str, int],
) -> Arrays:
    """The row of each word, and of the outlines and endings by which other spellings find it."""
    rows = {word: row for row, word in enumerate(words)}
    inflected = {word for variety in _INFLECTED_AT_THE_FRONT for word in uses.get(variety, ())} - {*english}
    health = {*meaning_glosses.health_words()}
    claims = sorted(words, key=lambda word: (word not in health, -shares.get(word, 0), -english.get(word, 0)))
    for word in filter(str.isalpha, claims):
        for form in filter(None, [outline(word), *(endings(word) if word in inflected else ())]):
            rows.setdefault(form, rows[word])
    terms = np.array([*map(term_of, rows)], np.uint32)
    return Lookup.of(as_hashes(terms), np.array([*rows.values()], np.int32)[:, None]).saved("rows")
