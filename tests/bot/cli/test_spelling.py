import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.borrowing import BorrowingMethod, measure_borrowing
from services.language.pack import Pack
from tests.commands import answers, oletalk, printed

BORROWED = "mera phone kharab ho gaya hai"
MIXED_IN = "yaar mujhe bahut neend aa rahi hai aur such beautiful weather"
ENGLISH = ["what beautiful weather we have", "the weather is cold", "my phones are broken"]


@pytest.fixture
def saved(tmp_path):
    def save(messages, name="messages.jsonl"):
        lines = (json.dumps({"text": one} if isinstance(one, str) else one) + "\n" for one in messages)
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return save


@pytest.fixture
def two_varieties(saved):
    sheng = ["sasa rafiki niko sawa sana leo"] * 9 + ["xaxa rafiki niko sawa sana leo"] * 2
    hinglish = ["mujhe yeh dhinchak gaana nahi pasand"] * 9 + ["mujhe yeh dhinchaak gaana nhi pasand"]
    return saved(sheng + hinglish)


def test_variants_are_grouped_within_each_variety(two_varieties):
    found = {row["word"]: (row["standard"], row["uses"]) for row in answers("variants", two_varieties)}
    assert found == {"xaxa": ("sasa", 2), "nhi": ("nahi", 1), "dhinchaak": ("dhinchak", 1)}
    assert [row["word"] for row in answers("variants", two_varieties, "--new")] == ["dhinchaak"]
    assert [row["word"] for row in answers("variants", two_varieties, "--min-people", 2)] == ["xaxa"]
    assert "xaxa (2)" in printed("variants", two_varieties)


def test_the_variants_found_serve_as_a_dictionary(two_varieties, tmp_path):
    dictionary = tmp_path / "dictionary.csv"
    dictionary.write_text(printed("variants", two_varieties, "--format", "csv"))
    [answer] = answers("analyse", "-", "--dictionary", dictionary, typed="kya dhinchaak gaana hai yaar\n")
    assert answer["normalised"] == "kya dhinchak gaana hai yaar"


def test_look_alikes_with_different_neighbours_stay_apart(saved):
    chance = random.Random(0)
    here = ["mujhe {} chahiye abhi", "woh {} lao jaldi", "ek {} dena bhai"]
    there = ["tum {} rahe ho", "hum {} nahi sakte", "kyun {} gaye aap"]

    def grouped(frames):
        messages = [chance.choice(here).format("tarmoj") for _ in range(90)]
        messages += [chance.choice(frames).format("tarmooj") for _ in range(40)]
        messages += ["aaj mausam kitna achha hai yaar"] * 300
        return [row["word"] for row in answers("variants", saved(messages), "--variety", "hinglish", "--new")]

    assert grouped(here) == ["tarmooj"]
    assert grouped(there) == []


def test_a_borrowed_word_outranks_one_that_is_only_mixed_in(saved):
    ranked = answers("borrowing", saved([BORROWED, MIXED_IN, *ENGLISH] * 6))
    assert (ranked[0]["word"], ranked[0]["host"]) in [("phone", "hin"), ("phones", "hin")]
    assert 1 > ranked[0]["score"] > 0.5 > next(row["score"] for row in ranked if row["word"] == "weather")


def test_the_classic_score_is_the_mean_of_the_ratios_of_people_and_of_messages(saved):
    messages = [{"text": BORROWED, "user": user} for user in "aaaaab"]
    messages += [{"text": ENGLISH[2], "user": user} for user in "cd"]
    messages += [{"text": "my phone is very old yaar", "user": "e"}]  # mostly English: counts for neither
    words = saved(["Phones", " ", "zebra"], "words.jsonl")
    phone, unseen = answers("borrowing", saved(messages), "--words", words, "--classic")
    assert phone == {
        "word": "Phones",
        "score": (2 / 2 + 6 / 2) / 2,
        "host": "hin",
        "host_people": 2,
        "english_people": 2,
        "host_messages": 6,
        "english_messages": 2,
    }
    assert (unseen["word"], unseen["score"]) == ("zebra", 0)


def test_an_empty_ranking_is_explained(saved):
    assert "Give more messages, or a lower --min-people" in oletalk("borrowing", saved([BORROWED])).stderr


def test_same_topics_drops_messages_without_a_hashtag_of_the_hosts(saved):
    messages = saved([f"{BORROWED} #Jio", *(f"{ENGLISH[2]} {tag}" for tag in ("#jio", "#apple", ""))])
    options = "borrowing", messages, "--min-people", 1
    assert [answers(*options, *more)[0]["english_messages"] for more in ((), ["--same-topics"])] == [3, 1]


def test_each_host_is_ranked_apart_and_names_are_left_out(saved):
    swahili = ["nataka kununua battery mpya kesho", "nimemwona huyo Peter sokoni leo"]
    swahili += [f"nimemwona huyo {name} sokoni leo" for name in ("john", "karen", "chelsea", "hahaha")]
    messages = saved([BORROWED] * 31 + swahili * 5)
    assert [row["word"] for row in answers("borrowing", messages)] == ["phone"]
    assert [row["word"] for row in answers("borrowing", messages, "--host", "swa")] == ["battery"]


@pytest.mark.parametrize(
    ("arguments", "typed", "advice"),
    [
        (["variants", "-", "--variety", "klingon"], "hi\n", "Choose from: "),
        (["borrowing", "-", "--host", "hindi"], BORROWED, "Choose from: hin, "),
        (["borrowing", "-"], ENGLISH[0], "No message is mostly in Hindi or"),
        (["borrowing", "-", "--host", "swa"], BORROWED, "No message is mostly in Swahili."),
        (["borrowing", "-", "--same-topics"], BORROWED, "Run without --same-topics"),
        (["borrowing", "-", "--words", "-"], BORROWED, "Only one of FILE and WORDS"),
    ],
)
def test_a_request_that_cannot_be_met_says_what_to_do(arguments, typed, advice):
    assert advice in printed(*arguments, typed=typed)


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from([BORROWED, *ENGLISH]) | st.text(), st.sampled_from(["", "a", "b"])))
)
def test_borrowing_takes_any_text_and_ignores_the_order_of_messages(messages):
    forwards, backwards = (measure_borrowing(one, Pack.starter()) for one in (messages, messages[::-1]))
    for method in BorrowingMethod:
        assert forwards.of("phone", "hin", method) == backwards.of("phone", "hin", method)
    assert 0 <= forwards.of("phone", "hin").score <= 1
