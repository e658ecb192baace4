"""Do word vectors help to group spellings?

Takes the pairs that the clusterer considers in Hinglish messages, where the held-out groups say whether
they are one word. Its own score is compared with that score plus a cosine, by cross-validation.
"""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_predict

from benchmarks.options import parsed
from services.language.embeddings.corpus import Corpus, words_of
from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.embeddings.trainer import train
from services.language.pack import Pack
from services.language.recipes.spelling_sources import rows_by_language
from services.language.recipes.spelling_weights import hinglish_meanings
from services.language.spelling import Speller
from services.language.spelling.similarity import candidate_pairs, probabilities
from services.language.spelling.usage import WordUsage

RESAMPLES = 300


def judged(features, same):
    model = LogisticRegression(max_iter=1000)
    return cross_val_predict(model, np.column_stack(features), same, cv=5, method="predict_proba")[:, 1]


def main(corpora):
    texts = [row["text"] for row in rows_by_language(corpora)["hin"]]
    usage, speller = WordUsage((text, None) for text in texts), Speller(Pack.starter())
    meanings = hinglish_meanings(corpora, held_out=True)
    pairs = candidate_pairs(usage, speller.settled("eng"))
    pairs = pairs[[all(usage.words[number] in meanings for number in pair) for pair in pairs]]
    spelt = [[usage.words[number] for number in pair] for pair in pairs]
    same = np.array([bool(meanings[first] & meanings[second]) for first, second in spelt])
    own = logit(np.clip(list(probabilities(usage, pairs, "hin", speller.weights)), 1e-6, 1 - 1e-6))
    alone = judged([own], same)
    print(f"{len(same)} pairs, {same.sum()} of them one word")
    print(f"Clusterer alone: average precision {100 * average_precision_score(same, alone):.1f},", end=" ")
    print(f"F1 {100 * f1_score(same, alone > 0.5):.1f}", flush=True)

    corpus = Corpus(words_of(text, marks=False) for text in texts)
    resamples = np.random.default_rng(0).integers(len(same), size=(RESAMPLES, len(same)))
    for method in EmbeddingMethod:
        vectors = train(corpus, EmbeddingOptions(method, dimensions=64, words_to_read=8_000_000))
        placed = np.array([first in vectors and second in vectors for first, second in spelt])
        cosines = [
            vectors.direction([first]) @ vectors.direction([second]) if both else 0
            for (first, second), both in zip(spelt, placed, strict=True)
        ]
        helped = judged([own, cosines, placed], same)
        gains = [f1_score(same[n], helped[n] > 0.5) - f1_score(same[n], alone[n] > 0.5) for n in resamples]
        low, high = 100 * np.percentile(gains, [2.5, 97.5])
        print(
            f"With {method}: average precision {100 * average_precision_score(same, helped):.1f},",
            f"F1 {100 * f1_score(same, helped > 0.5):.1f} ({low:+.1f} to {high:+.1f}, 95% interval)",
            flush=True,
        )


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
