import json

import pytest

from tests.commands import answers

TEXTS = [
    "Hi am Testa Personn from Nyeri, call 0700/000/001",
    "i took 20 paracetamol",
    "i dont want to be in this world any longer, nobody would care if i was gone",
    "what time does the clinic open",
]


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "messages.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    return file


@pytest.mark.sqlite_only
async def test_it_answers_as_a_line_does(line, file):
    for number, text in enumerate(TEXTS):
        await line.sms(text, f"+25470000001{number}")
    await line.analyse()
    logged = (
        "SELECT text, urgent FROM message_log m JOIN conversations c ON c.id = conversation ORDER BY m.id"
    )

    screened = [(row["masked"], row["urgent"]) for row in answers("screen", file)]

    assert screened == line.rows(logged)
    assert screened[0] == ("Hi am <name> from Nyeri, call <phone>", False)
    assert [urgent for _, urgent in screened] == [False, True, True, False]


def test_it_leaves_a_public_figure(file):
    first, *_ = answers("screen", file, "--public-figure", "Testa Personn")
    assert first["masked"] == "Hi am Testa Personn from Nyeri, call <phone>"
