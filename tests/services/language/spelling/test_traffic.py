import random

import pytest

from services.language.dictionary import DictionaryEntry
from services.language.pack import Pack
from services.language.spelling import Speller
from services.language.spelling.traffic import WordProposal, proposals, updated_part

PACK = Pack.starter()
SPELLER = Speller(PACK)


def sheng_traffic(word, people, repeats=1):
    """A made-up word, "zombolesha", in common use, and `word` in the same places."""
    rng = random.Random(0)
    frames = ["leo nataka {} sana", "tuko tayari {} kesho", "mbona hutaki {} leo", "nitakuja {} kwako"]
    others = ["habari yako rafiki", "niko sawa asante", "tuko shule sasa", "kesho ni siku njema"]
    uses = [("zombolesha", n) for n in range(100, 160)] + [(word, n) for n in range(people)] * repeats
    spoken = [(rng.choice(frames).format(used), str(person)) for used, person in uses]
    return {"sheng": spoken + [(rng.choice(others), str(n)) for n in range(300)]}


def test_new_words_and_spellings_are_proposed_once_five_people_use_them():
    found = proposals(sheng_traffic("zombolexha", 5), PACK)
    assert found == [
        WordProposal("zombolesha", "sheng", "", 60),
        WordProposal("zombolexha", "sheng", "zombolesha", 5),
    ]


def test_nothing_is_proposed_or_learned_from_four_people_however_often_they_write():
    traffic = sheng_traffic("zombolexha", 4, repeats=5)
    assert [proposal.word for proposal in proposals(traffic, PACK)] == ["zombolesha"]
    assert updated_part(PACK, traffic).data == PACK.part("spelling").data


def test_names_and_words_in_the_dictionary_are_not_proposed():
    assert proposals(sheng_traffic("Wanjikuli", 9), PACK, [DictionaryEntry("zombolesha", "sheng")]) == []


def test_a_spelling_learned_from_traffic_applies_in_its_variety_unless_it_was_dismissed():
    traffic = sheng_traffic("zombolexha", 5)
    learned = Speller(PACK.with_parts({"spelling": updated_part(PACK, traffic)}))
    assert SPELLER.standard("zombolexha", "sheng") == learned.standard("zombolexha", "jam") == "zombolexha"
    assert [learned.standard(word, "sheng") for word in ("xaxa", "zombolexha")] == ["sasa", "zombolesha"]
    assert (
        updated_part(PACK, traffic, [DictionaryEntry("zombolexha", "sheng")]).data
        == PACK.part("spelling").data
    )


@pytest.mark.parametrize(
    ("common", "rare", "is_one_word"),
    [
        ("bhi", "bhai", False),
        ("kaise", "kaisi", False),
        ("kaise", "kise", False),
        ("laga", "lega", False),
        ("reh", "rh", False),
        ("wala", "waala", True),
    ],
)
def test_hindi_words_that_only_look_alike_are_not_proposed_as_one(common, rare, is_one_word):
    """Even on a small line, where they happen to keep the same company."""
    uses = [common] * 40 + [rare] * 6
    traffic = {"hinglish": [(f"woh {word} hai yaar", str(n)) for n, word in enumerate(uses)]}
    assert (WordProposal(rare, "hinglish", common, 6) in proposals(traffic, PACK)) == is_one_word


def test_no_traffic_changes_nothing():
    traffic = {"sheng": [], "bajan": [("", "1"), ("🙂", "2")]}
    assert proposals(traffic, PACK) == []
    assert (
        Speller(PACK.with_parts({"spelling": updated_part(PACK, traffic)})).standard("pls", "bajan")
        == "please"
    )
