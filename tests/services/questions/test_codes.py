import pytest

from services.accounts.credentials import Actor
from services.language.errors import Refusal
from services.questions.catalogue import Question
from services.questions.codes import clear_codes, coder_labels, codes_of, set_codes
from services.questions.editing import add_codes, add_question
from tests.players import hear

CODES = ["fees", "health", 'a "b" \\n']
REASONS = Question("reasons", "Why?", tuple(CODES), several=True, former_codes={"cost": "fees", "gone": None})


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ("health; fees", "fees; health"),
        (" FEES;;Health. ;", "fees; health"),
        ("cost; fees; gone", "fees"),
        ("None of these", "none of these"),
        ("none of these; fees", "fees"),
        ("gone", None),
        (" ; ", None),
    ],
)
def test_a_cell_is_read_as_codes(cell, label):
    assert REASONS.read_cell(cell) == label


def test_an_unknown_code_is_named():
    with pytest.raises(Refusal, match="“water” is not an answer to reasons"):
        REASONS.read_cell("fees; water")


async def test_coders_give_several_codes_and_take_them_back(calm_line):
    line = calm_line
    await hear(line, ["school costs too much", "good morning", "not coded"])
    await line.console("analyst")
    ada = Actor(*line.rows("SELECT id, name, role FROM users")[0])
    logged = "SELECT message_id, answer FROM answer_log ORDER BY 1, 2"
    with line.database.writing() as session:
        add_question(session, "reasons", "Why?", CODES[:2], None, several=True)
        question = add_codes(session, "reasons", ["Fees", CODES[2]], ada)
        assert set_codes(session, "reasons", {1: CODES, 2: [], 9: []}, ada, blind=True) == [1, 2]
    assert line.rows(logged) == [(1, CODES[2]), (1, "fees"), (1, "health"), (2, "none of these")]

    with line.database.writing() as session:
        for _ in range(2):
            set_codes(session, "reasons", {1: ["Health"], 3: ["fees"]}, ada)
        assert [one.people for one in codes_of(session, question, [1, 2]).values()] == [("health",), ()]
        blind = coder_labels(session, question, only_blind=True)
        assert [(one.user_id, len(one.codes)) for one in blind] == [(ada.id, 3), (ada.id, 0)]
        clear_codes(session, "reasons", [1, 2, 3], ada)
        found = [one.people for one in codes_of(session, question, [1, 2, 3]).values()]
        assert found == [tuple(sorted(CODES)), (), None]
