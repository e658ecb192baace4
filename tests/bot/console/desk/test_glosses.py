import pytest

from services.labelling import dictionary

DICTIONARY = "/replies/dictionary"
WORD = {"word": "Zorbla", "variety": "swa", "gloss": "<b>bus fare</b>"}


async def test_a_proposed_word_is_used_once_it_is_accepted(line, desk):
    await line.sms("sijapata zorbla ya kwenda shule")
    await line.analyse()
    gloss = f"/inbox/messages/{line.value('SELECT max(id) FROM messages')}/gloss"
    analyst = await line.console("analyst")

    for _ in range(2):
        assert (await desk.http.post(DICTIONARY, data=WORD)).status == 200
    dictionary.store_proposals(line.database, [])
    before = await desk.page(gloss)
    assert "I have not got" in before
    assert "<b>?</b>" in before
    assert "bus fare" not in before
    assert "from a moderator" in await (await analyst.get("/learning/dictionary")).text()

    await analyst.post("/learning/dictionary/words", data=WORD)
    assert "&lt;b&gt;bus fare" in await desk.page(gloss)
    assert "bus fare" in await desk.page(DICTIONARY, word="zorbla")
    assert "“school”" in await desk.page(DICTIONARY, word="Shule")
    assert (await analyst.get(gloss)).status == 403


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gloss": "a taxi"}, "proposed already"),
        ({"gloss": ""}, "Say what the word means"),
        ({"word": "0712345678"}, "cannot hold"),
        ({"word": "two words"}, "Give one word"),
    ],
)
async def test_a_bad_proposal_is_explained_on_the_form(line, desk, change, reason):
    await desk.http.post(DICTIONARY, data=WORD)

    response = await desk.http.post(DICTIONARY, data=WORD | change)

    assert response.status == 400
    assert reason in await response.text()
    assert line.column("SELECT gloss FROM words") == [WORD["gloss"]]
