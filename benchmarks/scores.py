"""How variety and sentiment are scored, for Oletalk and its peers alike. `answer` labels a list of texts."""

import re

import numpy as np
from sklearn.metrics import f1_score

from services.language.text.characters import folded


def show(name, figures):
    each = (f"{part} {figure:.1f}" for part, figure in figures.items())
    print(f"{name}: mean {np.mean([*figures.values()]):.1f}", *each, flush=True)


def show_f1(name, truth, answers):
    labels = sorted(set(truth))
    show(name, dict(zip(labels, 100 * f1_score(truth, answers, labels=labels, average=None), strict=True)))


def opening(text):
    plain = re.sub(r"@user|<\S+>|#\w+|^rt\b", " ", folded(text))
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", plain)[:3])


def score_variety(rows, answer):
    truth = np.array([row["variety"] for row in rows])
    for name, cut in (("variety", str), ("first three words", opening)):
        answers = np.array(answer([cut(row["text"]) for row in rows]))
        show_f1(name, truth, answers)
        print(f"  English kept {100 * np.isin(answers[truth == 'eng'], ['eng', 'und']).mean():.1f}")


def score_sentiment(rows, answer):
    truth, varieties = (np.array([row[field] for row in rows]) for field in ("sentiment", "variety"))
    answers = np.array(answer([row["text"] for row in rows]))
    parts = {code: varieties == code for code in sorted(set(varieties))}
    show(
        "sentiment",
        {code: 100 * f1_score(truth[p], answers[p], average="weighted") for code, p in parts.items()},
    )
