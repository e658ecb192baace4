from services.language.dictionary import DictionaryEntry, resolved


def standards(*entries):
    return [entry.standard for entry in resolved([DictionaryEntry(*entry) for entry in entries])]


def test_a_chain_is_followed_to_its_end_within_a_variety():
    assert standards(("b", "", "c"), ("a", "jam", "b"), ("c", "trf", "d")) == ["c", "c", "d"]


def test_a_circle_agrees_on_one_spelling():
    assert standards(("x", "", "c"), ("a", "", "b"), ("b", "", "c"), ("c", "", "a")) == ["a"] * 4
