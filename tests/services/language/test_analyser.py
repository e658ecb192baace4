import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from services.language.analyser import Analyser
from services.language.dictionary import DictionaryEntry
from services.language.examples import probes
from services.language.ml.features import Spelt
from services.language.pack import STARTER_FOLDER, DamagedPack, Pack
from services.language.sentiment.model import Polarity
from services.language.variety import evidence
from tests.probing import probe_scores

FRAGMENTS = [
    "mi",
    "nuh",
    "u",
    "2day",
    "xaxa",
    "don't",
    "gonna",
    "Ẹ́",
    "😭",
    "👍🏾",
    "🇹🇹",
    ":)",
    "@ama",
    "http://a.b/c",
]
FRAGMENTS += [" ", " ", "\n", "\x00", "\u0301", "\u200d", "\ud83d", "\x1c", "\xa0", "!", "...", "İ", "مرحبا"]
messages = st.one_of(st.text(max_size=30), st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
PROBES = [probe.text for probe in probes()]


@pytest.fixture(scope="module")
def analyser():
    return Analyser(Pack.starter())


def answer(analyser, text, **options):
    [analysis] = analyser.analyse([text], **options)
    return analysis


@pytest.mark.parametrize(
    ("text", "variety"),
    [
        ("Wah gwaan, mi need likkle help", "jam"),
        ("She does help you plenty?", "trf"),
        ("they does charge for that", "trf"),
        ("manze condom iliburst niko worried", "sheng"),
        ("nataka kupima ukimwi", "swa"),
        ("mi no nuo wa taim di kliniik uopm", "jam"),
        ("abeg I wan know about HIV test", "pcm"),
        ("periods miss ho gaye kya karu", "hinglish"),
        ("ok", "und"),
        ("OK hi", "und"),
        ("", "und"),
        ("👍 12345", "und"),
        ("Привет как дела", "und"),
        ("Guten Tag ich brauche Hilfe", "und"),
    ],
)
def test_variety(analyser, text, variety):
    assert answer(analyser, text).variety == variety


@pytest.mark.parametrize(
    "text",
    [
        "she does not want to come",
        "does it hurt",
        "I go to the clinic every month",
        "wat time do u open",
        "me and my friend want to come",
        "hi am Achieng from Kisumu",
    ],
)
def test_plain_english_is_not_taken_for_a_creole(analyser, text):
    assert answer(analyser, text).variety == "eng"


@pytest.mark.parametrize(
    ("text", "sentiment"),
    [
        ("Mi nuh like dis", "negative"),
        ("Mi love dis", "positive"),
        ("this is helpful", "positive"),
        ("this is not helpful", "negative"),
        ("mwen pa byen", "negative"),
        ("niko poa leo", "positive"),
        ("cko poa leo", "negative"),
        ("sijapata msaada wowote", "negative"),
        ("hatujafurahia huduma", "negative"),
        ("you are so negative", "negative"),
        ("😭😭", "negative"),
        ("wat time do u open", "neutral"),
        ("", "neutral"),
    ],
)
def test_sentiment(analyser, text, sentiment):
    assert answer(analyser, text).sentiment == sentiment


@pytest.mark.parametrize("text", ["nmechoka xana", "cko poa leo", "nko na shda", "naumw na tmbo"])
def test_shortened_swahili_is_not_taken_for_another_language(analyser, text):
    assert answer(analyser, text).variety in ("swa", "sheng")


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("my hiv test was negative", "negative"),
        ("I tested negative for HIV", "negative"),
        ("majibu ya ukimwi ni negative", "negative"),
        ("my hiv test was positive", "positive"),
        ("I am HIV positive", "positive"),
    ],
)
def test_a_test_result_is_not_read_as_a_mood(analyser, text, wrong):
    assert answer(analyser, text).sentiment != wrong


def test_words_take_a_mood_from_their_meaning():
    by_meaning = Polarity.load(Pack.starter().part("sentiment").arrays).by_meaning
    found, moods = by_meaning.find(Spelt.of(["humiliating", "huzuni", "delightful", "furaha"]).words)
    assert found.all()
    assert moods.argmax(axis=1).tolist() == [0, 0, 1, 1]


