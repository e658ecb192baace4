"""The nearest neighbours of each listed word."""

from collections.abc import Collection, Iterable

from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.embeddings.trainer import Watch, train
from services.words.messages import Heard, line_corpus

_NEIGHBOURS = 12
_LEAST_TEXT = 5000
# Subword vectors would mostly find look-alikes, which a word's page lists anyway as its spellings.
_OPTIONS = EmbeddingOptions(EmbeddingMethod.WORD2VEC, dimensions=64, min_count=10, words_to_read=8_000_000)


def neighbours_among(
    listed: Collection[str], messages: Iterable[Heard], watch: Watch
) -> dict[str, list[tuple[str, float]]]:
    corpus = line_corpus(messages, listed, marks=False)
    common = sum(count >= _OPTIONS.min_count for count in corpus.counts().values())
    if corpus.size < _LEAST_TEXT or common < 2:
        return {}
    vectors = train(corpus, _OPTIONS, watch)
    directions = [vectors.direction([word]) for word in vectors.words]
    found = vectors.nearest(directions, _NEIGHBOURS, [[word] for word in vectors.words])
    return dict(zip(vectors.words, map(list, found), strict=True))
