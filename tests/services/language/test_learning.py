from itertools import product

import pytest

from services.language.analyser import Analyser
from services.language.errors import Refusal
from services.language.examples import Example, probes, written_examples
from services.language.learning import retrained, variety_part
from services.language.pack import Pack
from services.language.reader import Reader
from tests.probing import probe_scores

OPENINGS = ["wunna", "cheese on bread wunna", "wuhloss", "wuhloss wunna", "gorblimey wunna"]
ENDINGS = ["gine de clinic", "en got nuh tablets", "gine call muh", "en tell muh nutten", "gine open tuhday"]
BAJAN = [Example(" ".join(parts), "bajan") for parts in product(OPENINGS, ENDINGS)]
SLANG = [
    Example(f"{thing} was {word}", sentiment=sentiment)
    for thing in ["the show", "that song", "the clinic", "your answer", "the talk", "it"]
    for word, sentiment in [("sick", "positive"), ("mid", "negative"), ("on monday", "neutral")]
]


@pytest.fixture(scope="module")
def pack():
    return Pack.from_bytes(retrained(Pack.starter(), BAJAN + SLANG * 3).to_bytes())


@pytest.fixture
def short_rehearsal(monkeypatch):
    """Most of training's time goes on it. It is cut for tests that are not about what it protects."""
    monkeypatch.setattr("services.language.learning._REHEARSALS", 30)


def test_a_new_variety_is_learned_from_examples(pack):
    analyser = Analyser(pack)
    answers = analyser.analyse(["wunna gine help muh", "can you help me", "ok"])
    assert [answer.variety for answer in answers] == ["bajan", "eng", "und"]
    assert "bajan" in analyser.varieties


def test_labels_overturn_the_starter_pack(pack):
    before, after = (Analyser(each).analyse(["the episode was sick"])[0] for each in (Pack.starter(), pack))
    assert (before.sentiment, after.sentiment) == ("negative", "positive")


def test_varieties_that_were_not_taught_are_not_forgotten(pack):
    before, after = probe_scores(Pack.starter())["variety"], probe_scores(pack)["variety"]
    assert all(after[code].right >= before[code].right - 1 for code in before)
    hausa = [probe.text for probe in probes() if probe.variety == "hau"]
    old, new = ([a.sentiment_confidence for a in Analyser(p).analyse(hausa)] for p in (Pack.starter(), pack))
    assert old == new


def test_none_of_these_does_not_unteach_a_variety_that_the_line_does_not_expect(short_rehearsal):
    hausa = [probe.text for probe in probes() if probe.variety == "hau"]
    part = variety_part(Pack.starter(), [Example(text, "und") for text in hausa * 3], expected=["swa", "eng"])
    before, after = (
        [answer.variety for answer in Analyser(pack).analyse(hausa)].count("hau")
        for pack in (Pack.starter(), Pack.starter().with_parts({"variety": part}))
    )
    assert after >= before > 0


@pytest.mark.parametrize("two_sided", [False, True])
def test_labels_move_swahili_into_sheng_only_if_others_stand_for_swahili(two_sided, short_rehearsal):
    swahili = [example.text for example in written_examples() if example.variety == "swa"]
    disputed, confirmed = swahili[::2] * 3, swahili[1::2] * 3 if two_sided else []
    examples = [Example(text, "sheng") for text in disputed] + [Example(text, "swa") for text in confirmed]
    reader = Reader(Pack.starter(), model=variety_part(Pack.starter(), examples))
    share = reader.read(disputed).varieties.count("sheng") / len(disputed)
    assert share > 0.8 if two_sided else share < 0.1


def test_a_variety_may_be_written_in_another_script(short_rehearsal):
    words = ["مرحبا", "أريد", "مساعدة", "طبيب", "اليوم"]
    pack = retrained(Pack.starter(), [Example(" ".join(pair), "ara") for pair in product(words, words)])
    answers = Analyser(pack).analyse(["أريد طبيب اليوم", "Привет как дела"])
    assert [answer.variety for answer in answers] == ["ara", "und"]


def test_learning_again_keeps_nothing_of_earlier_labels(pack):
    again, fresh = (retrained(start, SLANG[:3]).part("sentiment") for start in (pack, Pack.starter()))
    assert (again.arrays["lessons_table"] == fresh.arrays["lessons_table"]).all()


def test_no_labels_change_nothing_and_a_strange_sentiment_is_refused():
    assert retrained(Pack.starter(), [Example("hello")]).version == Pack.starter().version
    with pytest.raises(Refusal, match="'angry' is not a sentiment"):
        retrained(Pack.starter(), [Example("hello", sentiment="angry")])


def test_messages_without_words_can_be_learned_from(short_rehearsal):
    pack = retrained(Pack.starter(), [Example("", "und", "neutral"), Example("🐐", "jam", "positive")])
    assert Analyser(pack).analyse(["🐐"])[0].variety == "und"
