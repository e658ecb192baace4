"""The starter pack's variety and sentiment on the dev files, and how far its confidences can be trusted."""

from functools import partial

import numpy as np

from benchmarks.options import parsed
from benchmarks.scores import score_sentiment, score_variety
from services.language.analyser import Analyser
from services.language.pack import Pack
from tests.probing import probe_scores


def show_calibration(truth, answers, confidences):
    """The mean gap between confidence and accuracy, in ten bands of confidence."""
    given = answers != "und"
    gaps = ((answers == truth) - confidences)[given]
    bands = np.minimum(confidences[given] * 10, 9).astype(int)
    print(f"calibration error {100 * np.abs(np.bincount(bands, gaps)).sum() / len(gaps):.1f}", end="; ")


def answered(analyser, question, truth, texts):
    analyses = analyser.analyse(texts)
    answers, confidences = (
        np.array([getattr(one, name) for one in analyses]) for name in (question, f"{question}_confidence")
    )
    show_calibration(truth, answers, confidences)
    return answers


def main(corpora):
    analyser = Analyser(Pack.starter())
    for question, score in (("variety", score_variety), ("sentiment", score_sentiment)):
        rows = corpora.rows(f"{question}/dev")
        score(rows, partial(answered, analyser, question, [row[question] for row in rows]))
    for question, tallies in probe_scores(Pack.starter()).items():
        print(f"{question} probes, right and wrong:", *np.sum([*tallies.values()], axis=0))


if __name__ == "__main__":
    main(parsed(__doc__, "corpora").corpora)
