import pytest
from aiohttp import FormData
from sqlalchemy import select

from bot.line import LINE
from models.outbox import Reply
from services.saved_replies import catalogue
from services.saved_replies.adviser import Adviser
from services.saved_replies.catalogue import Content
from services.saved_replies.lessons import record_use
from services.vectors.live import LiveEncoder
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
    assert HOURS["eng"] not in await texts(line, pupil), "the lesson waits until names are hidden"
    await line.analyse()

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


@pytest.mark.sqlite_only
async def test_varieties_are_imported_by_their_everyday_names_and_an_unknown_one_is_refused(line):
    console = await line.console("moderator")

    await upload(console, b"title,reply,variety\nA,One,Pidgin\nA,Two,PATOIS\nA,Three,Trini\n")
    refused = await upload(console, b"title,reply,variety\nB,Four,Zulu\n")

    with line.database.reading() as session:
        *_, last = catalogue.everything(session)
    assert last.wordings == {"pcm": "One", "jam": "Two", "trf": "Three"}
    assert "no variety named Zulu. Leave it empty, or choose from: English, " in await refused.text()


@pytest.mark.sqlite_only
async def test_a_reply_with_no_examples_is_matched_by_its_wording_and_shown_in_english_too(line):
    wordings = {"eng": "You can get free condoms at the clinic.", "swa": "Kondomu ni bure kliniki."}
    save(line, "Leaflet 7", wordings)

    answer = await advice(line, await line.sms("nitapata wapi kondomu za bure"))

    best = answer["items"][0]
    assert (best["title"], best["text"], best["english"]) == ("Leaflet 7", wordings["swa"], wordings["eng"])
    assert answer["fits"]
    assert not answer["guesses"]


@pytest.mark.sqlite_only
async def test_a_reply_that_is_only_near_is_shown_apart_as_a_guess(line):
    save(line, "Hours", HOURS, ASKING_HOURS)

    answer = await advice(line, await line.sms("the nurse at the clinic was rude to my aunt"))

    assert not answer["fits"]
    assert [guess["title"] for guess in answer["guesses"]] == ["Hours"]
    assert "Hours" not in [item["title"] for item in answer["items"]]


@pytest.mark.sqlite_only
async def test_an_urgent_thread_gets_no_weak_match_and_no_guess_but_keeps_a_sure_one(line):
    save(line, "Break-ups", {"eng": "Break-ups hurt."}, ["my boyfriend left me", "my boyfriend hurt me"])
    save(line, "PEP", {"eng": "Ask for PEP today."}, ["i was raped last night what do i do"])
    save(line, "Helpline", {"eng": "Please call the helpline now."}, purpose="helpline")

    child = await advice(line, await line.sms("my mums boyfriend raped me and he hurt me"))
    adult = await advice(line, await line.sms("i was raped last night, what do i do", "+254700000002"))

    assert [item["title"] for item in child["items"]] == ["Helpline", "Ask for more", "Promise to follow up"]
    assert not child["guesses"]
    assert [item["title"] for item in adult["items"]] == ["Helpline", "PEP", "Ask for more"]


@pytest.mark.sqlite_only
async def test_a_plea_for_help_is_not_thanked(line):
    for n, plea in enumerate(["help", "help please", "some help", "can you help"]):
        answer = await advice(line, await line.sms(plea, f"+25470000001{n}"))
        assert "Thank" not in [item["title"] for item in answer["items"]]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("sent", "outcome", "lessons"),
    [
        ("Hello. The clinic opens at 9.", "edited", 1),
        ("Sorry, the nurse is away at the moment.", "ignored", 0),
        ("The", "ignored", 0),
    ],
)
async def test_a_reply_that_was_taken_and_typed_over_is_not_learned(line, sent, outcome, lessons):
    hours = save(line, "Hours", HOURS, ASKING_HOURS)
    await line.reply(await line.sms("is the nurse there"), sent)

    line.database.transact(lambda session: record_use(session, session.scalar(select(Reply)), [hours], hours))

    assert line.column("SELECT outcome FROM suggestion_uses") == [outcome]
    assert line.value("SELECT count(*) FROM reply_lessons") == lessons


