"""How likely two words are to be one: a weighted edit distance, plus the evidence of their use.

The weights form one logistic model. Each edit has a cost that all languages share, and one that is
particular to a language with labelled pairs.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from math import log, tanh

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from services.language.spelling.repairs import may_become
from services.language.spelling.sounds import SOUND_ALIKES, VOWELS, is_malformed, skeleton, stem
from services.language.spelling.usage import WordUsage

Pairs = NDArray[np.intp]
"""Rows of word numbers: a possible variant, and a commoner word."""

MEASURES = ("ratio", "uses", "lone standard", "fit", "mean fit", "own fit", "mean own fit")
_NEAREST = 5
_LEAST_SIMILARITY = 0.5
_MAX_BLOCK = 400
_SHORTEST_TYPO = 5
_USES_TO_BE_MISTYPED = 8
_FEW_NEIGHBOURS = 4
# Past both of these, a word's neighbours show that it is a word of its own (bhai and bhi). This is declared
# because the labelled groups often lump such words together, and so teach too little respect for context.
_CLEAR_OWN_FIT = 10
_MEAN_OWN_FIT = 0.45


def candidate_pairs(usage: WordUsage, settled: Container[str]) -> Pairs:
    """Each word with the few commoner ones that sound like it or are a slip of the finger away.

    Commoner variants come first. Names, numbers and the `settled` words are nobody's variant.
    """
    blocks: defaultdict[str, dict[int, str]] = defaultdict(dict)
    by_deletion: dict[str, int] = {}
    pairs: list[tuple[int, int]] = []
    for number in _commonest_first(usage):
        word = usage.words[number]
        if usage.is_name(number) or not _is_spelling(word):
            continue
        block = blocks[skeleton(word)]
        plain = not any(map(str.isdigit, word))
        deletions = _deletions(word) if plain and len(word) >= _SHORTEST_TYPO else []
        if word not in settled:
            nearest = process.extract(
                word,
                block,
                scorer=Indel.normalized_similarity,
                limit=_NEAREST,
                score_cutoff=_LEAST_SIMILARITY,
            )
            found = {other for *_, other in nearest} | {
                by_deletion[key] for key in deletions if key in by_deletion
            }
            pairs += [(number, other) for other in sorted(found) if may_become(word, usage.words[other])]
        if plain and len(block) < _MAX_BLOCK:
            block[number] = word
        if usage.counts[number] >= _USES_TO_BE_MISTYPED:
            for key in deletions:
                by_deletion.setdefault(key, number)
    return np.array(pairs, np.intp).reshape(-1, 2)


def _commonest_first(usage: WordUsage) -> list[int]:
    counts, words = usage.counts.tolist(), usage.words
    return sorted(range(1, len(words)), key=lambda n: (-counts[n], -len(words[n]), words[n]))


def probabilities(
    usage: WordUsage, pairs: Pairs, language: str, weights: Mapping[str, float]
) -> Iterator[float]:
    measured = measures(usage, pairs)
    *_, own_fit, mean_own_fit = measured.T
    keeps_other_company = (own_fit > log(_CLEAR_OWN_FIT)) & (mean_own_fit > _MEAN_OWN_FIT)
    by_use = np.where(keeps_other_company, -np.inf, measured @ [weights[name] for name in MEASURES])
    for (a, b), logit in zip(pairs.tolist(), by_use.tolist(), strict=True):
        changes = edits(usage.words[a], usage.words[b], language)
        yield 0.5 + 0.5 * tanh((logit + sum(weights.get(name, 0.0) * value for name, value in changes)) / 2)


def measures(usage: WordUsage, pairs: Pairs) -> NDArray[np.float64]:
    """One column for each of `MEASURES`. A word whose neighbours suit itself best is its own word."""
    variants, standards = pairs.T
    uses, standard_uses = np.log(usage.counts[variants]), np.log(usage.counts[standards])
    fit = usage.fit(variants, standards)
    own = np.maximum(usage.self_fit[variants] - fit, 0)
    evidence = usage.evidence[variants] + _FEW_NEIGHBOURS
    return np.column_stack(
        [
            standard_uses - uses,
            uses,
            standard_uses == 0,
            np.arcsinh(fit),
            fit / evidence,
            np.log1p(own),
            own / evidence,
        ]
    )


def edits(variant: str, standard: str, language: str) -> Iterator[tuple[str, float]]:
    """Named features of the difference between two spellings."""
    root, standard_root = stem(variant, language), stem(standard, language)
    shared = {"pair": 1.0, "length": log(len(standard_root)), "inflection": float(root == standard_root)}
    shared["short"] = 1 / len(variant)
    shared["mended"] = is_malformed(variant, language) - is_malformed(standard, language)
    for tag, start, end, other_start, other_end in Levenshtein.opcodes(variant, standard).as_list():
        if tag == "equal":
            continue
        typed, meant = variant[start:end], standard[other_start:other_end]
        place = "start" if start == 0 else "end" if end == len(variant) else "inside"
        beside = variant[start - 1 : start] + variant[end : end + 1]
        kind = _kind(typed, meant, beside)
        for name in (kind, f"{kind} {place}"):
            shared[name] = shared.get(name, 0) + 1
        yield f"{language} {typed}>{meant}", 1.0
        yield f"{language} {typed}>{meant} {place}", 1.0
        yield f"{language} {variant[start - 1 : start]}+{typed}>{meant}", 1.0
    for name, value in shared.items():
        yield name, value
        yield f"{language} {name}", value


def _kind(typed: str, meant: str, beside: str) -> str:
    letters = typed + meant
    sort = "vowel" if not letters.strip(VOWELS) else "consonant"
    if frozenset((typed, meant)) in SOUND_ALIKES:
        return "sound-alike"
    if typed and meant:
        return f"changed {sort}" if len(letters) == 2 else f"changed {sort}s"
    if len(set(letters)) == 1 and letters[0] in beside:
        return f"{'stretched' if typed else 'shortened'} {sort}"
    return f"{'added' if typed else 'dropped'} {sort}{'s' * (len(letters) > 1)}"


def _is_spelling(word: str) -> bool:
    """Letters, among which one digit may stand for a sound."""
    letters = word.replace("'", "")
    return letters.isalpha() or (len(letters) > 3 and letters.isalnum() and sum(map(str.isdigit, word)) == 1)


def _deletions(word: str) -> list[str]:
    return [word, *(word[:n] + word[n + 1 :] for n in range(1, len(word)))]
