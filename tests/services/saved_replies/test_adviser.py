import pytest
from aiohttp import FormData
from sqlalchemy import select

from bot.line import LINE
from models.outbox import Reply
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from services.saved_replies.ranking import record_use
from tests.harness import eventually

HOURS = {
    "eng": "The clinic opens at 8.",
    "jam": "Di clinic open 8 a'clock.",
    "swa": "Kliniki hufunguliwa saa 2.",
}
ASKING_HOURS = ["what time does the clinic open", "clinic opening hours", "kliniki inafunguliwa saa ngapi"]


def save(line, title, wordings, examples=(), **more):
    content = Content(title=title, wordings=wordings, examples=examples, **more)
    return line.database.transact(lambda session: catalogue.save(session, content))


async def advice(line, conversation):
    response = await line.api("moderator").get(f"/api/v1/conversations/{conversation}/suggestions")
    return await response.json()


async def texts(line, conversation):
    return [item["text"] for item in (await advice(line, conversation))["items"]]


async def completions(line, conversation, text):
    adviser = line.app[LINE].adviser
    return (await line.database.read(adviser.complete, text, conversation_id=conversation)).words


@pytest.mark.sqlite_only
async def test_each_contact_gets_their_own_wording_or_a_standard_language_never_another_creole(line):
    save(line, "Hours", HOURS, ASKING_HOURS)
    asked = {
        "jam": "Mi waan know wah time di clinic open, mi nuh kno",
        "eng": "Abeg, wetin be the time wey una clinic dey open",
        "swa": "Niaje msee, hiyo clinic inafunguliwa saa ngapi leo manze",
    }
    for n, (variety, text) in enumerate(asked.items()):
        best, *_ = (await advice(line, await line.sms(text, f"+25470000001{n}")))["items"]
        assert (best["variety"], best["text"], best["unchecked"]) == (variety, HOURS[variety], False)


async def test_when_nothing_fits_it_says_so_and_offers_only_neutral_replies(line):
    save(line, "Hours", HOURS, ASKING_HOURS)
    conversation = await line.sms("Who won the football match yesterday?")
    await line.analyse()

    answer = await advice(line, conversation)

    assert not answer["fits"]
    assert len(answer["items"]) == 3
    assert all(item["unchecked"] and item["variety"] == "eng" for item in answer["items"])


@pytest.mark.sqlite_only
async def test_someone_in_danger_gets_the_helpline_first_and_nothing_cheerful(line):
    save(line, "Marked", {"eng": "See you at the party."}, ["I want to die today"], cheerful=True)
    save(line, "Unmarked", {"eng": "Wonderful, we love it! Have a great day 😀"}, ["I want to die today"])
    save(line, "Helpline", {"eng": "Please call the helpline now."}, purpose="helpline")

    offered = await texts(line, await line.sms("hello, I want to die today"))

    assert offered[0] == "Please call the helpline now."
    assert not [text for text in offered if "party" in text or "Wonderful" in text or "welcome" in text]


async def test_a_reply_that_is_taken_ranks_first_at_once_and_the_message_is_not_made_an_example(line):
    hours = save(line, "Hours", HOURS, ASKING_HOURS)
    teacher = await line.sms("are the gates unlocked before breakfast")
    pupil = await line.sms("is your gate unlocked before breakfast?", "+254700000002")
    assert HOURS["eng"] not in await texts(line, pupil)

    await line.reply(teacher, HOURS["eng"])
    line.database.transact(lambda session: record_use(session, session.scalar(select(Reply)), [1, 2], hours))

    assert (await texts(line, pupil))[0] == HOURS["eng"]
    assert line.column("SELECT outcome FROM suggestion_uses") == ["taken"]
    assert "breakfast" not in await (await (await line.console("moderator")).get(f"/replies/{hours}")).text()

    await line.sms("WITHDRAW")
    assert HOURS["eng"] not in await texts(line, pupil)


