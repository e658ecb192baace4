"""The words and clauses that the encoder is asked about, to teach the pack's vectors."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from services.language.meaning.encoder import PIECES, Encoder
from services.language.meaning.word_pieces import pieces_in
from services.language.ml.features import form_of, owners
from services.language.ml.optimisation import matrix
from services.language.ml.terms import forms_of
from services.language.recipes.corpora import Corpora, Row
from services.language.text.characters import normal_form
from services.language.text.tokens import is_word, tokens_of
from services.language.varieties import ENGLISH

Shares = Mapping[str, Mapping[str, float]]
"""For each variety, the share of its running words that each word makes up."""

_FILES = ("variety", "typing", "sentiment", "counselling", "diacritics")
_SCORED_SOURCES = ("injongo", "vira")
"""Reply suggestions are scored on these. They are left out, so the score holds for lines never seen."""
_CLAUSES = {ENGLISH: 10_000, "hau": 8000, "yor": 7000, "ibo": 7000, "swa": 4000, "sheng": 4000}
_CLAUSES_OF_OTHERS = 1500
_SHORTEST_CLAUSE, _LONGEST_CLAUSE = 3, 13
_CLAUSE_END = re.compile(r"(?<=[.?!;:])\s+")
_BORROWED = {"hat": 2000, "yor": 1800, "ibo": 1400, "hau": 1900, "swa": 3200, ENGLISH: 12_000}
"""About how many whole words of each language the encoder has."""
_FEWEST_USES = {"swa": 1, "hat": 1, "yor": 3, "hinglish": 5, ENGLISH: 5}
_FEWEST_USES_IN_OTHERS = 2
_RAREST_LISTED = 6
_LONGEST_SHARED_WORD = 4
"""A word this short is often in several languages."""
_REWORDED = 2400
_LONGEST_REWORDED = 8
_OPENINGS = (
    "||please |Hi, |can you tell me |I want to know |how |is it true that |what about |I need |help me, "
    "|do you know "
).split("|")
_CLOSINGS = "|?|.|?| today| for me| please| in Nairobi| in Lagos| with John".split("|")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


def messages(corpora: Corpora) -> list[Row]:
    rows = chain.from_iterable(corpora.rows(f"{name}/train") for name in _FILES)
    return [*{row["text"]: row for row in rows if row["source"] not in _SCORED_SOURCES}.values()]


def _is_plain_word(form: str) -> bool:
    return bool(_WORD.fullmatch(form)) and forms_of(form) == [form]


def uses_by_variety(rows: Iterable[Row]) -> dict[str, Counter[str]]:
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        uses[row["variety"]].update(forms_of(row["text"]))
    return dict(uses)


def _shares_of(uses: Mapping[str, Counter[str]]) -> Shares:
    totals = {variety: counts.total() for variety, counts in uses.items()}
    return {variety: {word: n / totals[variety] for word, n in uses[variety].items()} for variety in uses}


def clauses(rows: Sequence[Row]) -> dict[str, list[str]]:
    """For each variety, short runs of text without handles, links or emoji. Each source has its turn."""
    found: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in rows:
        found[row["variety"]][row["source"]].update(_clauses_in(row["text"]))
    chosen = {}
    for variety, sources in sorted(found.items()):
        shuffled = (random.Random(0).sample(sorted(texts), len(texts)) for texts in sources.values())
        in_turn = sorted(chain.from_iterable(map(enumerate, shuffled)))
        chosen[variety] = [text for _, text in in_turn[: _CLAUSES.get(variety, _CLAUSES_OF_OTHERS)]]
    return chosen


def _clauses_in(text: str) -> Iterator[str]:
    for sentence in _CLAUSE_END.split(normal_form("NFC", text)):
        chunks = [chunk for chunk in sentence.split() if is_word(chunk) and chunk != "RT"]
        for start in range(0, len(chunks) - _SHORTEST_CLAUSE + 1, _LONGEST_CLAUSE):
            yield " ".join(chunks[start : start + _LONGEST_CLAUSE])


def reworded(english: Iterable[str]) -> dict[str, str]:
    """Short clauses, each with other manners, capitals and punctuation, but about the same thing."""
    chance, pairs = random.Random(0), {}
    for text in [text for text in english if len(text.split()) <= _LONGEST_REWORDED][:_REWORDED]:
        changed = chance.choice(_OPENINGS) + re.sub("[.?!,]", "", text).lower() + chance.choice(_CLOSINGS)
        pairs[text] = changed.capitalize() if chance.random() < 0.5 else changed
    return pairs


def vocabulary(
    rows: Sequence[Row], uses: Mapping[str, Counter[str]], listed: Mapping[str, int], encoder: Encoder
) -> dict[str, str]:
    """The words that are to have vectors, each with the spelling that the encoder is shown."""
    usual = _spellings(rows)
    words = {word: word for word, level in listed.items() if level >= _RAREST_LISTED}
    for variety, counts in uses.items():
        fewest = _FEWEST_USES.get(variety, _FEWEST_USES_IN_OTHERS)
        words |= {word: usual.get(word, word) for word, count in counts.items() if count >= fewest}
    words = _encoders_words(encoder, _shares_of(uses), listed) | words
    return {word: words[word] for word in sorted(words) if _is_plain_word(word)}


def _spellings(rows: Iterable[Row]) -> dict[str, str]:
    """The commonest way in which each word is written, marks and all."""
    tokens = Counter(token for row in rows for token in tokens_of(row["text"].lower()))
    return {form_of(token): normal_form("NFC", token) for token, _ in tokens.most_common()[::-1]}


def _encoders_words(encoder: Encoder, shares: Shares, listed: Collection[str]) -> dict[str, str]:
    """Words of our languages that the encoder knows, each with its spelling there.

    The encoder does not say which language a word is in, but its embeddings show it. A linear discriminant
    learns that from the words that the corpora do hold.
    """
    numbers = {piece: number for number, piece in enumerate(pieces_in(encoder.folder / PIECES))}
    pieces = [piece for piece in numbers if piece.islower() and piece.isalpha()]
    pieces = [piece for piece in pieces if form_of(piece).isascii() and len(piece) > 2]
    embeddings = encoder.embeddings([numbers[piece] for piece in pieces])
    embeddings -= embeddings.mean(axis=0)
    whitening = np.linalg.inv(embeddings.T @ embeddings)
    homes = np.array([_home(form_of(piece), shares, listed) for piece in pieces])
    found: dict[str, str] = {}
    for language, count in _BORROWED.items():
        if language in homes:
            scores = embeddings @ (whitening @ embeddings[homes == language].mean(axis=0))
            found |= {form_of(pieces[n]): pieces[n] for n in np.argsort(-scores)[:count][::-1]}
    return found


def _home(word: str, shares: Shares, listed: Collection[str]) -> str:
    if len(word) <= _LONGEST_SHARED_WORD:
        return ""
    if word in listed:
        return ENGLISH
    share, variety = max((shares[variety].get(word, 0), variety) for variety in shares)
    return variety if share else ""


def word_design(texts: Iterable[Iterable[str]], words: Sequence[str]) -> Any:
    """A sparse row of length one for each text, with a column for each of `words` that it holds."""
    columns = {word: n for n, word in enumerate(words)}
    held = [sorted(columns[word] for word in columns.keys() & text) for text in texts]
    lengths = np.array([*map(len, held)])
    rows = owners(lengths)
    return matrix(lengths[rows] ** -0.5, rows, np.concatenate(held), (len(held), len(words)))
