import json

import pytest

from services.language.errors import Refusal
from tests.commands import answers, printed

WORDED = """title,reply,variety,example,cheerful
hours,We open at nine.,eng,what time does the clinic open,
hours,Wi open nine a clock.,Jamaican,,
hours,Tunafungua saa tatu.,swa,kliniki inafunguliwa saa ngapi,
fete,De fete is Saturday.,trf,when is the party,
birthday,Have a great day!,eng,today is my birthday,yes
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def offered(typed, options=""):
    rows = answers(f"suggest - --replies saved.csv {options}", typed=typed)
    return [[offer["text"] for offer in row["suggestions"]] for row in rows]


def test_suggest_answers_each_message_and_is_silent_when_nothing_fits(folder):
    (folder / "saved.csv").write_text("Answer,Question\nAt nine.,when do you open\nFree.,are condoms free\n")
    options = "--column reply=Answer --column example=Question --limit 1"
    assert offered("wen do u open\narsenal won\ncondom price\n", options) == [["At nine."], [], ["Free."]]


def test_suggest_gives_ones_own_wording_or_the_standard_one_and_never_another_creoles(folder):
    (folder / "saved.csv").write_text(WORDED)
    asked = [("what time does the clinic open", variety) for variety in ("jam", "trf", "sheng")]
    asked += [("when is the party", variety) for variety in ("trf", "jam")]
    typed = "\n".join(json.dumps({"text": text, "variety": variety}) for text, variety in asked)
    first = [offers[:1] for offers in offered(typed)]
    assert first[:3] == [["Wi open nine a clock."], ["We open at nine."], ["Tunafungua saa tatu."]]
    assert first[3] == ["De fete is Saturday."]
    assert "De fete is Saturday." not in offered(typed)[4]


def test_suggest_judges_the_variety_from_the_text(folder):
    (folder / "saved.csv").write_text(WORDED)
    typed = "mi waan know wah time di clinic open\nnaomba kujua kliniki inafunguliwa saa ngapi\n"
    assert offered(typed, "--limit 1") == [["Wi open nine a clock."], ["Tunafungua saa tatu."]]


def test_wordings_that_share_an_example_need_no_title(folder):
    rows = [f"{variety} wording,when do you open,{variety}" for variety in ("eng", "trf", "jam")]
    (folder / "saved.csv").write_text("\n".join(["reply,example,variety", *rows]))
    assert offered("when do you open\n", "--variety jam") == [["jam wording", "eng wording"]]


def test_suggest_offers_nothing_cheerful_to_someone_in_danger(folder):
    (folder / "saved.csv").write_text(WORDED)
    happy, desperate = offered("today is my birthday\ntoday is my birthday and i want to kill myself\n")
    assert happy[0] == "Have a great day!"
    assert "Have a great day!" not in desperate


def test_classify_forgives_stray_capitals_and_unlabelled_rows(folder):
    (folder / "labelled.csv").write_text(
        "Message,Topic\ni need a doctor,health\nmy head hurts,health\nsick with fever,Health \n"
        "lend me cash,money\nbank loan,money\nnot read yet,\n"
    )
    command = "classify - --examples labelled.csv --column text=Message --column label=Topic"
    rows = answers(command, typed="Message\nfever and pain\nneed a loan\n")
    assert [(row["text"], row["label"]) for row in rows] == [
        ("fever and pain", "health"),
        ("need a loan", "money"),
    ]
    assert all(0.5 < row["confidence"] < 1 for row in rows)


def test_consensus_gives_a_row_for_each_item_or_each_labeller():
    votes = [(n, who, "xy"[n % 2 ^ (who == "c" and n % 4 < 2)]) for n in range(20) for who in "abc"]
    typed = "\n".join(["item,labeller,label", "skipped,a,", *(f"{n},{who},{x}" for n, who, x in votes)])
    assert [row["label"] for row in answers("consensus -", typed=typed)] == [None, *"xy" * 10]
    *careful, careless = answers("consensus - --labellers", typed=typed)
    assert careless["labeller"] == "c"
    assert careless["skill"] < 0.3 < 0.8 < careful[1]["skill"]


@pytest.mark.parametrize(
    ("command", "typed", "reason"),
    [
        ("suggest - --replies -", "hi", "Only one"),
        ("suggest - --replies empty.csv", "hi", "holds no replies"),
        ("suggest - --replies saved.csv --variety zulu", "hi", "Choose from: eng"),
        ("classify - --examples saved.csv", "hi", "no column is named"),
        ("classify - --examples empty.csv", "hi", "two different labels"),
        ("consensus -", "item,labeller,label\n1,,x", "row 2: it lacks"),
    ],
)
def test_a_mistake_is_explained(folder, command, typed, reason):
    (folder / "saved.csv").write_text(WORDED)
    (folder / "empty.csv").write_text("")
    with pytest.raises(Refusal, match=reason):
        answers(command, typed=typed)


def test_classify_gives_several_labels_or_none(folder):
    coded = {"need water": "water", "need food": "food;", "food and water": " water ; food", "thank you": ""}
    rows = [
        f"{text} {place},{labels}" for text, labels in coded.items() for place in ("here", "now", "there")
    ]
    (folder / "coded.csv").write_text("\n".join(["text,label", *rows, "we want food,Food"]))
    command, typed = "classify - --several --examples coded.csv", "text\nfood and water\nthank you\n"
    assert [row["labels"] for row in answers(command, typed=typed)] == [["food", "water"], []]
    assert "food and water,food; water" in printed(f"{command} --format csv", typed=typed)


def test_suggest_uses_the_encoder_unless_it_is_turned_off(folder, tiny_encoder, monkeypatch):
    (folder / "saved.csv").write_text(WORDED)

    def best():
        [row] = answers("suggest - --replies saved.csv", typed="what time does the clinic open\n")
        return row["suggestions"][0]

    with_encoder = best()
    monkeypatch.setenv("OLETALK_ENCODER", "off")
    assert with_encoder["text"] == best()["text"] == "We open at nine."
    assert with_encoder["score"] != best()["score"]
