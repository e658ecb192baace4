import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.diacritics import Restorer
from services.language.pack import Pack
from services.language.text.characters import unmarked

seeded = settings(max_examples=200, deadline=None, derandomize=True, database=None)
BITS = [
    "mo fe lo si ile ",
    "ọmọ",
    "Ṣe",
    "oko",
    "BAWO ",
    "ò",
    "e\u0323\u0300",
    "n",
    "'",
    "-",
    ". ",
    "\r\n",
    "  ",
    "😀",
    "12",
    "@ade",
    "é",
]
texts = st.lists(st.sampled_from(BITS) | st.text(max_size=3), max_size=10).map("".join)


@pytest.fixture(scope="module")
def restore():
    return Restorer(Pack.starter()).restore


def letters(text):
    """Each letter, with the marks that it bears."""
    found = []
    for sign in unicodedata.normalize("NFD", text):
        if found and "\u0300" <= sign <= "\u036f":
            found[-1][1].update(sign)
        else:
            found.append((sign, Counter()))
    return found


@pytest.mark.parametrize(
    "sentence",
    ["Mo fẹ́ lọ sí ilé ìwòsàn.", "Báwo ni àwọn ọmọ lónìí?", "Ọmọ mi kò ní owó.", "ỌLỌ́RUN Ọ̀RUN"],
)
def test_marks_are_put_back(restore, sentence):
    assert restore(unmarked(sentence)) == unicodedata.normalize("NFC", sentence)


def test_the_same_letters_are_marked_by_their_context(restore):
    assert "ọkọ̀" in restore("mo wo oko ofurufu")
    assert "ọkọ " in restore("oko ati iyawo re")


def test_a_word_that_was_typed_with_marks_is_trusted_over_its_context(restore):
    assert restore("ọkọ̀ ati iyawo").split() == ["ọkọ̀", "àti", "ìyàwó"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "see you",
        "take some more time",
        "I want to be there so we can go",
        "@omo www.ile.com/oko <phone> 0803 #ile",
        "Ọmọ mi kò ní owó.",
    ],
)
def test_what_needs_no_marks_is_left_alone(restore, text):
    assert restore(text) == text


@seeded
@given(texts)
def test_marks_are_only_ever_added(restore, text):
    before, after = letters(text), letters(restore(text))
    assert [letter for letter, _ in after] == [letter for letter, _ in before]
    assert all(typed <= restored for (_, typed), (_, restored) in zip(before, after, strict=True))


def test_a_long_text_with_no_full_stops_is_restored_to_its_end(restore):
    assert restore("mo fe lo si ile iwosan " * 200 + "a" * 5000).count("ìwòsàn") == 200
