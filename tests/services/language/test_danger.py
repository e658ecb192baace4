import contextlib
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.danger import KINDS, SYNTAX, DangerPhrases, starter_matcher, starter_phrases
from services.language.danger import phrases as phrases_module
from services.language.danger.detector import alarms
from services.language.danger.examples import danger_examples
from services.language.danger.fine_tuning import fine_tuned
from services.language.danger.model import PART, DangerModel
from services.language.danger.sounds import sound_key
from services.language.errors import Refusal
from services.language.pack import Pack
from services.language.varieties import STARTER_VARIETIES

STARTER = starter_matcher()
quick = settings(max_examples=200, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    "text",
    [
        "I want to die",
        "i wanna DIEEE!!!",
        "lol i want 2 die",
        "gonna k1ll my self",
        "feeling sucidal",
        "mi waan fi kill miself",
        "nataka kujiua",
        "nimechoka na maixha",
        "Mo fẹ́ pa ara mi",
        "mo fe pa ara mi",
        "mujhe jeena nhi hai",
        "after work he is going to kill me",
        "I was dying of laughter then, but now I want to die",
        "my friend cant breathe",
    ],
)
def test_danger_is_seen_however_it_is_spelt(text):
    assert STARTER.match(text)


@pytest.mark.parametrize(
    "text",
    [
        "I am dying of laughter",
        "laugh wan kill me",
        "this heat go kill me",
        "ananipigia simu kila siku",
        "I take care of myself",
        "Na gode sosai da taimakon ku",
        "where can I get condoms",
        "",
    ],
)
def test_everyday_talk_is_not(text):
    assert not STARTER.match(text)


def test_every_variety_has_phrases():
    assert starter_phrases().keys() == STARTER_VARIETIES.keys()


def test_the_syntax_means_what_the_console_says():
    phrases = DangerPhrases([*(example for example, _ in SYNTAX[:3]), "*baka*", "dying", SYNTAX[4][0]])
    assert phrases.match("hurt myself") == "kill|hurt myself"
    assert phrases.match("swallowed all of those white pills")
    assert not phrases.match("swallowed all of those tiny white pills")
    assert phrases.match("alinibakaa")
    assert phrases.match("dying")
    assert not phrases.match("dying of laughter")


@pytest.mark.parametrize("phrase", ["...", "to the", "a*", "one,two", "word " * 13])
def test_a_phrase_that_cannot_work_is_refused(phrase):
    with pytest.raises(Refusal, match="“"):
        DangerPhrases([phrase])


@quick
@given(st.text(), st.text())
def test_no_other_words_hide_a_phrase(before, after):
    assert STARTER.match(f"{before} nataka kujiua {after}")


@quick
@given(st.text("ab |*-.…(\\é"), st.text())
def test_any_phrase_works_or_is_refused(phrase, text):
    with contextlib.suppress(Refusal):
        assert DangerPhrases([phrase]).match(text) in (None, phrase.strip())


@quick
@given(st.lists(st.text("almnu", min_size=3, max_size=5), max_size=6), st.text("almnu", min_size=1))
def test_parts_of_words_are_found_however_they_overlap(parts, word):
    parts = [part for part in parts if len(sound_key(part)) >= 3]
    found = DangerPhrases(f"*{part}*" for part in parts).match(word[:40])
    assert bool(found) == any(sound_key(part) in sound_key(word[:40]) for part in parts)


@pytest.mark.parametrize("place", range(1, len("overdosed")))
def test_a_long_word_is_found_with_a_stray_letter_anywhere_inside(place):
    assert DangerPhrases(["overdosed"]).match("overdosed"[:place] + "m" + "overdosed"[place:])


def test_forgetting_words_hides_no_phrase(monkeypatch):
    monkeypatch.setattr(phrases_module, "_REMEMBERED_BYTES", 500)
    phrases = DangerPhrases(["nataka kujiua"])
    for count in range(20):
        assert phrases.match(" ".join(f"neno{n}" for n in range(count)) + " nataka kujiua")
        assert len(phrases._chunks) < 10


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("i took 20 paracetamol", "poisoning"),
        ("nimemeza panadol 30", "poisoning"),
        ("i don take 20 tramadol", "poisoning"),
        ("i took all my mums amitriptyline", "poisoning"),
        ("SOS", "plea"),
        ("emergency", "plea"),
        ("help", "plea"),
        ("pls help me now", "plea"),
        ("nisaidie haraka", "plea"),
        ("sekou", "plea"),
        ("abeg help me", "plea"),
        ("my brother has been shot", "attack"),
        ("gunman inna di yard", "attack"),
        ("house on fire children inside", "accident"),
        ("child fell in the well", "accident"),
        ("kidnappers don carry my pikin", "captivity"),
        ("I think of suicide daily, people should forget me", "suicide"),
        ("a girl was raped here, the police should come", "sexual_violence"),
    ],
)
def test_the_phrases_alone_name_the_kind(text, kind):
    assert STARTER.alarm(text).kind == kind


def test_every_variety_has_examples_of_every_kind():
    covered = {(example.variety, example.kind) for example in danger_examples()}
    assert covered >= set(product(STARTER_VARIETIES, KINDS))


@pytest.fixture(scope="module")
def part():
    return Pack.starter().part(PART)


@pytest.mark.parametrize(
    "text",
    [
        "defilement cases should go to court not chiefs",
        "rape cases ni mingi juu polisi wanachukua hongo",
        "di pickney dem need uniform",
        "mi babyfaada lef mi",
        "i took 2 paracetamol",
        "help me choose a course",
        "9",
        "",
    ],
)
def test_opinions_and_ordinary_talk_raise_nothing(part, text):
    assert alarms(STARTER, DangerModel(part), [text]) == [None]


def test_the_model_gives_the_kind_and_the_words(part):
    [alarm] = alarms(DangerPhrases([]), DangerModel(part), ["The kitchen is in flames and my son is inside"])
    assert alarm.kind == "accident"
    assert "flames" in alarm.words


def test_messages_are_read_together_but_an_earlier_alarm_is_not_raised_again(part):
    texts, earlier = ["paracetamol", "thank you"], [["hi", "i took 20"], ["i want to die"]]
    model = DangerModel(part)
    assert alarms(STARTER, model, texts) == [None, None]
    together, again = alarms(STARTER, model, texts, earlier)
    assert (together.kind, again) == ("poisoning", None)


def test_a_lesson_leaves_unlike_messages_as_they_were(part):
    model = DangerModel(fine_tuned(part, ["this fire song is killing me", "the zorblat came"], [False, True]))
    others = ["i see no reason to stay in this world", "my neighbour is not waking", "when is the clinic"]
    assert model.margins(others).tolist() == DangerModel(part).margins(others).tolist()


def test_a_team_teaches_it_their_own_words(part):
    raised = ["the zorblat is at our door", "zorblat came again", "i saw the zorblat outside"]
    cleared = ["The kitchen is in flames and my son is inside, says the actor"]
    texts = ["zorblat is here again", *cleared, "he beats me every night"]
    assert DangerModel(part).flags(texts) == [False, True, True]
    model = DangerModel(fine_tuned(part, raised + cleared, [True, True, True, False]))
    assert model.flags(texts) == [True, False, True]
