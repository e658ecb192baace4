"""Words that the encoder misreads take their vectors from their English glosses."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from services.language.data import written
from services.language.ml.features import Floats, form_of
from services.language.recipes.corpora import Row
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

Gloss = tuple[str, list[str]]

_FILE = "meanings.toml"
_LONGEST_GLOSS = 4
_GLOSS_SHARE, _OWN_SHARE = 0.75, 0.35
KNOWN_TO_THE_ENCODER = ("hat", "hau", "ibo", "swa", "yor")
_ESTABLISHED = 10
"""A word with this many uses in one of those languages keeps its meaning there."""
_VERB_ENDINGS = ("a", "e", "i", "wa", "ia", "aje", "eni")


def health_words() -> list[str]:
    return [*written(_FILE)[ENGLISH]["rare_words"].split()]


def glossed(
    vectors: Mapping[str, Floats],
    dialect: Sequence[Row],
    uses: Mapping[str, Counter[str]],
    english: Collection[str],
) -> dict[str, Floats]:
    """The vectors, with those of glossed words added or moved. No gloss itself is kept."""
    abroad = [uses[variety] for variety in KNOWN_TO_THE_ENCODER if variety in uses]
    taken = {*english, *(word for counts in abroad for word, n in counts.items() if n >= _ESTABLISHED)}
    listed = [(form_of(row["text"]), words(row["english"].partition(".")[0])) for row in dialect]
    listed = [(word, gloss) for word, gloss in listed if word.isalpha() and word not in taken]
    meant = gloss_vectors(listed, vectors) | gloss_vectors([*written_glosses()], vectors)
    return dict(vectors) | {
        word: _GLOSS_SHARE * vector + _OWN_SHARE * vectors.get(word, vector) for word, vector in meant.items()
    }


def gloss_vectors(glosses: Sequence[Gloss], vectors: Mapping[str, Floats]) -> dict[str, Floats]:
    """For each word, the mean vector of its English glosses."""
    senses = defaultdict(list)
    for word, gloss in glosses:
        if 0 < len(gloss) <= _LONGEST_GLOSS and all(part in vectors for part in gloss):
            senses[word].append(np.sum([vectors[part] for part in gloss], axis=0) / len(gloss) ** 0.5)
    return {word: np.mean(found, axis=0) for word, found in senses.items()}


def written_glosses() -> Iterator[Gloss]:
    for pair in " ".join(file.get("glosses", "") for file in written(_FILE).values()).split():
        spellings, gloss = pair.split("=")
        for word in spellings.split(","):
            endings = _VERB_ENDINGS if word[0] == "-" and word[-1] == "a" else (word[-1],)
            yield from ((word[:-1] + ending, gloss.split("_")) for ending in endings)