def test_the_starter_pack_answers_most_probes():
    for tallies in probe_scores(Pack.starter()).values():
        assert len(tallies) == 12
        assert all(right > 2 * wrong for right, wrong in tallies.values())


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(messages, max_size=5))
@example(["", " ", "\u0301", "a" * 100_000, "u " * 50_000, "🇹" * 20_000])
def test_any_text_gets_the_same_answer_alone_as_in_a_batch(analyser, texts):
    together = analyser.analyse(texts, tokens=True, explain=True)
    assert together == [answer(analyser, text, tokens=True, explain=True) for text in texts]
    for text, analysis in zip(texts, together, strict=True):
        assert analysis.variety in [*analyser.varieties, "und"]
        assert 0 < analysis.variety_confidence <= 1
        assert 0 < analysis.sentiment_confidence <= 1
        assert all(text[token.start : token.end] == token.text for token in analysis.tokens)
        assert "".join(token.text for token in analysis.tokens) == "".join(text.split())


def test_normalising_keeps_the_spacing(analyser):
    assert answer(analyser, " see  u\t2day!\n").normalised == " see  you\ttoday!\n"


def test_threads_may_share_an_analyser(analyser):
    shared = Analyser(Pack.starter())
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda text: answer(shared, text), PROBES))
    assert answers == analyser.analyse(PROBES)


def test_memory_is_bounded_and_forgetting_changes_no_answer(analyser):
    expected = analyser.analyse(PROBES, tokens=True)
    forgetful = Analyser(Pack.starter(), remembered=50)
    for text, analysis in zip(PROBES, expected, strict=True):
        assert answer(forgetful, text, tokens=True) == analysis
        assert forgetful._vocabulary.remembered() < 100


def test_explanations_name_the_words_that_drove_the_answer(analyser):
    analysis = answer(analyser, "the nurse was rude to di pickney dem on monday", explain=True)
    assert "pickney" in analysis.variety_words
    assert analysis.sentiment_words[0] == "rude"
    assert answer(analyser, "ok", explain=True).variety_words == []


def test_a_line_reports_only_the_varieties_that_it_expects():
    kenyan = Analyser(Pack.starter(), expected=["sheng", "swa", "eng"])
    answers = kenyan.analyse(["nataka kupima ukimwi", "mwen bezwen wè yon doktè jodi a"])
    assert [analysis.variety for analysis in answers] == ["swa", "und"]


def test_a_dictionary_lends_a_word_its_variety_and_the_sentiment_of_its_gloss(analyser):
    text = "the clinic was zorbly"
    taught = answer(
        Analyser(Pack.starter(), dictionary=[DictionaryEntry("zorbly", "trf", gloss="terrible")]), text
    )
    assert (taught.variety, taught.sentiment) == ("trf", "negative")
    assert answer(analyser, text).variety != "trf"


def test_a_dictionary_word_that_is_everyday_english_leaves_english_alone():
    analyser = Analyser(
        Pack.starter(),
        dictionary=[DictionaryEntry("yard", "jam", gloss="home"), DictionaryEntry("lime", "trf")],
    )
    answers = analyser.analyse(["he is out in the yard", "can i drink lime juice"])
    assert [analysis.variety for analysis in answers] == ["eng", "eng"]


def test_a_contact_keeps_their_variety_through_oks_and_a_little_english(analyser):
    total = {}
    for analysis in analyser.analyse(["Wah gwaan, mi need likkle help", *["ok"] * 20, "what time is it"]):
        total = evidence.added(total, analysis.evidence)
        assert evidence.likeliest(total) == "jam"


@pytest.mark.parametrize(
    "damage", [lambda file: file.write_bytes(file.read_bytes()[:-9]), lambda file: file.unlink()]
)
@pytest.mark.parametrize("name", ["variety.npz", "sentiment.npz", "manifest.json"])
def test_a_damaged_pack_is_refused(tmp_path, name, damage):
    folder = shutil.copytree(STARTER_FOLDER, tmp_path / "pack")
    damage(folder / name)
    with pytest.raises(DamagedPack, match="Reinstall"):
        Analyser(Pack.from_folder(folder))
