"""The starter pack's variety and sentiment on the dev files, and how far its confidences can be trusted.

python -m benchmarks analysis_quality CORPORA
"""

import re
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from services.language.analyser import Analyser
from services.language.pack import Pack
from services.language.recipes.corpora import Corpora
from services.language.text.characters import folded
from tests.probing import probe_scores


def opening(text):
    plain = re.sub(r"@user|<\S+>|#\w+|^rt\b", " ", folded(text))
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", plain)[:3])


def answered(analyser, question, texts):
    answers = analyser.analyse(texts)
    return (np.array([getattr(a, name) for a in answers]) for name in (question, f"{question}_confidence"))


def show(name, figures):
    print(f"{name}: mean {np.mean([*figures.values()]):.1f}", *(f"{k} {v:.1f}" for k, v in figures.items()))


def show_calibration(truth, answers, confidences):
    """The mean gap between confidence and accuracy, in ten bands of confidence."""
    given = answers != "und"
    gaps = ((answers == truth) - confidences)[given]
    bands = np.minimum(confidences[given] * 10, 9).astype(int)
    print(f"  calibration error {100 * np.abs(np.bincount(bands, gaps)).sum() / len(gaps):.1f}")


def main(corpora):
    analyser = Analyser(Pack.starter())
    rows = corpora.rows("variety/dev")
    truth = np.array([row["variety"] for row in rows])
    labels = sorted(set(truth))
    for name, cut in (("variety", str), ("first three words", opening)):
        answers, confidences = answered(analyser, "variety", [cut(row["text"]) for row in rows])
        show(
            name, dict(zip(labels, 100 * f1_score(truth, answers, labels=labels, average=None), strict=True))
        )
        print(f"  English kept {100 * np.isin(answers[truth == 'eng'], ['eng', 'und']).mean():.1f}")
        show_calibration(truth, answers, confidences)

    rows = corpora.rows("sentiment/dev")
    truth, varieties = (np.array([row[field] for row in rows]) for field in ("sentiment", "variety"))
    answers, confidences = answered(analyser, "sentiment", [row["text"] for row in rows])
    parts = {code: varieties == code for code in sorted(set(varieties))}
    show(
        "sentiment",
        {code: 100 * f1_score(truth[p], answers[p], average="weighted") for code, p in parts.items()},
    )
    show_calibration(truth, answers, confidences)

    for question, tallies in probe_scores(Pack.starter()).items():
        print(f"{question} probes, right and wrong:", *np.sum([*tallies.values()], axis=0))


if __name__ == "__main__":
    main(Corpora(Path(sys.argv[1])))
