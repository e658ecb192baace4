"""Skip-gram with negative sampling, with or without character n-grams."""

import logging
from collections.abc import Callable, Iterable
from itertools import chain, repeat

from gensim.models import FastText, Word2Vec

from services.language.embeddings.corpus import Corpus
from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.embeddings.vectors import Vectors
from services.language.errors import Refusal

_WINDOW = 4
_NEGATIVES = 5
_SHORTEST_NGRAM, _LONGEST_NGRAM = 3, 6
# gensim's default of two million rows takes 800 MB, however small the text.
_NGRAM_ROWS_PER_WORD, _MOST_NGRAM_ROWS = 6, 500_000
_LEARNING_RATE = 0.05
_SUBSAMPLING = 1e-4
_MOST_EPOCHS = 30

logging.getLogger("gensim").setLevel(logging.ERROR)  # it would log words of the text

Passages = Iterable[list[str]]
Watch = Callable[[Passages, int], Passages]
"""Passes on the passages, given how many there will be, and shows progress. gensim hangs if it raises."""


def train(
    corpus: Corpus, options: EmbeddingOptions, watch: Watch = lambda passages, total: passages
) -> Vectors:
    counts = {word: count for word, count in corpus.counts().items() if count >= options.min_count}
    if len(counts) < 2:
        raise Refusal(
            f"The text is too small: it needs words that occur {options.min_count} times or more. "
            "Give more text, or lower --min-count."
        )
    model = _untrained(options, len(counts))
    model.build_vocab_from_freq(counts, corpus_count=len(corpus))
    epochs = options.epochs or min(max(round(options.words_to_read / corpus.size), 1), _MOST_EPOCHS)
    passages = watch(chain.from_iterable(repeat(corpus, epochs)), epochs * len(corpus))
    # gensim refuses a bare generator, lest it be read twice. All the epochs are in this one reading.
    model.train(chain(passages), total_words=epochs * corpus.size, epochs=1)
    return Vectors(model.wv)


def _untrained(options: EmbeddingOptions, words: int) -> Word2Vec:
    shared = {
        "sg": 1,
        "negative": _NEGATIVES,
        "window": _WINDOW,
        "vector_size": options.dimensions,
        "min_count": options.min_count,
        "alpha": _LEARNING_RATE,
        "sample": _SUBSAMPLING,
        "workers": options.workers,
    }
    if options.method == EmbeddingMethod.WORD2VEC:
        return Word2Vec(**shared)
    rows = min(_NGRAM_ROWS_PER_WORD * words, _MOST_NGRAM_ROWS)
    return FastText(**shared, min_n=_SHORTEST_NGRAM, max_n=_LONGEST_NGRAM, bucket=rows)
