import pytest
from hypothesis import given, settings

from services.language import pipeline
from services.language.text.characters import storable
from services.language.text.tokens import tokens_of
from tests.services.language.test_analyser import messages


@pytest.fixture(scope="module")
def nlp():
    return pipeline.load(explain=True)


def test_the_extensions_hold_the_analysis(nlp):
    mixed, jamaican = nlp.pipe(["mujhe  doctor se milna hai 2day", "Mi nuh like dis"])
    assert (jamaican._.variety, jamaican._.sentiment) == ("jam", "negative")
    assert "nuh" in jamaican._.sentiment_words
    assert [token._.language for token in mixed[:4]] == ["hin", None, "eng", "hin"]
    assert mixed[-1]._.normalised == "today"


@settings(max_examples=150, deadline=None, derandomize=True)
@given(messages)
def test_spacy_finds_the_same_tokens_as_the_fast_path(nlp, text):
    doc = nlp(text)
    assert [token.text for token in doc if not token.text.isspace()] == tokens_of(storable(text))
    assert all(token._.language or token.text.isspace() for token in doc)
