"""The answering side of a conversation: counsellors' sentences, and model-written replies in each variety."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np

from services.language.data import written
from services.language.ml.features import Floats
from services.language.ml.lstm import quantised
from services.language.ml.ngrams import END, MESSAGE, START, NgramTable, SortedVocabulary, counted
from services.language.pack import Pack, Part
from services.language.prediction.distributions import COUNSELLING, STARTER
from services.language.prediction.drafts import usual_forms
from services.language.prediction.lstms import WordLstm, last_words
from services.language.recipes.corpora import WRITTEN, Corpora
from services.language.recipes.prediction import LEAST_MESSAGES, SourceTexts, originals
from services.language.spelling.sounds import CREOLES
from services.language.spelling.speller import known_words
from services.language.text.tokens import words
from services.language.varieties import ENGLISH, describe

_MOSTLY_ENGLISH = 0.8
_WRITTEN_ENGLISH = 0.1
"""The model-written replies' share of English. They bring the health words that counsellors' text lacks."""
_STANDARD_IN_A_CREOLE, _STANDARD_ELSEWHERE = 0.5, 0.1
_CLASS_MESSAGES = 3
_WRITTEN_PASSES = 2


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    english = known_words(pack.part("spelling"), ENGLISH)
    rows = [row for row in corpora.rows("counselling/train") if _is_in(row["text"], english)]
    texts = [_source(ENGLISH, rows[0]["source"], (row["text"] for row in rows))]
    texts += (
        _source(variety, WRITTEN, file["replies"].splitlines())
        for variety, file in written("counselling.toml").items()
    )
    counts = _counts(texts)
    classes, layer = _output_layer([text for text in texts if text.variety == ENGLISH], pack)
    data = {**counts.data, "words": classes, "lstm": pack.entries["word_lstm"]["sha256"]}
    return {COUNSELLING: Part({**counts.arrays, **layer}, data, counts.sources)}


def _is_in(text: str, language: Container[str]) -> bool:
    """Some counsellors answer in Spanish."""
    said = words(text)
    return sum(word in language for word in said) > _MOSTLY_ENGLISH * len(said)


def _source(variety: str, source: str, texts: Iterable[str]) -> SourceTexts:
    return SourceTexts(variety, source, *map(list, zip(*originals(texts), strict=True)))


def _counts(texts: Sequence[SourceTexts]) -> Part:
    """Model-written replies are nobody's words, so they alone are not pruned."""
    vocabulary = SortedVocabulary(
        {
            word
            for text in texts
            for word in _words_in([text], 1 if text.source == WRITTEN else LEAST_MESSAGES)
        }
    )
    tables = [
        NgramTable(text.keys, 1)
        if text.source == WRITTEN
        else NgramTable(text.keys, LEAST_MESSAGES, common_documents=_CLASS_MESSAGES)
        for text in texts
    ]
    varieties = sorted({text.variety for text in texts})
    weights = np.array([[_weight(text, variety) for text in texts] for variety in varieties])
    forms = {variety: _forms(texts, variety, vocabulary) for variety in varieties}
    return Part(
        counted(vocabulary, tables).to_arrays(STARTER) | {"weights": weights / weights.sum(1, keepdims=True)},
        {"varieties": varieties, "forms": forms},
        sorted({text.source for text in texts}),
    )


def _words_in(texts: Iterable[SourceTexts], least_messages: int) -> list[str]:
    messages = Counter(word for text in texts for keys in text.keys for word in set(keys))
    return [word for word, count in messages.items() if count >= least_messages]


def _weight(text: SourceTexts, variety: str) -> float:
    """There are no real replies outside English to fit these on."""
    if variety == ENGLISH:
        return (text.variety == ENGLISH) * (_WRITTEN_ENGLISH if text.source == WRITTEN else 1)
    if text.variety in describe(variety).standards:
        return (_STANDARD_IN_A_CREOLE if variety in CREOLES else _STANDARD_ELSEWHERE) / 2
    return text.variety == variety


def _forms(texts: Sequence[SourceTexts], variety: str, vocabulary: SortedVocabulary) -> dict[str, str]:
    related = (variety, *describe(variety).standards) if variety in CREOLES else (variety,)
    forms = usual_forms(typed for text in texts if text.variety in related for typed in text.typed)
    return {key: form for key, form in sorted(forms.items()) if key in vocabulary}


def _output_layer(texts: Sequence[SourceTexts], pack: Pack) -> tuple[list[str], dict[str, Floats]]:
    """The word LSTM's last layer, fitted again to say what a counsellor would write next."""
    from services.language.ml.lstm_trainer import refitted_output

    lstm = WordLstm(pack.part("word_lstm"))
    classes = SortedVocabulary(_words_in(texts, _CLASS_MESSAGES))
    outputs: list[Floats] = []
    before: list[list[int]] = []
    answers: list[int] = []
    for text in texts:
        for keys in text.keys * (_WRITTEN_PASSES if text.source == WRITTEN else 1):
            said = [n for n, key in enumerate(keys) if key not in (MESSAGE, START, END)]
            outputs += (lstm.output(keys[:n], ENGLISH) for n in said)
            before += (last_words(keys[:n], classes) for n in said)
            answers += (classes.id_of(keys[n]) for n in said)
    start = lstm.network.output_layer(lstm.vocabulary.ids_of(classes.words))
    layer = refitted_output(start, np.array(outputs), np.array(before), np.array(answers))
    return classes.words, quantised(layer)