async def test_a_lesson_is_listed_with_masked_text_and_stops_counting_once_removed(line):
    console, hours = await line.console("moderator"), save(line, "Hours", HOURS, ASKING_HOURS)
    await line.reply(await line.sms("who won the football match, ring 0712345678"), HOURS["eng"])
    line.database.transact(lambda session: record_use(session, session.scalar(select(Reply)), [], hours))
    pupil = await line.sms("who won the football match", "+254700000002")
    await line.analyse()
    assert HOURS["eng"] in await texts(line, pupil)

    page, lesson = f"/replies/{hours}/lessons", {"lesson": line.value("SELECT id FROM reply_lessons")}
    listed = await (await console.get(page)).text()
    assert "football" in listed
    assert "0712345678" not in listed
    assert "no lessons" in await (await console.post(page, data=lesson)).text()
    assert HOURS["eng"] not in await texts(line, pupil)


async def test_what_five_people_ask_is_listed_without_anyones_own_words_until_a_reply_fits(line):
    console = await line.console("moderator")
    for n, place in enumerate(["kwizerwa", "town", "here", "now", "today"]):
        await line.sms(f"how can i get a bursary for school fees {place}", f"+25470000001{n}")
        await line.sms("where do i buy maize seed and fertiliser", f"+25470000002{n % 4}")
    await line.analyse()

    listed = await (await console.get("/replies/unmet")).text()
    assert "how can i get a bursary for school fees …" in listed
    assert "5 people" in listed
    assert "kwizerwa" not in listed
    assert "maize" not in listed

    save(line, "Bursaries", {"eng": "Ask your head teacher."}, ["how do i get a bursary for school fees"])
    assert "bursary" not in await (await console.get("/replies/unmet")).text()


async def test_the_encoder_takes_part_once_it_has_read_a_thread_and_lessons_still_count(
    start_line, tiny_encoder
):
    line = await start_line(analysing=True)
    adviser, encoder = line.app[LINE].adviser, line.app[LINE].encoder
    hours = save(line, "Hours", HOURS, ASKING_HOURS)
    await line.reply(await line.sms("who won the football match"), HOURS["eng"])
    await eventually(lambda: not line.value("SELECT count(masking) FROM messages"))
    line.database.transact(lambda session: record_use(session, session.scalar(select(Reply)), [], hours))
    pupil = await line.sms("who won the football match", "+254700000002")
    by_the_pack = Adviser(line.database, line.app[LINE].models, LiveEncoder(line.database))
    [before, *_] = (await line.database.read(by_the_pack.advise, pupil)).suggestions

    async def scored_otherwise():
        best, *_ = (await line.database.read(adviser.advise, pupil)).suggestions
        assert best.title == "Hours"
        return best.score != before.score

    await eventually(scored_otherwise)
    assert encoder.is_running

    line.database.transact(lambda session: catalogue.delete(session, hours))
    assert HOURS["eng"] not in await texts(line, pupil)


@pytest.mark.sqlite_only
async def test_the_starter_replies_do_not_hide_an_english_answer_from_other_varieties(line):
    save(
        line,
        "Broken",
        {"eng": "Ask for the pill."},
        ["the condom broke, what should I do", "we had no protection"],
    )
    save(line, "Condoms", {"eng": "They are free."}, ["where can I get condoms", "are condoms free"])
    save(line, "Hours", HOURS, ASKING_HOURS)
    asked = {
        "di condom buss last nite wah mi fi do": "Broken",
        "wer can i get condms": "Condoms",
        "condom imepasuka jana nifanye aje": "Broken",
        "ok thank u": "Thank",
    }
    for n, (text, title) in enumerate(asked.items()):
        answer = await advice(line, await line.sms(text, f"+25470000001{n}"))
        assert (answer["fits"], answer["items"][0]["title"]) == (True, title)
