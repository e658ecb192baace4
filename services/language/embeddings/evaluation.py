"""Scoring vectors on analogies and on people's ratings of similarity, from the usual test sets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.stats import spearmanr

from services.language.embeddings.corpus import words_of
from services.language.embeddings.vectors import Vectors
from services.language.errors import Refusal

_MAX_BYTES = 10_000_000
_LEAST_PAIRS = 3
_RATING = re.compile(r"[+-]?\d{0,9}[.,]?\d{1,20}([eE][+-]?\d\d?)?")

Phrase = list[str]
Analogy = list[Phrase]
"""The first is to the second as the third is to the fourth."""


class Pair(NamedTuple):
    first: Phrase
    second: Phrase
    rating: float


class VectorScore(NamedTuple):
    """Percentages. `score` counts only the covered items: those whose every word was in the text."""

    score: float | None
    coverage: float
    covered: int
    items: int


def read_analogies(path: Path, marks: bool) -> list[Analogy]:
    analogies = []
    for number, terms in _rows(path, comment=":"):
        if len(terms) != 4:
            raise Refusal(f"{path}, line {number}: an analogy is four words, such as: man king woman queen")
        analogies.append([words_of(term, marks) for term in terms])
    return analogies


def read_pairs(path: Path, marks: bool) -> list[Pair]:
    rows = _rows(path, comment="#")
    has_header = len(rows) > 1 and not any(map(str.isdigit, rows[0][1][-1]))
    pairs = []
    for number, cells in rows[has_header:]:
        if len(cells) != 3 or not _RATING.fullmatch(cells[2]):
            raise Refusal(f"{path}, line {number}: write two words and a rating, with tabs between.")
        rating = float(cells[2].replace(",", "."))
        pairs.append(Pair(words_of(cells[0], marks), words_of(cells[1], marks), rating))
    return pairs


def covers(vectors: Vectors, phrases: Sequence[Phrase]) -> bool:
    return all(phrase and all(word in vectors for word in phrase) for phrase in phrases)


def score_analogies(vectors: Vectors, analogies: Sequence[Analogy]) -> VectorScore:
    """How often the word nearest to second - first + third is the fourth, which must be a single word."""
    covered = [analogy for analogy in analogies if covers(vectors, analogy) and len(analogy[3]) == 1]
    asked = [[vectors.direction(phrase) for phrase in analogy[:3]] for analogy in covered]
    answers = vectors.nearest(
        [second - first + third for first, second, third in asked],
        limit=1,
        excluded=[{word for phrase in analogy[:3] for word in phrase} for analogy in covered],
    )
    right = sum(
        [neighbour.word for neighbour in answer] == analogy[3]
        for answer, analogy in zip(answers, covered, strict=True)
    )
    return _score(right / len(covered) if covered else None, len(covered), len(analogies))


def score_pairs(vectors: Vectors, pairs: Sequence[Pair]) -> VectorScore:
    """Spearman's correlation between the ratings and the vectors' cosines."""
    covered = [pair for pair in pairs if covers(vectors, pair[:2])]
    ratings = [pair.rating for pair in covered]
    cosines = [float(vectors.direction(pair.first) @ vectors.direction(pair.second)) for pair in covered]
    varied = len(covered) >= _LEAST_PAIRS and len(set(ratings)) > 1 and len(set(cosines)) > 1
    return _score(float(spearmanr(ratings, cosines).statistic) if varied else None, len(covered), len(pairs))


def _score(share: float | None, covered: int, items: int) -> VectorScore:
    return VectorScore(share and round(100 * share, 1), round(100 * covered / items, 1), covered, items)


def _rows(path: Path, comment: str) -> list[tuple[int, list[str]]]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise Refusal(f"{path} is over {_MAX_BYTES // 10**6} MB. Score a part of it.")
        lines = enumerate(map(str.strip, content.decode("utf-8-sig").splitlines()), 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8, and try again.") from error
    rows = [(number, cells) for number, line in lines if (cells := _cells(line)) and cells[0][0] != comment]
    if not rows:
        raise Refusal(f"{path} holds nothing to score. Check the path.")
    return rows


def _cells(line: str) -> list[str]:
    """Test sets come with spaces, tabs or commas, and a spreadsheet may leave semicolons and quotes."""
    cells = line.split(next((separator for separator in "\t;," if separator in line), None))
    return list(filter(None, (cell.strip(' "') for cell in cells)))
