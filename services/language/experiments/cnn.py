"""spaCy's convolutional text classifier, trained from scratch as an alternative to the linear models."""

import random
from collections.abc import Sequence

from spacy.language import Language
from spacy.pipeline.textcat import single_label_cnn_config
from spacy.training import Example
from thinc.api import Config, fix_random_seed

from services.language.errors import Refusal
from services.language.ml.features import MAX_TOKENS
from services.language.pipeline import blank

EPOCHS = 8
_BATCH_SIZE = 32
_DROPOUT = 0.2


def train_cnn(texts: Sequence[str], labels: Sequence[str], epochs: int = EPOCHS) -> Language:
    """A pipeline that fills `doc.cats`."""
    if len(names := sorted(set(labels))) < 2:
        raise Refusal("The examples need at least two different labels. Label some more messages.")
    fix_random_seed(0)
    nlp = blank()
    nlp.add_pipe("textcat", config=dict(Config().from_str(single_label_cnn_config)))
    examples = [
        Example.from_dict(nlp.make_doc(_opening(text)), {"cats": {name: name == label for name in names}})
        for text, label in zip(texts, labels, strict=True)
    ]
    optimiser, rng = nlp.initialize(lambda: examples), random.Random(0)
    for _ in range(epochs):
        rng.shuffle(examples)
        for start in range(0, len(examples), _BATCH_SIZE):
            nlp.update(examples[start : start + _BATCH_SIZE], sgd=optimiser, drop=_DROPOUT)
    return nlp


def cnn_answers(nlp: Language, texts: Sequence[str]) -> list[str]:
    return [max(doc.cats, key=doc.cats.__getitem__) for doc in nlp.pipe(map(_opening, texts))]


def replace_with_cnn(nlp: Language, cnn: Language, question: str) -> None:
    """Makes a pack's pipeline answer `variety` or `sentiment` with a trained CNN."""
    nlp.add_pipe("textcat", source=cnn)
    nlp.add_pipe("oletalk_answer", config={"question": question})


def _opening(text: str) -> str:
    return " ".join(text.split()[:MAX_TOKENS])
