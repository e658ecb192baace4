"""Four Yorùbá embeddings, scored.

Trains word2vec and subword vectors, with and without marks, on the Yorùbá of the diacritics and typing
corpora. Coverage differs with the marks, so the four are also compared on the items that all cover.
"""

import time

import numpy as np

from benchmarks.options import parsed
from services.language.embeddings.corpus import Corpus, words_of
from services.language.embeddings.evaluation import (
    covers,
    read_analogies,
    read_pairs,
    score_analogies,
    score_pairs,
)
from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.embeddings.trainer import train

RESAMPLES = 200


def shared(items, vectors, covered):
    """Which items every model covers. The two files of a kind hold the same items in the same order."""
    return [
        n for n in range(len(items[True])) if all(covered(vectors[key], items[key[1]][n]) for key in vectors)
    ]


def main(corpora):
    rows = corpora.rows("diacritics/train") + corpora.rows("typing/train")
    texts = dict.fromkeys(row["text"] for row in rows if row["variety"] == "yor")
    folder, names = corpora.folder / "embeddings", {True: "diacritised", False: "plain"}
    analogies = {marks: read_analogies(folder / f"analogies-{names[marks]}.txt", marks) for marks in names}
    pairs = {marks: read_pairs(folder / f"wordsim-{names[marks]}.tsv", marks) for marks in names}

    vectors = {}
    for marks in names:
        corpus = Corpus(words_of(text, marks) for text in texts)
        for method in EmbeddingMethod:
            start = time.process_time()
            trained = vectors[method, marks] = train(corpus, EmbeddingOptions(method))
            print(
                f"{method}, {names[marks]}: {corpus.size:,} words, {len(trained.words):,} vectors,",
                f"{time.process_time() - start:.0f} CPU seconds",
                f"\n  analogies {score_analogies(trained, analogies[marks])}",
                f"\n  wordsim {score_pairs(trained, pairs[marks])}",
                flush=True,
            )

    asked = shared(analogies, vectors, lambda model, item: covers(model, item) and len(item[3]) == 1)
    rated = shared(pairs, vectors, lambda model, item: covers(model, item[:2]))
    resamples = np.random.default_rng(0).choice(rated, (RESAMPLES, len(rated)))
    print(f"On the {len(asked)} analogies and {len(rated)} pairs that all four cover:")
    spread = {}
    for (method, marks), trained in vectors.items():
        spread[method, marks] = np.array(
            [score_pairs(trained, [pairs[marks][n] for n in sample]).score for sample in resamples]
        )
        print(
            f"  {method}, {names[marks]}:",
            f"analogies {score_analogies(trained, [analogies[marks][n] for n in asked]).score},",
            f"wordsim {score_pairs(trained, [pairs[marks][n] for n in rated]).score}",
        )
    for method in EmbeddingMethod:
        low, high = np.percentile(spread[method, False] - spread[method, True], [2.5, 97.5])
        print(f"  {method}: dropping the marks moves wordsim by {low:+.1f} to {high:+.1f} (95% interval)")


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
