"""The classifiers that a team might use instead. Each learns from texts and labels, and returns a function
that labels more texts. None sees capitals."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

FEW_EXAMPLES = 10_000  # up to here, training makes more passes
FASTTEXT_SETTINGS = {"dim": 32, "minn": 2, "maxn": 5, "wordNgrams": 2, "lr": 0.5, "thread": 1, "verbose": 0}
CNN_BATCH = 64


def labelled(rows, field):
    return [row["text"] for row in rows], [row[field] for row in rows]


def with_tfidf(model):
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    return make_pipeline(make_union(letters, words), model)


def svm(texts, labels):
    return with_tfidf(LinearSVC(C=0.3, class_weight="balanced")).fit(texts, labels).predict


def fasttext_model(texts, labels):
    from fasttext import train_supervised

    with TemporaryDirectory() as folder:
        lines = (f"__label__{label} {text.lower()}" for text, label in zip(texts, labels, strict=True))
        (file := Path(folder, "examples.txt")).write_text("\n".join(lines) + "\n", "utf-8")
        return train_supervised(
            str(file), epoch=100 if len(texts) <= FEW_EXAMPLES else 10, **FASTTEXT_SETTINGS
        )


def fasttext(texts, labels):
    model = fasttext_model(texts, labels)

    def answer(asked):
        found, _ = model.predict([text.lower() for text in asked])
        return [label.removeprefix("__label__") for [label] in found]

    return answer


def spacy_cnn(texts, labels):
    from spacy import blank, util
    from spacy.pipeline.textcat import single_label_cnn_config
    from spacy.training import Example

    util.fix_random_seed(0)
    nlp, unchosen = blank("en"), dict.fromkeys(sorted(set(labels)), 0.0)
    nlp.add_pipe("textcat", config=util.load_config_from_str(single_label_cnn_config))
    examples = []
    for text, label in zip(texts, labels, strict=True):
        right = nlp.make_doc(text.lower())
        right.cats = unchosen | {label: 1.0}
        examples.append(Example(nlp.make_doc(right.text), right))
    nlp.initialize(lambda: examples)
    for _ in range(15 if len(texts) <= FEW_EXAMPLES else 3):
        for batch in util.minibatch(random.sample(examples, len(examples)), CNN_BATCH):
            nlp.update(batch, drop=0.2)
    return lambda asked: [max(unchosen, key=doc.cats.get) for doc in nlp.pipe(map(str.lower, asked))]


PEERS = {"svm": svm, "fasttext": fasttext, "cnn": spacy_cnn}
