import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from services.language.dictionary import DictionaryEntry
from services.language.meaning import neighbours
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Matcher, features
from services.language.pack import Pack

HOURS, CONDOMS, TESTING, PERIODS, YORUBA = range(5)
EXAMPLES = [
    (HOURS, "what time does the clinic open"),
    (HOURS, "are you open on sunday"),
    (CONDOMS, "where can I get condoms"),
    (CONDOMS, "are condoms free"),
    (TESTING, "how do I get an HIV test"),
    (PERIODS, "my period is late"),
    (YORUBA, "Ẹ jọ̀wọ́, orí ń fọ́ mi gan-an"),
]
PIECES = [
    "clinic",
    "pls",
    "ọ̀rọ̀",
    "😭",
    "#Tag_2",
    "?!",
    "\n",
    "\x00",
    "\ud800",
    "\u0301",
    "-",
    "é",
    "中",
    "0712",
    " ",
]


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Pack.starter())


@pytest.fixture
def matcher(lexicon):
    return Matcher(EXAMPLES, lexicon)


def best(matcher, text):
    return next((reply for reply, _ in matcher.predict(text)), None)


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("wat tym do u open", HOURS),
        ("WHERE 2 GET CONDOMSSSS", CONDOMS),
        ("e jowo ori n fo mi", YORUBA),
        ("hedhi yangu imechelewa", PERIODS),
        ("nitapata wapi kondomu", CONDOMS),
        ("nataka kupimwa ukimwi", TESTING),
        ("arsenal won yesterday", None),
        ("please play my favourite song", None),
        ("ok", None),
        ("", None),
        ("???", None),
    ],
)
def test_a_message_finds_its_reply_or_none(matcher, text, reply):
    assert best(matcher, text) == reply


def test_one_saved_reply_is_not_offered_for_everything(lexicon):
    matcher = Matcher([(1, "where can I get condoms")], lexicon)
    assert best(matcher, "i need condoms") == 1
    assert best(matcher, "my mother is sick") is None


def test_replies_that_share_an_example_each_get_its_whole_score(lexicon):
    alone = Matcher([(0, "my period is late")], lexicon).predict("period late")
    shared = Matcher([(n, "my period is late") for n in range(8)], lexicon).predict("period late", limit=8)
    assert shared == [(n, pytest.approx(alone[0][1], rel=0.1)) for n in range(8)]


def test_a_teams_dictionary_gives_spellings_and_meanings():
    entries = [
        DictionaryEntry("zibwenge", "sheng", gloss="condoms"),
        DictionaryEntry("kliz", "sheng", standard="clinic"),
    ]
    plain, taught = (Matcher(EXAMPLES, Lexicon(Pack.starter(), some)) for some in ([], entries))
    assert [best(plain, "zibwenge"), best(plain, "kliz")] == [None, None]
    assert [best(taught, "zibwenge"), best(taught, "kliz")] == [CONDOMS, HOURS]


def test_a_choice_counts_at_once_and_for_messages_like_it(matcher):
    assert best(matcher, "manze nadai zile rubber") is None
    matcher.learn(CONDOMS, features("nadai zile rubber za bure"))
    assert best(matcher, "manze nadai zile rubber") == CONDOMS


def test_the_reply_that_is_chosen_more_often_comes_first(matcher):
    for reply in (TESTING, PERIODS, PERIODS):
        matcher.learn(reply, features("am worried after last weekend"))
    assert [reply for reply, _ in matcher.predict("am worried after last weekend")][:2] == [PERIODS, TESTING]


def test_a_matcher_with_no_examples_is_silent_until_it_learns(lexicon):
    matcher = Matcher([(1, " ")], lexicon)
    matcher.learn(1, features(""))
    assert matcher.predict("hello") == []
    matcher.learn(1, features("hello"))
    assert best(matcher, "hello") == 1


def test_features_keep_no_words_and_nothing_of_a_number_or_address():
    assert b"wanjiru" not in features("wanjiru")
    assert features("call 0712345678 or a@b.org") == features("CALL 0798765432 or <email>")
    assert features("option 1") != features("option 2")


def test_features_are_the_ones_that_lines_have_stored():
    assert features("hi").hex() == "c419e1062cf5165160dbcf76ad2a93d8"


def test_many_replies_and_choices_are_all_found_while_threads_rank(lexicon, monkeypatch):
    monkeypatch.setattr("services.language.meaning.matcher.MOST_IN_AN_INDEX", 64)
    things, places = ["soap", "bread", "shoes", "pills", "books"], ["kisumu", "ibadan", "arima", "pune"]
    texts = [" ".join(words) for words in product(things, places, ["red", "cheap", "old"], "12345")]
    matcher = Matcher(enumerate(texts[:200]), lexicon)

    def found(number):
        if number >= 200:
            matcher.learn(number, features(texts[number]))
        return best(matcher, texts[number])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(found, range(len(texts)))) == list(range(len(texts)))


def test_the_index_agrees_with_direct_comparison(lexicon):
    def points_of(texts):
        bags = lexicon.bags(texts)
        vectors, known = lexicon.meanings(bags)
        return neighbours.Points.of(bags, vectors, known / 2, lexicon)

    points, message = points_of([text for _, text in EXAMPLES] + ["", "condoms?"]), points_of(["condoms?"])
    indexed = neighbours.Index(points).similarity_to(message, lexicon)
    assert indexed == pytest.approx(points.similarities(lexicon)[-1], abs=1e-5)
    assert indexed[-1] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(25))
def test_any_text_can_be_saved_learned_and_ranked(lexicon, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(PIECES, k=rng.choice([0, 1, 2, 9, 3000]))) for _ in range(9)]
    matcher = Matcher(enumerate(texts[:4]), lexicon)
    matcher.learn(4, features(texts[4]))
    for text in texts:
        scores = [score for _, score in matcher.predict(text, limit=2)]
        assert len(scores) <= 2
        assert scores == sorted(scores, reverse=True)
        assert all(0 < score <= 1 for score in scores)
    together = lexicon.bags(texts)
    assert together.terms.tolist() == [term for text in texts for term in lexicon.bags([text]).terms]
