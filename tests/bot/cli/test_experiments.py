import json
from itertools import product

import pytest
import spacy

from tests.commands import printed

PRAISE = ["what a tune from", "i always play", "nobody sings like", "we all miss", "go on", "more please"]
NAMED = [
    (f"{praise} {name} {ending}", label)
    for praise, ending in product(PRAISE, ["today", "again !", "🔥"])
    for name, label in [("Zorbo", "north"), ("Quillet", "south")]
]


def run_on(command, rows=NAMED):
    typed = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
    return printed(command, typed=typed)


def experiments(options, rows=NAMED):
    output = run_on(f"evaluate - --format jsonl {options}", rows)
    return {row["without"]: row for row in map(json.loads, output.splitlines())}


def test_names_are_found_to_be_all_that_the_model_learned():
    results = experiments("")
    assert len(results) == 6
    assert results["nothing"]["give_aways"] == ["quillet", "zorbo"]
    assert results["nothing"]["confusion"] == {
        "north": {"north": 18, "south": 0},
        "south": {"north": 0, "south": 18},
    }
    assert results["emoji"]["f1"] == 100
    assert results["give-aways"]["accuracy"] <= 60


@pytest.mark.parametrize(
    ("strip", "north", "south"),
    [("emoji", "🔥", ":)"), ("punctuation", "!", "…"), ("stop-words", "the", "of")],
)
def test_each_kind_is_stripped_by_its_own_experiment_alone(strip, north, south):
    rows = [
        (f"song{n}{end} {mark}", label)
        for n in range(10)
        for end, mark, label in [("", north, "n"), ("0", south, "s")]
    ]
    results = experiments("", [(text.replace("song", "song "), label) for text, label in rows])
    assert [name for name in list(results)[:5] if results[name]["accuracy"] < 70] == [strip]


def test_the_table_shows_the_figures_the_matrix_and_the_give_aways():
    table = run_on("evaluate - --without nothing")
    assert all(part in table for part in ["accuracy", "precision", "recall", "Confusion matrix", "zorbo"])


def test_the_starter_pack_is_scored_as_it_is():
    rows = [
        ("thank you so much", "positive"),
        ("i love it", "positive"),
        ("i hate it", "negative"),
        ("how lovely", "negative"),
    ]
    [result] = experiments("--model starter --without nothing --folds 2", rows).values()
    assert (result["accuracy"], result["precision"], result["recall"], result["f1"]) == (75, 83.3, 75, 73.3)


def test_the_cnn_can_be_compared():
    [result] = experiments("--model cnn --without nothing --folds 2").values()
    assert result["model"] == "cnn"
    assert result["accuracy"] > 80


@pytest.mark.parametrize(
    ("options", "rows", "reason"),
    [
        ("", [("hello", "a")] * 9, "needs 2 to 50 different labels, and has 1"),
        ("", [*NAMED, *[("same again", "west")] * 9], "'west' has 1"),
        ("--without vowels", NAMED, "'vowels' cannot be stripped"),
        ("--model starter", NAMED, "Use --model linear"),
    ],
)
def test_refusals(options, rows, reason):
    assert reason in run_on(f"evaluate - {options}", rows)


def test_a_saved_pipeline_answers_with_the_cnn(tmp_path):
    run_on(f"save-pipeline {tmp_path} --cnn -")
    doc = spacy.load(tmp_path)("i hate Zorbo :(")
    assert (doc._.variety, doc._.sentiment, doc[-1].text) == ("north", "negative", ":(")
    assert "is not empty" in run_on(f"save-pipeline {tmp_path}")
