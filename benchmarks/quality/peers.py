"""A linear SVM, fastText and a spaCy CNN, trained and scored on the same files as Oletalk.

fastText needs the package fasttext-wheel. The CNN is by far the slowest. `attitude` also scores Oletalk.
"""

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.classifiers import PEERS, labelled
from benchmarks.options import parsed
from benchmarks.quality.left_out import SOURCE
from benchmarks.scores import score_sentiment, score_variety, show
from services.language.meaning.classifier import Classifier, train
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack


def variety(corpora, learn):
    score_variety(corpora.rows("variety/dev"), learn(*labelled(corpora.rows("variety/train"), "variety")))


def left_out(corpora, learn):
    rows = corpora.rows("variety/train")
    answer = learn(*labelled([row for row in rows if row["source"] != SOURCE], "variety"))
    unseen = [row for row in rows if row["source"] == SOURCE and row["variety"] in ("trf", "jam")]
    texts, truth = labelled(unseen, "variety")
    right = np.mean(np.array(answer(texts)) == truth)
    print(f"Trinidadian and Jamaican from a left-out source: {100 * right:.1f}")


def sentiment(corpora, learn):
    answer = learn(*labelled(corpora.rows("sentiment/train"), "sentiment"))
    score_sentiment(corpora.rows("sentiment/dev"), answer)


def attitude(corpora, learn):
    splits, figures = [corpora.rows(f"attitude/{split}") for split in ("train", "dev")], {}
    for topic in sorted({row["source"] for row in splits[1]}):
        examples, (texts, truth) = (
            labelled([row for row in rows if row["source"] == topic], "label") for rows in splits
        )
        answers = learn(*examples)(texts)
        figures[topic] = 100 * f1_score(truth, answers, labels=["favor", "against"], average="macro")
    show("attitude", figures)


def oletalk(texts, labels):
    lexicon = Lexicon(Pack.starter())
    classifier = Classifier(train(texts, labels, lexicon), lexicon)
    return lambda asked: [label for label, _ in classifier.predict(asked)]


TASKS = {"variety": variety, "left-out": left_out, "sentiment": sentiment, "attitude": attitude}

if __name__ == "__main__":
    options = parsed(__doc__, "corpora", tasks=tuple(TASKS), peers=tuple(PEERS))
    for task in options.tasks:
        systems = {"oletalk": oletalk} if task == "attitude" else {}
        for name, learn in (systems | {peer: PEERS[peer] for peer in options.peers}).items():
            print(name, end=", ")
            TASKS[task](options.corpora, learn)
