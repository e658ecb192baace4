"""How many labels the game's picking saves against random order.

A custom question is learned from nothing, with the training file's labels standing in for players. Picks go
through the game's own `most_doubtful`, and the model is trained again each time its labels grow by a third.
Scores are mean F1 on the dev file, averaged over the seeds. The sentiment files will not serve, since the
classifier reads the starter pack's sentiment, which was trained on them.
"""

import random

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.options import parsed
from services.labelling.sampler import POOL, Candidate, most_doubtful
from services.language.meaning.classifier import Classifier, train
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack

SIZES = (20, 30, 40, 60, 80, 110, 150, 200, 270, 360, 480, 640)
MOST_MESSAGES = 2500


def tasks(corpora, split):
    rows = corpora.rows(f"attitude/{split}")
    questions = {
        "Stance on abortion, where most messages are about something else": lambda row: (
            row["label"] if row["source"] == "stance-abortion" else "none"
        ),
        "Which of five topics": lambda row: row["source"],
        "For, against or neither, whatever the topic": lambda row: row["label"],
    }
    return {name: [(row["text"], answer(row)) for row in rows] for name, answer in questions.items()}


def curve(messages, dev, lexicon, seed, picking):
    chance = random.Random(seed)
    messages = chance.sample(messages, min(len(messages), MOST_MESSAGES))
    texts, labels = zip(*messages, strict=True)
    unlabelled, labelled = set(range(len(texts))), []
    confidences, scores = [None] * len(texts), []
    for size in SIZES:
        while len(labelled) < size:
            pool = [Candidate(n, texts[n], confidences[n]) for n in chance.sample(sorted(unlabelled), POOL)]
            picked = [one.id for one in (most_doubtful(pool) if picking else pool[:10])]
            labelled += picked
            unlabelled -= set(picked)
        if len({labels[n] for n in labelled}) < 2:
            scores.append(0)
            continue
        model = Classifier(
            train([texts[n] for n in labelled], [labels[n] for n in labelled], lexicon), lexicon
        )
        answers = [label for label, _ in model.predict([text for text, _ in dev])]
        scores.append(100 * f1_score([label for _, label in dev], answers, average="macro"))
        if picking:
            confidences = [confidence for _, confidence in model.predict(texts)]
    return scores


def main():
    options = parsed(__doc__, "corpora", seeds=5)
    lexicon, dev = Lexicon(Pack.starter()), tasks(options.corpora, "dev")
    for name, messages in tasks(options.corpora, "train").items():
        at_random, picked = (
            np.array([curve(messages, dev[name], lexicon, seed, picking) for seed in range(options.seeds)])
            for picking in (False, True)
        )
        print(name)
        for title, row in (("labels", SIZES), ("random", at_random.mean(0)), ("picked", picked.mean(0))):
            print(f"  {title}", *(f"{value:6.4g}" for value in np.round(row, 1)))
        goal, reached = at_random.mean(0)[-1], np.maximum.accumulate(picked.mean(0))
        needed = np.interp(goal, reached, SIZES)
        saving = f"{needed:.0f} labels, {1 - needed / SIZES[-1]:.0%} fewer" if reached[-1] >= goal else "more"
        spread = (picked - at_random)[:, -1].std(ddof=1) / options.seeds**0.5
        print(
            f"  to match random's {goal:.1f}: {saving}. Standard error of the last gap: {spread:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
