import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.ml.ngrams import START
from services.language.pack import STARTER_FOLDER, Pack
from services.language.prediction import Predictor, TeamWords, with_line_words
from services.language.text.characters import folded
from services.language.text.profanity import is_offensive
from services.language.text.tokens import is_word, pieces

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
BITS = [
    "i ",
    "the ",
    "wa",
    "nataka ",
    "ọ̀",
    "Ẹ ",
    "’",
    "'",
    ". ",
    "\n",
    "2",
    "@",
    "<phone>",
    "{name}",
    "😀",
    "fu",
    "İ",
    "ß",
]
drafts = st.lists(st.sampled_from(BITS) | st.text(max_size=4), max_size=8).map("".join)
varieties = st.sampled_from([None, "eng", "trf", "sheng", "yor", "hinglish", "und", "no-such"])


@pytest.fixture(scope="module")
def predictor():
    return Predictor(Pack.starter())


def starter_without(*parts):
    entries = {name: entry for name, entry in Pack.starter().entries.items() if name not in parts}
    return Pack(entries, lambda name: (STARTER_FOLDER / name).read_bytes())


def sent_to(contacts, text, variety="eng"):
    return [(text, variety, contact) for contact in range(contacts)]


@pytest.mark.parametrize(
    ("draft", "variety", "word"),
    [
        ("thank ", "eng", "you"),
        ("see you tomo", "eng", "tomorrow"),
        ("asante ", "swa", "sana"),
        ("wetin ", "pcm", "dey"),
        ("koi baat ", "hinglish", "nahi"),
        ("are you free 2d", "eng", "2day"),
        ("yuh need more inform", "trf", "information"),
        ("nimeenda shu", "sheng", "shule"),
        ("ede yoru", "yor", "Yorùbá"),
        ("THANK YOU VERY M", "eng", "MUCH"),
        ("Done. Tomorr", "eng", "Tomorrow"),
        ("i don’", "eng", "don't"),
        ("Tha", None, "Thank"),
        ("Pl", None, "Please"),
        ("habari za asub", None, "asubuhi"),
    ],
)
def test_the_likely_word_is_offered(predictor, draft, variety, word):
    assert word in predictor.complete(draft, variety)


@pytest.mark.parametrize(
    ("draft", "variety", "expected"),
    [
        ("Please go to the ", "eng", {"clinic", "hospital"}),
        ("You could talk to a ", "eng", {"therapist", "counselor", "counsellor", "doctor"}),
        ("Tafadhali nenda ", "swa", {"hospitali", "kliniki"}),
        ("Abeg go ", "pcm", {"hospital", "clinic"}),
    ],
)
def test_a_moderator_is_offered_a_counsellors_words_and_the_audience_is_not(
    predictor, draft, variety, expected
):
    assert expected & set(predictor.complete(draft, variety, answering=True))
    assert not expected & set(predictor.complete(draft, variety, answering=False))


def test_with_no_side_named_the_text_decides(predictor):
    for draft, answering in [("Please go to the ", True), ("lol im gonna go to the ", False)]:
        assert predictor.complete(draft, "eng")[0] == predictor.complete(draft, "eng", answering=answering)[0]


@pytest.mark.parametrize("absent", ["counselling", "word_lstm"])
def test_a_moderator_is_served_by_a_pack_that_lacks_a_part(absent):
    assert "you" in Predictor(starter_without(absent)).complete("thank ", "eng", answering=True)


def test_a_saved_wording_is_offered_before_it_is_sent_to_anyone(predictor):
    team = TeamWords([], [{"eng": "Hello {name}, ask for Sister Zawadi on 0712345678."}])
    assert predictor.complete("Ask for Sister ", "eng", team=team)[0] == "Zawadi"


def test_words_that_were_typed_past_give_way_unless_one_stands_out(predictor):
    assert {"time", "thing"} <= set(predictor.complete("the t", "eng", answering=False))
    assert "thing" not in predictor.complete("the th", "eng", answering=False)
    assert [predictor.complete(f"thank {typed}", "eng")[0] for typed in ("", "y", "yo")] == ["you"] * 3


def test_marks_already_typed_are_kept(predictor):
    offers = predictor.complete("ọ̀r", "yor")
    assert offers
    assert all(word.startswith("ọ̀r") for word in offers)


@pytest.mark.parametrize(
    "draft", ["call 07", "ask @ma", "see https://exa", "write to me@exa", "hi {na", "#fr"]
)
def test_nothing_is_offered_inside_a_number_or_an_address(predictor, draft):
    assert predictor.complete(draft, "eng") == []
    assert predictor.continuation(draft, "eng") == ""


@pytest.mark.parametrize("beginning", ["fu", "fuc", "fuck", "bitc", "nigg", "shi", "chuti", "bumbocla"])
def test_profanity_is_not_offered_even_when_the_thread_and_the_team_use_it(predictor, beginning):
    foul = "what the fuck bitch nigga shit chutiya bumboclaat"
    team = TeamWords(sent_to(9, foul))
    offers = predictor.complete(f"what the {beginning}", "eng", thread=[foul], team=team, limit=20)
    assert not any(is_offensive(folded(word)) for word in offers)


