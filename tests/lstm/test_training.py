"""TensorFlow trains each network, and NumPy must then give the same answers."""

from collections import Counter

import numpy as np
import pytest

from services.language.diacritics import Restorer
from services.language.ml.lstm import Network, quantised
from services.language.ml.lstm_trainer import Hyperparameters, Trainer
from services.language.ml.ngrams import MESSAGE, START
from services.language.pack import Pack
from services.language.prediction.drafts import typed_message
from services.language.prediction.lstms import LetterLstm, WordLstm
from services.language.recipes import diacritics, lstm
from services.language.recipes.prediction import SourceTexts


@pytest.fixture(autouse=True)
def small_networks(monkeypatch):
    def small(rows, classes, both_ways=False, **_):
        return Hyperparameters(rows, classes, 16, 24, both_ways, learning_rate=0.03, batch=8, window=8)

    monkeypatch.setattr(lstm, "Hyperparameters", small)
    monkeypatch.setattr("services.language.ml.lstm_trainer.Hyperparameters", small)


def collection(variety, text):
    messages = [typed_message(text)] * 60
    return SourceTexts(variety, "nus-sms", messages, messages)


@pytest.mark.parametrize("both_ways", [False, True])
def test_numpy_answers_as_tensorflow_does(both_ways):
    counting = np.arange(4000) % 5
    trainer = Trainer(Hyperparameters(5, 5, 8, 8, both_ways, learning_rate=0.05, batch=8, window=6))
    trainer.fit([np.column_stack([counting[:-1], counting[1:]])])
    window = counting[:6, np.newaxis]
    expected = trainer.predict(window)
    assert expected.argmax(1).tolist() == counting[1:7].tolist()
    assert Network(trainer.weights()).predict(window) == pytest.approx(expected, abs=1e-5)
    assert Network(quantised(trainer.weights())).predict(window) == pytest.approx(expected, abs=0.02)


def test_the_character_lstm_finishes_a_word_by_variety():
    letters = LetterLstm(
        lstm.train_letters([collection("one", "go tamarind"), collection("two", "go tamboo")])
    )
    for variety, word in [("one", "tamarind"), ("two", "tamboo")]:
        chances = letters.finish([MESSAGE, START, "go"], "tam", variety)
        assert max(chances, key=chances.get) == word


def test_the_word_lstm_remembers_further_back_than_a_trigram():
    texts = [collection("one", "cats often eat fish"), collection("one", "cows often eat grass")]
    words = WordLstm(lstm.train_words(texts * 20))
    for eater, food in [("cats", "fish"), ("cows", "grass")]:
        chances = words.next_word([MESSAGE, START, eater, "often", "eat"], "one")
        assert words.features.vocabulary.words[chances.argmax()] == food


def test_the_tone_mark_models_learn_from_marked_text():
    sentences = ["mo ra ọkọ̀ tuntun", "mo fẹ́ ọkọ rere"]
    texts = diacritics.YorubaTexts(
        [sentence.split() for sentence in sentences] * 60, [["ilé", "ọba"]] * 2, [], Counter()
    )
    parts = {"diacritics": diacritics.count_forms(texts), "diacritics_lstm": diacritics.train_lstm(texts)}
    restorer = Restorer(Pack({}, bytes).with_parts(parts))
    assert [restorer.restore("mo ra oko tuntun"), restorer.restore("mo fe oko rere")] == sentences
