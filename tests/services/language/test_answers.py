import random
from datetime import date

import pytest

from services.language.answers import (
    AnswerOutcome,
    AnswerType,
    ChoiceList,
    read_age,
    read_answer,
    read_choice,
    read_gender,
    read_place,
)
from services.language.answers.words import answer_words, lexicons
from services.language.danger import starter_matcher
from services.language.data import CODES, written

TODAY = date(2026, 10, 1)
PLACES = ChoiceList(
    {
        "Nairobi": ["Kibera", "nai", "Majengo"],
        "Mombasa": ["Majengo"],
        "Kisumu": [],
        "Kiambu": [],
        "Tana River": [],
        "Ogun": [],
        "Ouest": ["Delmas"],
    }
)
WORK = ChoiceList({"Student": ["mwanafunzi"], "Farmer": ["mkulima"], "18-25": []})


def read(text, asked="age", **more):
    return read_answer(text, AnswerType(asked), places=PLACES, today=TODAY, **more)


def test_ages_as_people_write_them():
    nineteen = [
        "niko 19",
        "kumi na tisa",
        "Nineteen.",
        "19yrs",
        "m gen 19 an",
        "i m 19",
        "१९",
        "ɗan shekara 19",
    ]
    assert {text: read(text).values for text in nineteen} == {text: {"age": 19} for text in nineteen}
    ages = {"born 2006": 20, "2006": 20, "born 98": 28, "2 Dec 2008": 17, "2008-03-11": 18, "98 years": 98}
    ages |= {"twentyone": 21, "ogun": 20, "iri ato na otu": 31}
    assert {text: read_age(text, TODAY) for text in ages} == ages


def test_what_may_be_no_age_of_the_writer_is_not_read():
    texts = "18+; <18; 19.5; -19; 20 1; 3; 98; 19 people; 19 😭; 19?; i was 19; born 19; 2030"
    texts += "; 03/11/2008; 31/31/2001"
    assert [text for text in texts.split("; ") if read(text).outcome != AnswerOutcome.UNCLEAR] == []


def test_three_at_once_in_any_order_whichever_was_asked():
    generator = random.Random(1)
    for _ in range(60):
        age = generator.randrange(10, 80)
        parts = generator.sample([str(age), generator.choice(["F", "dem", "mace"]), "Tana river"], 3)
        text = generator.choice([" ", ", ", "/", "\n", ". "]).join(parts)
        reading = read(text, generator.choice(["age", "gender", "place"]))
        assert reading.values == {"age": age, "gender": "female", "place": "Tana River"}, text


def test_a_word_that_changes_the_meaning_keeps_any_answer_from_being_read():
    generator = random.Random(2)
    answers = [("age", "i am 19"), ("age", "nina miaka 19"), ("gender", "a girl"), ("place", "niko Kibera")]
    words = "not si sio ba pa nahi months wiki miezi sister dada pikin almost was help pregnant raped near or"
    for word in words.split():
        for asked, answer in answers:
            parts = answer.split()
            parts.insert(generator.randint(0, len(parts)), word)
            assert read(" ".join(parts), asked).outcome in ("unclear", "no answer"), parts


def test_any_text_is_safe_to_read_and_gives_values_only_when_read():
    generator = random.Random(3)
    pieces = [
        *"19 0 2006 1/1/0000 ² ٣ ½ f nai skip born \0 \ud800 ́ ? - . , é 9999999999999".split(),
        " ",
        " ",
    ]
    for _ in range(300):
        text, asked = (
            "".join(generator.choices(pieces, k=generator.randrange(6))),
            generator.choice([*AnswerType]),
        )
        reading = read(text, asked, choices=WORK, wording=text)
        assert (asked in reading.values) == bool(reading.values) == (reading.outcome == "read"), text


def test_a_gender_word_is_read_as_the_writers_variety_means_it():
    assert [read_gender("dem", variety) for variety in ("und", "sheng", "jam")] == ["female", "female", None]
    assert read("19 gyal", variety="jam").values == read("19 man").values == {"age": 19}
    assert read_gender("man") == "male"
    assert {read_gender(text) for text in ("boy girl", "my girl", "fanm mwen", "meri ladki")} == {None}


def test_places_by_other_names_and_small_slips_but_never_between_two():
    places = {"nai": "Nairobi", "Nairob": "Nairobi", "kisumuu": "Kisumu", "ksiumu": "Kisumu", "ogun": "Ogun"}
    places |= {"tanariver": "Tana River", "Majengo, Mombasa": "Mombasa"}
    places |= dict.fromkeys(["Majengo", "Kiambiu", "Mombasa road", "Delmas 33", "na i", "born in Kisumu"])
    assert {text: read_place(text, PLACES) for text in places} == places


@pytest.mark.parametrize(
    ("wording", "picked"),
    [
        ("Jibu 1) Mkulima 2) Mwanafunzi", "Farmer"),
        ("Send 2 for farmer, or 1 for student.", "Student"),
        ("Are you a student or a farmer?", None),
        ("Student 1, Farmer 2", None),
    ],
)
def test_a_number_picks_only_what_the_wording_gave_that_number(wording, picked):
    assert read("1", "choice", choices=WORK, wording=wording).values.get("choice") == picked


def test_choices_and_numbers():
    assert read("2", "gender", wording="1 Male 2 Female").values == {"gender": "female"}
    assert [read_choice(text, WORK) for text in ("mimi ni mkulima", "18 - 25", "yes")] == [
        "Farmer",
        "18-25",
        None,
    ]
    assert read_choice("no thanks", ChoiceList(["Yes", "No"])) == "No"
    numbers = [read(text, "number") for text in ("0", "1,200", "watu sita", "2.5", "5 years")]
    assert [each.values.get("number") for each in numbers] == [0, 1200, 6, None, None]


def test_a_real_question_is_an_ordinary_message():
    for text in ("I am 19, is it safe?", "nataka kujua kuhusu kupanga uzazi", "", "19 " * 100):
        assert read(text).outcome == AnswerOutcome.NO_ANSWER


def test_every_listed_number_and_skip_is_read_as_listed_and_is_no_danger():
    files = written("answers.toml")
    assert tuple(lexicons()) == CODES
    for variety, file in files.items():
        for number, phrases in file.get("numbers", {}).items():
            assert {
                read("number " + phrase, "number", variety=variety).values.get("number") for phrase in phrases
            } == {int(number)}, phrases
        for phrase in file["skips"]:
            assert read(phrase).outcome == AnswerOutcome.SKIPPED, phrase
            assert not starter_matcher().match(phrase)
        lists = [phrases for name, phrases in file.items() if name != "numbers"]
        assert [
            each for phrases in lists for each in phrases if answer_words(each) != tuple(each.split())
        ] == []
