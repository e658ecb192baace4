"""Trains the two LSTMs that help the n-grams: one over letters, one over words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from services.language.ml.features import Ids
from services.language.ml.lstm import quantised
from services.language.ml.lstm_trainer import Hyperparameters, Trainer
from services.language.ml.ngrams import END, SortedVocabulary
from services.language.pack import Pack, Part
from services.language.prediction.lstms import ALPHABET, WordFeatures, letter_steps, spelled
from services.language.recipes.corpora import Corpora
from services.language.recipes.prediction import CONVERSATIONAL, SourceTexts, collections
from services.language.varieties import UNDETERMINED

WORDS = 16_000
_MESSAGES_PER_WORD = 3
_WORD_PASSES = {True: 5, False: 1}
_LETTERS_PER_SOURCE = {True: 1_000_000, False: 200_000}
_MOST_LETTER_PASSES = 4
_SHARE_WITHOUT_VARIETY = 0.1
_SHARE_WITHOUT_FULL_STOPS = 0.6


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    texts = collections(corpora)
    return {"word_lstm": train_words(texts), "letter_lstm": train_letters(texts)}


def train_words(texts: Sequence[SourceTexts]) -> Part:
    features = WordFeatures(_commonest_words(texts), _varieties(texts))
    random = Random(0)
    examples = []
    for text in texts:
        for keys, variety in _repeated(text, _WORD_PASSES[text.source in CONVERSATIONAL], random):
            # Many people text without full stops, so the network learns to manage either way.
            unpunctuated = random.random() < _SHARE_WITHOUT_FULL_STOPS
            steps = features.steps([key for key in keys if key != END] if unpunctuated else keys, variety)
            examples.append(_each_predicting_the_next(steps))
    trainer = Trainer(
        Hyperparameters(features.rows, len(features.vocabulary), width=96, hidden=192, dropout=0.15)
    )
    trainer.fit(examples)
    data = {"words": features.vocabulary.words, "varieties": list(features.varieties)}
    return Part(quantised(trainer.weights()), data, sorted({text.source for text in texts}))


def train_letters(texts: Sequence[SourceTexts]) -> Part:
    varieties = _varieties(texts)
    random = Random(0)
    examples = []
    for text in texts:
        letters = sum(len(spelled(keys)) for keys in text.keys)
        passes = min(_LETTERS_PER_SOURCE[text.source in CONVERSATIONAL] / letters, _MOST_LETTER_PASSES)
        for keys, variety in _repeated(text, passes, random):
            examples.append(_each_predicting_the_next(letter_steps(spelled(keys), varieties.index(variety))))
    trainer = Trainer(Hyperparameters(len(ALPHABET) + len(varieties), len(ALPHABET), width=48, hidden=160))
    trainer.fit(examples)
    return Part(
        quantised(trainer.weights()), {"varieties": varieties}, sorted({text.source for text in texts})
    )


def _varieties(texts: Sequence[SourceTexts]) -> list[str]:
    return sorted({text.variety for text in texts} | {UNDETERMINED})


def _commonest_words(texts: Sequence[SourceTexts]) -> SortedVocabulary:
    """Small sources count for more, so that English does not crowd out Trinidadian."""
    messages: Counter[str] = Counter()
    worth: Counter[str] = Counter()
    for text in texts:
        counts = Counter(word for keys in text.keys for word in dict.fromkeys(keys))
        messages.update(counts)
        weight = _WORD_PASSES[text.source in CONVERSATIONAL] / counts.total() ** 0.5
        worth.update({word: count * weight for word, count in counts.items()})
    return SortedVocabulary(
        [word for word, _ in worth.most_common() if messages[word] >= _MESSAGES_PER_WORD][:WORDS]
    )


def _repeated(text: SourceTexts, passes: float, random: Random) -> Iterator[tuple[list[str], str]]:
    for keys in text.keys:
        for _ in range(int(passes + random.random())):
            yield keys, UNDETERMINED if random.random() < _SHARE_WITHOUT_VARIETY else text.variety


def _each_predicting_the_next(steps: Ids) -> Ids:
    return np.column_stack([steps[:-1], steps[1:, 0]])
