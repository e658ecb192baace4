import unicodedata
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.text.characters import folded, normal_form

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
RUNS = ["\u0323\u0301\u0316\u0300", "\u0591\u05b0", "\u0f73\u0301", "\uff9e\u0301"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("marks", RUNS, ids=ascii)
def test_no_long_run_of_marks_is_left_to_sort(form, marks):
    runs = groupby(normal_form(form, "a" + marks * 1000), lambda sign: unicodedata.combining(sign) > 0)
    assert max(len(list(run)) for stacking, run in runs if stacking) <= 60


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(FORMS), st.text(max_size=12))
def test_other_text_is_normalised_as_the_standard_has_it(form, word):
    text = f"{word} ẹ́ " * 100
    assert normal_form(form, text) == unicodedata.normalize(form, text)


def test_a_word_under_a_heap_of_marks_is_still_read():
    assert folded("Da" + RUNS[0] * 25_000 + "wa") == "dawa"