@seeded
@given(drafts, varieties)
def test_any_draft_gets_distinct_single_words_that_may_be_said(predictor, draft, variety):
    thread = ["ring 0712345678 or @amina at www.example.com <phone> 500"]
    offers = predictor.complete(draft, variety, thread=thread, limit=5)
    assert len(set(offers)) == len(offers) <= 5
    for word in offers:
        assert pieces(word) == [word]
        assert is_word(word)
        assert not word.isdigit()
        assert not is_offensive(folded(word))
        assert folded(word) not in ("amina", "example")


@seeded
@given(drafts, varieties, st.booleans())
def test_a_continuation_is_a_few_clean_words(predictor, draft, variety, confident):
    added = predictor.continuation(draft, variety, confident=confident)
    assert len(added.split()) <= 4
    assert added == added.rstrip()
    assert not any(is_offensive(folded(word)) for word in added.split()[1:])


def test_grey_text_appears_only_when_it_is_likely(predictor):
    assert predictor.continuation("see you tomorr", "eng", confident=True).startswith("ow")
    assert predictor.continuation("i think the ", "eng", confident=True) == ""
    assert predictor.continuation("i think the ", "eng")


def test_the_character_lstm_finishes_a_word_that_no_list_holds(predictor):
    draft = "we are zorblifyi"
    assert "zorblifying" in predictor.complete(draft, "eng")
    assert Predictor(starter_without("letter_lstm", "word_lstm")).complete(draft, "eng") == []


def test_a_word_of_the_thread_is_offered_in_that_thread_alone(predictor):
    assert "Kwetuville" in predictor.complete("are you in kwetuv", "eng", thread=["I live in Kwetuville"])
    assert "Kwetuville" not in predictor.complete("are you in kwetuv", "eng")


def test_a_teams_word_is_offered_once_five_contacts_have_been_sent_it(predictor):
    def offers(replies):
        return predictor.complete("please visit ", "eng", team=TeamWords(replies), limit=10)

    assert "Zawadiplace" not in offers(sent_to(4, "Please visit Zawadiplace today") * 20)
    assert offers(sent_to(5, "Please visit Zawadiplace today"))[0] == "Zawadiplace"


def test_one_contacts_phrase_is_not_rebuilt_from_common_words(predictor):
    common = [row for word in ("quorvane", "zelpith", "bamtuk") for row in sent_to(5, word)]
    team = TeamWords([*common, *sent_to(1, "quorvane zelpith") * 50])
    cued, uncued = (team.distribution(START, word, "eng", 1) for word in ("quorvane", "bamtuk"))
    assert cued.of("zelpith") / cued.of("bamtuk") == pytest.approx(uncued.of("zelpith") / uncued.of("bamtuk"))


def test_a_teams_words_in_one_creole_are_not_offered_in_another(predictor):
    team = TeamWords(sent_to(5, "yuh zibbaloo", "jam"))
    assert "zibbaloo" in predictor.complete("yuh ", "jam", team=team)
    assert "zibbaloo" not in predictor.complete("yuh ", "trf", team=team, limit=20)


def test_a_variety_that_the_lstms_lack_is_served_by_its_own_counts():
    pack = Pack.starter()
    learned = pack.with_parts({"prediction": with_line_words(pack, sent_to(5, "kushe aw di bodi", "krio"))})
    predictor = Predictor(learned)
    assert "krio" in predictor.varieties
    assert predictor.complete("kushe ", "krio")[0] == "aw"
    assert predictor.continuation("kushe ", "krio") == "aw di bodi"
    forgotten = learned.with_parts({"prediction": with_line_words(learned, [])})
    assert "krio" not in Predictor(forgotten).varieties


def test_answers_do_not_depend_on_order_or_on_threads(predictor):
    asked = [
        (text[:end], variety)
        for text, variety in [("please come to the clinic", "eng"), ("niko sawa sana leo", "sheng")]
        for end in range(len(text))
    ]

    def answer(question):
        return predictor.complete(*question), predictor.continuation(*question)

    expected = dict(zip(asked, map(answer, asked), strict=True))
    shuffled = random.Random(0).sample(asked * 3, 3 * len(asked))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, shuffled)) == [expected[question] for question in shuffled]


def test_a_very_long_draft_is_read_from_its_end(predictor):
    assert "you" in predictor.complete("well now " * 50_000 + "thank ", "eng")
    assert predictor.complete("a" * 100_000, "eng") == []


def test_serving_never_imports_tensorflow():
    program = """
import sys
import bot.app, bot.cli.main
from services.language.diacritics import Restorer
from services.language.pack import Pack
from services.language.prediction import Predictor
assert Predictor(Pack.starter()).continuation("we are zorblifyi", "eng")
assert Restorer(Pack.starter()).restore("bawo ni") != "bawo ni"
assert not {"tensorflow", "keras", "gensim"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
