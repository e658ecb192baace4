import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.masking.names import starter_recogniser
from services.language.masking.rules import masked


@pytest.fixture(scope="module")
def recogniser():
    return starter_recogniser()


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi am Testa Personn from Nyeri and am HIV positive", "Hi am <name> from Nyeri and am HIV positive"),
        ("i dey stay 12 Personn street", "i dey stay <address>"),
        ("mai Testa Personn bol rhi hu", "mai <name> bol rhi hu"),
        ("Good show by Testa Personn from Homa Bay", "Good show by <name> from Homa Bay"),
        ("naitwa Testa Personn niko Eldoret", "naitwa <name> niko Eldoret"),
        ("I work at Sunrise Hotel in Kisumu", "I work at <workplace> in Kisumu"),
        ("I am Muslim", "I am Muslim"),
        ("mi babyfaada lef mi", "mi babyfaada lef mi"),
    ],
)
def test_people_addresses_and_workplaces_go_and_towns_stay(recogniser, case, text, expected):
    assert recogniser.masked([masked(case(text))])[0].lower() == expected.lower()


@pytest.mark.parametrize("case", [str, str.lower])
def test_an_unfamiliar_name_in_a_pidgin_introduction_is_hidden(recogniser, case):
    text = case("na Testa Personn be dis i dey stay 12 Personn street")
    assert recogniser.masked([text]) == ["na <name> be dis i dey stay <address>"]
    assert recogniser.masked(["na wahala be dis"]) == ["na wahala be dis"]


def test_a_first_name_alone_is_hidden(recogniser):
    texts = ["Hi, I'm Testa and I need help", "mimi ni Testa"]
    assert recogniser.masked(texts) == ["Hi, I'm <name> and I need help", "mimi ni <name>"]


def test_a_greeting_or_short_answer_is_no_name(recogniser):
    texts = ["Ndiyo", "Hapana", "Wagwan", "Shikamoo", "Condom", "we went to church on sunday"]
    assert recogniser.masked(texts) == texts


def test_a_public_figure_stays_but_not_a_namesake(recogniser):
    text = "I told Testa Personn about it, and Mary Personn said no"
    assert recogniser.masked([text], ["testa personn"]) == [text.replace("Mary Personn", "<name>")]


def test_a_name_is_found_at_the_end_of_a_long_text(recogniser):
    opening = "we need water " * 500
    assert recogniser.masked([f"{opening}by Testa Personn"]) == [f"{opening}by <name>"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text(), max_size=3))
def test_any_texts_are_masked_alike_together_or_apart(recogniser, texts):
    assert recogniser.masked(texts) == [recogniser.masked([text])[0] for text in texts]
