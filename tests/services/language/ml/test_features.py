from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.ml.features import form_of, own_forms

tokens = st.text("aabbZé1@. ", max_size=8) | st.text("ab", min_size=28, max_size=32) | st.text(max_size=4)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(tokens, max_size=6))
def test_a_token_passed_as_its_own_form_is_one(tokens):
    for token, is_own in zip(tokens, own_forms(tokens), strict=True):
        assert form_of(token) == token or not is_own


def test_plain_words_are_their_own_forms_whatever_stands_beside_them():
    assert own_forms(["see", "eel", "Sawa", "sawaaa", "b4"]).tolist() == [True, True, False, False, False]
