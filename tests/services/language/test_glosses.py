import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.dictionary import DictionaryEntry
from services.language.glosses.glossary import PART, Glossary, in_a_line
from services.language.pack import Pack
from services.language.recipes.glosses import aligned
from tests.commands import answers


@pytest.fixture(scope="module")
def glossary():
    return Glossary(Pack.starter())


@pytest.mark.parametrize(
    ("variety", "text", "english"),
    [
        ("hat", "Mwen bezwen dlo", "I need water"),
        ("hat", "ki kote lopital", "where hospital"),
        ("swa", "sijapata msaada", "I have not got help"),
        ("swa", "alinipiga", "he/she hit me"),
        ("swa", "ananigusa", "he/she touches me"),
        ("swa", "nilibakwa", "I was raped"),
        ("swa", "hanipendi", "he/she does not love me"),
        ("sheng", "manzi yangu ako na stress", "girlfriend my he/she has stress"),
        ("jam", "di condom buss last nite", "the condom burst last night"),
        ("pcm", "abeg wetin 20 zorblaq qwyxel mean", "please what 20 … mean"),
        ("und", "nisaidie", "help me"),
        ("und", "akkam jirta nagaa", "…"),
    ],
)
def test_words_are_put_into_english_or_left_as_a_gap(glossary, variety, text, english):
    assert in_a_line(glossary.gloss(text, variety)) == english


def test_the_teams_dictionary_comes_first_and_keeps_to_its_variety():
    entries = [
        DictionaryEntry("dlo", "hat", gloss="drinking water"),
        DictionaryEntry("mimba", "yor", gloss="x"),
    ]
    glossary = Glossary(Pack.starter(), entries)
    assert glossary.gloss("Dlo", "hat") == [("Dlo", "drinking water", "team")]
    assert glossary.gloss("mimba", "swa") == [("mimba", "pregnancy", "pack")]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(max_size=60), st.sampled_from(["und", "swa", "jam", "hat", "luo"]))
def test_every_part_of_any_text_is_accounted_for(glossary, text, variety):
    shown = "".join(gloss.text for gloss in glossary.gloss(text, variety))
    assert "".join(shown.split()) == "".join(text.split())


def test_pairs_are_learned_from_translations_and_not_from_one_alone():
    texts = ["ka tu=red dog", "ka mo=red cat", "zi tu=big dog", "zi mo=big cat", "ka plo=red hen"]
    pairs = [tuple(side.split() for side in text.split("=")) for text in texts]
    assert aligned(pairs, fewest=2) == {"ka": "red", "tu": "dog", "mo": "cat", "zi": "big"}


def test_the_pack_keeps_its_glosses_small():
    assert len(Pack.starter().content(PART)) < 1_500_000


def test_analyse_adds_the_gloss_on_request():
    typed = "Mwen bezwen dlo pou timoun yo\n"
    assert answers("analyse - --gloss", typed=typed)[0]["gloss"] == "I need water for child they"
    assert "gloss" not in answers("analyse -", typed=typed)[0]
