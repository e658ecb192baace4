"""The classifier beside a linear SVM: five attitude topics, and a learning curve on Sheng sentiment.

Attitudes and themes are measured with the encoder too, if it is installed.
"""

import random
import time

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.classifiers import svm
from benchmarks.options import parsed
from bot.cli.encoder import usable_encoder
from services.language.dictionary import DictionaryEntry
from services.language.meaning.classifier import Classifier, train, train_several
from services.language.meaning.lexicon import Lexicon, Meanings
from services.language.pack import Pack

SIZES = (100, 200, 400, 800, 1300)
DRAWS = 5


class WithoutMoods(Lexicon):
    """The pack's sentiment model was trained on the Sheng rows, so the learning curve may not use it."""

    def moods(self, texts):
        return np.zeros((len(texts), 2), np.float32)


class AsTyped(WithoutMoods):
    def standard(self, form):
        return [form]


class WithoutVectors(WithoutMoods):
    def meanings(self, bags):
        return Meanings(*(0 * part for part in super().meanings(bags)))

    def english_meanings(self, bags):
        return Meanings(*(0 * part for part in super().english_meanings(bags)))


class WithEncoder(Lexicon):
    """`answers` gives its vectors to the classifier."""

    def __init__(self, pack, encoder, texts):
        super().__init__(pack)
        self.encoded = dict(zip(texts, self.space.placed(encoder.encode(texts)), strict=True))


def answers(lexicon, examples, rows):
    """Labels and confidences. With no lexicon, the SVM's."""
    texts, labels = ([row[field] for row in examples] for field in ("text", "label"))
    asked = [row["text"] for row in rows]
    if isinstance(lexicon, WithEncoder):
        known, unknown = (np.array([lexicon.encoded[text] for text in some]) for some in (texts, asked))
        return Classifier(train(texts, labels, lexicon, known), lexicon).predict(asked, unknown)
    if lexicon:
        return Classifier(train(texts, labels, lexicon), lexicon).predict(asked)
    return [(label, np.nan) for label in svm(texts, labels)(asked)]


def attitude():
    """Cross-validation on the training rows, which are nine times as many as the dev rows."""
    rows = corpora.rows("attitude/train")
    systems = {"Oletalk": Lexicon(pack), "no moods": WithoutMoods(pack), "nor vectors": WithoutVectors(pack)}
    if encoder := usable_encoder():
        systems["encoder"] = WithEncoder(pack, encoder, [row["text"] for row in rows])
    for name, lexicon in (systems | {"SVM": None}).items():
        scores, judged = [], []
        for topic in sorted({row["source"] for row in rows}):
            part, truth, found = [row for row in rows if row["source"] == topic], [], []
            for fold in range(DRAWS):
                truth += [row["label"] for row in part[fold::DRAWS]]
                found += answers(
                    lexicon, [r for n, r in enumerate(part) if n % DRAWS != fold], part[fold::DRAWS]
                )
            given = [label for label, _ in found]
            scores.append(100 * f1_score(truth, given, labels=["favor", "against"], average="macro"))
            judged += [
                (confidence, label == right) for (label, confidence), right in zip(found, truth, strict=True)
            ]
        fifths = [
            fifth.mean(axis=0) for fifth in np.array_split(np.array(sorted(judged, key=lambda j: j[0])), 5)
        ]
        print(f"{name:11} mean F1 {np.mean(scores):.1f}  by topic:", *np.round(scores), flush=True)
        if lexicon:
            print("  confidence/right, by fifths:", *(f"{sure:.0%}/{right:.0%}" for sure, right in fifths))


def themes():
    """Several labels to a message, from 500 Haitian SMS."""
    examples, rows = corpora.rows("themes/train"), corpora.rows("themes/dev")
    known, asked = ([row["text"] for row in some] for some in (examples, rows))
    lexicon, systems = Lexicon(pack), {"pack": (None, None)}
    if encoder := usable_encoder():
        systems["encoder"] = [lexicon.space.placed(encoder.encode(texts)) for texts in (known, asked)]
    for name, (for_known, for_asked) in systems.items():
        part = train_several(known, [row["labels"] for row in examples], lexicon, for_known)
        given = Classifier(part, lexicon).predict_several(asked, for_asked)
        scores = [
            f1_score([theme in row["labels"] for row in rows], [theme in labels for labels, _ in given])
            for theme in part.data["labels"]
        ]
        print(f"Themes, {name}: mean F1 {100 * np.mean(scores):.1f}", end="; ")
        right = [set(labels) == set(row["labels"]) for (labels, _), row in zip(given, rows, strict=True)]
        print(f"confidence/right {np.mean([sure for _, sure in given]):.0%}/{np.mean(right):.0%}", flush=True)


def curve():
    labelled, rows = (
        [
            {"text": row["text"], "label": row["sentiment"]}
            for row in corpora.rows(f"sentiment/{split}")
            if row["variety"] == "sheng" and row["sentiment"] != "neutral"
        ]
        for split in ("train", "dev")
    )
    dictionary = [
        DictionaryEntry(row["text"], "sheng", gloss=row["english"])
        for row in corpora.rows("variety/lexicon")
        if row["variety"] == "sheng"
    ]
    systems = {
        "SVM": None,
        "as typed": AsTyped(pack),
        "standard spellings": WithoutMoods(pack),
        "and a dictionary": WithoutMoods(pack, dictionary),
        "no vectors": WithoutVectors(pack),
    }
    truth = np.array([row["label"] for row in rows])
    print(
        f"{len(labelled)} labelled; {len(rows)} asked, {np.mean(truth == 'negative'):.1%} of them negative."
    )
    print(f"{len(dictionary)} entries. Accuracy/mean F1 at", *SIZES)
    for name, lexicon in systems.items():
        figures = []
        for size in SIZES:
            samples = (random.Random(draw).sample(labelled, size) for draw in range(DRAWS))
            given = [[label for label, _ in answers(lexicon, some, rows)] for some in samples]
            f1 = np.mean([f1_score(truth, labels, average="macro") for labels in given])
            figures.append(f"{100 * np.mean(truth == given):.1f}/{100 * f1:.1f}")
        print(f"{name:20}", *figures, flush=True)


def speed():
    rows, lexicon = random.Random(0).sample(corpora.rows("sentiment/train"), 30_000), Lexicon(pack)
    texts, labels = ([row[field] for row in rows] for field in ("text", "sentiment"))
    for size in (500, 20_000):
        started = time.process_time()
        classifier = Classifier(train(texts[:size], labels[:size], lexicon), lexicon)
        trained = time.process_time()
        classifier.predict(texts[-10_000:])
        rate = 10_000 / (time.process_time() - trained)
        print(f"{size:,} labels: trained in {trained - started:.1f} CPU s; {rate:,.0f} messages per CPU s")


if __name__ == "__main__":
    options = parsed(__doc__, "corpora", only=("attitude", "themes", "curve", "speed"))
    corpora, pack = options.corpora, Pack.starter()
    for benchmark in (attitude, themes, curve, speed):
        if benchmark.__name__ in options.only:
            benchmark()