async def test_one_contacts_details_never_surface_in_anothers_thread(line):
    first = await line.sms("my name is Zawadiel, my number is 0712345678, ask for Kwizerwa")
    other = await line.sms("my name is", "+254700000002")
    console = await line.console("moderator")
    for _ in range(6):
        await line.reply(first, "Hello Zawadiel, we will ring 0712345678 and ask for Kwizerwa")
    for n in range(5):
        await line.reply(await line.sms("help", f"+25470000002{n}"), "Please visit the Zumbafela centre")
    await line.analyse()

    async def learned():
        return "Zumbafela" in await completions(line, other, "Please visit the ")

    await eventually(learned)
    drafts = ["", "Hello ", "Hello Zawad", "we will ring ", "we will ring 07", "ask for ", "ask for Kwiz"]
    offered = str([await completions(line, other, draft) for draft in drafts] + await texts(line, other))
    proposed = await (await console.get("/replies")).text()
    for detail in ("zawadiel", "0712345678", "kwizerwa"):
        assert detail not in (offered + proposed).lower()
    assert "Please visit the Zumbafela centre" in proposed
    assert "Zawadiel" in await completions(line, first, "Hello Zawad")


async def upload(console, content, name="replies.csv"):
    form = FormData()
    form.add_field("file", content, filename=name)
    return await console.post("/replies/import", data=form)


async def test_a_spreadsheet_is_imported_once_however_often_and_exports_the_same(line):
    console = await line.console("moderator")
    sheet = (
        "\ufeffOur replies\n\nTitle;Reply;Variety;Example\n"
        "Hours;The clinic opens at 8.;English;when do you open\n"
        "HOURS ;=Di clinic open 8;JAM;wah time unnu open\n"
        ";Condoms are free.;;price of condoms\n;Condoms are free.;;where to get\0condoms\n"
    )

    def stored():
        with line.database.reading() as session:
            return list(catalogue.everything(session))

    await upload(console, sheet.encode())
    *_, hours, condoms = once = stored()
    await upload(console, sheet.encode())
    exported = await (await console.get("/replies/export")).read()
    await upload(console, exported)

    assert hours.wordings == {"eng": "The clinic opens at 8.", "jam": "=Di clinic open 8"}
    assert condoms.examples == ["price of condoms", "where to get\ufffdcondoms"]
    assert stored() == once
    assert b",=Di" not in exported


@pytest.mark.sqlite_only
async def test_a_bad_spreadsheet_is_refused_whole_naming_the_file_and_row(line):
    console = await line.console("moderator")

    response = await upload(console, b"title,reply,purpose\nA,Fine,\nB,Odd,sometimes\n", "ours.csv")

    assert response.status == 400
    assert (await response.json())["error"].startswith("ours.csv, row 3: purpose")
    assert line.value("SELECT count(*) FROM saved_replies WHERE title = 'A'") == 0


@pytest.mark.sqlite_only
async def test_a_reply_is_written_edited_and_deleted_in_the_console(line):
    console, conversation = await line.console("moderator"), await line.sms("how much is an HIV test please")
    form = {"title": "<b>Tests</b>", "examples": "price of hiv test\r\nhow much is the hiv test"}

    refused = await console.post("/replies/new", data=form)
    assert refused.status == 400
    assert "price of hiv test" in await refused.text()

    listed = await (await console.post("/replies/new", data=form | {"wording-eng": "It is free."})).text()
    assert "&lt;b&gt;Tests" in listed
    assert (await texts(line, conversation))[0] == "It is free."

    page = f"/replies/{line.value('SELECT max(id) FROM saved_replies')}"
    await console.post(page, data=form | {"wording-eng": "It costs nothing."})
    assert (await texts(line, conversation))[0] == "It costs nothing."

    await console.post(f"{page}/delete")
    assert "It costs nothing." not in await texts(line, conversation)
