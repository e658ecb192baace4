import json

from tests.commands import answers, printed


def test_complete_answers_every_row_in_order_and_minds_a_final_space():
    rows = [{"text": "asante sa", "variety": "swa"}, {"text": ""}, {"text": "thank y", "variety": "Klingon"}]
    swahili, empty, unknown = answers(
        "complete - --continue --limit 2", typed="\n".join(map(json.dumps, rows))
    )
    assert swahili["completions"][0] == "sana"
    assert swahili["continuation"].startswith("na")
    assert len(empty["completions"]) == 2
    assert unknown["completions"][0] == "you"


def test_complete_lists_the_varieties_when_given_a_wrong_one():
    assert "trf" in printed("complete - --variety trini", typed="hi\n")


def test_restore_keeps_blank_lines():
    assert [row["restored"] for row in answers("restore -", typed="bawo ni\n\nsee you\n")] == [
        "báwo ni",
        "",
        "see you",
    ]
