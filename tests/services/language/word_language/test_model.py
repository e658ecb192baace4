import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.pack import Pack
from services.language.text.tokens import tokens_of
from services.language.word_language.model import WordLanguages

LANGUAGES = WordLanguages(Pack.starter())
MIXED = "kal to school nahi jaunga I want Nairobi nataka kujua ẹ̀kọ́ wetin . 42 🙂 #tag"


@pytest.mark.parametrize(
    ("variety", "text", "tags"),
    [
        ("hinglish", "kal school nahi jaunga", "hin eng hin hin"),
        ("hinglish", "I want to sleep , hum to thak gaye", "eng eng eng eng other hin hin hin hin"),
        ("hinglish", "yaar we are not ready", "hin eng eng eng eng"),
        ("hinglish", "yeh road bahut kharab hai", "hin eng hin hin hin"),
        ("sheng", "nataka kujua results zangu", "swa swa eng swa"),
        ("yor", "mo fẹ́ lọ sí hospital lọ́la", "yor yor yor yor eng yor"),
        ("pcm", "abeg wetin be the problem", "pcm pcm eng eng eng"),
        ("jam", "mi nuh like school", "jam jam eng eng"),
        ("eng", "hi , are you gay or is the app wrong", "eng other eng eng eng eng eng eng eng eng"),
        ("eng", "thank you very much asante sana", "eng eng eng eng swa swa"),
        ("und", "nahi yaar", "hin hin"),
        ("bajan", "wunna gine home", "bajan bajan eng"),
        ("sheng", "0712 4:15pm @me #sheng https://a.example 🙂", "other other other other other other"),
    ],
)
def test_each_word_gets_its_language(variety, text, tags):
    assert LANGUAGES.tag([tokens_of(text)], [variety]) == [tags.split()]


def test_another_script_is_not_taken_for_english():
    assert LANGUAGES.tag([["مرحبا", "你好"], ["नमस्ते", "friend"]], ["und", "eng"]) == [
        ["other", "other"],
        ["other", "eng"],
    ]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(MIXED.split()) | st.text(), max_size=8).map(" ".join).map(tokens_of),
            st.sampled_from(["eng", "hinglish", "sheng", "pcm", "und", "bajan"]),
        ),
        max_size=5,
    )
)
def test_any_message_gets_a_tag_for_each_token_the_same_alone_as_in_a_batch(batch):
    messages, varieties = [tokens for tokens, _ in batch], [variety for _, variety in batch]
    tags = LANGUAGES.tag(messages, varieties)
    assert list(map(len, tags)) == list(map(len, messages))
    assert tags == [LANGUAGES.tag([tokens], [variety])[0] for tokens, variety in batch]
