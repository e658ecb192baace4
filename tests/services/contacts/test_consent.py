import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.channels import Intent
from services.contacts.keywords import Keywords
from services.outbox import pauses
from tests.bulk import hold_sending, reply_to_all, send_everything
from tests.commands import shown
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message

HINGLISH = "mujhe kal doctor ke paas jaana hai lekin paise nahi hain"
SWAHILI = "ningependa kujua kliniki yenu inafunguliwa saa ngapi kesho asubuhi"


def opted_out(line):
    return line.value("SELECT opted_out_at FROM contacts") is not None


async def short_code(line, text):
    await line.africastalking({"id": str(time.monotonic_ns()), "from": SENDER, "to": "20880", "text": text})
    return line.value("SELECT id FROM conversations WHERE channel = 'africastalking'")


async def member(line, status):
    change = {"chat": {"id": 42}, "date": int(time.time()), "new_chat_member": {"status": status}}
    await line.telegram(update_id=time.monotonic_ns(), my_chat_member=change)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("text", "stops"),
    [
        (" sToP! ", True),
        ("S T O P", True),
        ("Sitisha.", True),
        ("kwusi", True),
        ("AFYA stop", True),
        ("stop hurting me", False),
        ("the bleeding will not stop", False),
        ("afya", False),
        ("", False),
    ],
)
async def test_a_keyword_must_be_the_whole_message(line, text, stops):
    await line.database.write(Keywords(prefixes=("afya",)).save)

    await short_code(line, text)

    assert opted_out(line) == stops


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.text(" \t\n.!?…_*“-\u200b\u00ad\ufeff\u3164\ufe0f🙏", max_size=6), min_size=5, max_size=5))
def test_no_punctuation_or_invisible_character_hides_a_stop(gaps):
    assert Keywords().request_in("{}S{}t{}O{}p{}".format(*gaps)).intent == Intent.STOP


async def test_a_shared_short_codes_keyword_is_not_analysed(line):
    await line.database.write(Keywords(prefixes=("afya",)).save)

    await short_code(line, "Afya: naomba msaada")

    assert line.value("SELECT text FROM messages") == "naomba msaada"
    assert line.value("SELECT text FROM originals") == "Afya: naomba msaada"


async def test_stop_cancels_what_is_queued_and_start_resumes(line):
    await line.database.write(pauses.pause, "twilio", "testing", retry=False)
    conversation = await line.sms("hello")
    await line.reply(conversation)

    await line.sms("STOP")
    await line.database.write(pauses.resume, None)
    await line.sms("but I have a question")

    assert (await line.reply(conversation)).status == 409, "Twilio itself blocks the number"
    await line.sms("start")
    assert (await line.reply(conversation)).status == 202
    await eventually(lambda: line.outgoing() == ["cancelled", "sent"])
    assert line.rows("SELECT wish, how FROM consent_changes ORDER BY id") == [
        ("stop", "wrote “STOP” on twilio"),
        ("block", "wrote “STOP” on twilio"),
        ("start", "wrote “start” on twilio"),
    ]


@pytest.mark.parametrize(("text", "second"), [("one more question", 409), ("I want to kill myself", 202)])
async def test_someone_who_writes_again_after_stop_gets_one_reply_or_all_that_danger_needs(
    line, text, second
):
    conversation = await short_code(line, "stop")
    assert (await line.reply(conversation)).status == 409

    await short_code(line, text)

    assert [(await line.reply(conversation)).status for _ in range(2)] == [202, second]
    await eventually(lambda: set(line.outgoing()) == {"sent"})
    assert "replied after opt-out" in line.column("SELECT action FROM audit_log")
    assert opted_out(line)


async def test_unblocking_the_bot_resumes_unless_they_also_said_stop(line):
    await member(line, "kicked")
    assert opted_out(line)
    await member(line, "member")
    assert not opted_out(line)

    await line.telegram(message=telegram_message(1, "/stop"))
    await member(line, "kicked")
    await member(line, "member")

    assert opted_out(line)


async def test_an_opt_out_at_africas_talking_holds_before_a_first_message(line):
    await line.africastalking({"senderId": "20880", "phoneNumber": SENDER}, "opt-outs")

    conversation = await short_code(line, "he is going to kill me help")

    assert opted_out(line)
    assert (await line.reply(conversation)).status == 202, "it concerns bulk texts from one sender id"


def standing(line):
    [(out, in_doubt)] = line.rows("SELECT opted_out_at, opt_out_in_doubt FROM contacts")
    return "out" if out else "in doubt" if in_doubt else "in"


@pytest.mark.parametrize(
    ("earlier", "word", "expected"),
    [
        (HINGLISH, "Acha", "in"),
        (SWAHILI, "Acha", "out"),
        (None, "Acha", "in doubt"),
        (None, "Sitisha", "out"),
        (HINGLISH, "Sitisha", "in doubt"),
    ],
)
async def test_a_local_word_counts_for_people_who_write_that_variety(line, earlier, word, expected):
    if earlier:
        await line.sms(earlier, f"whatsapp:{SENDER}")
        await line.analyse()

    conversation = await short_code(line, word)

    assert standing(line) == expected
    state = line.value("SELECT state FROM conversations WHERE id = :id", id=conversation)
    assert (state == "waiting") == (expected != "out")


@pytest.mark.parametrize(
    ("intent", "texts"),
    [
        (
            Intent.STOP,
            "STOP plz|pls stop texting me|acha kunitumia sms|nitoe kwa list|stop stop stop|"
            "Don’t text me again|Can you remove me from this list?|abeg no send me message again|"
            "mujhe message mat bhejo|ＳＴＯＰ",
        ),
        (
            Intent.MAYBE_STOP,
            "he will not stop texting me|don't stop sending messages|leave me alone|wrong number|stop it",
        ),
        (
            None,
            "How do I stop bleeding|stop hurting me|please help|acha pombe|I want to quit smoking|thanks|"
            "bus stop|the end of my period|nitoe mimba",
        ),
    ],
)
def test_a_plain_request_opts_out_and_a_doubtful_one_is_marked(intent, texts):
    for text in texts.split("|"):
        request = Keywords().request_in(text)
        assert (request and request.meant_by([])) == intent, text


async def test_a_doubtful_request_stops_bulk_texts_until_a_person_decides(line):
    moderator, conversation = await line.console("moderator"), await short_code(line, "leave me alone")

    async def decide(action):
        form = {"action": action, "seen": 99}
        assert (await moderator.post(f"/inbox/{conversation}/actions", data=form)).ok

    assert "Did they ask to get no more texts? Until" in await (await moderator.get("/inbox/1")).text()
    assert "1 may have asked to stop" in await reply_to_all(moderator, "News")
    await decide("start")
    assert "Send to 1" in await reply_to_all(moderator, "News")
    await decide("stop")

    assert (standing(line), line.outgoing()) == ("out", ["cancelled"])
    assert {"lifted an opt-out", "recorded an opt-out"} < set(line.column("SELECT action FROM audit_log"))


async def test_an_admin_records_and_lifts_an_opt_out_by_page_or_command(line):
    await line.sms("hello")
    admin, page = await line.console(), f"/admin/contacts/{line.value('SELECT pseudonym FROM contacts')}"

    await admin.post(f"{page}/opt-out")
    assert standing(line) == "out"
    await shown("contact", "opt-in", SENDER)
    assert standing(line) == "in"
    await shown("contact", "opt-out", SENDER)
    assert "Lift the opt-out" in await (await admin.get(page)).text()
    await admin.post(f"{page}/opt-in")
    assert standing(line) == "in"


async def test_start_works_with_no_opt_in_words(line):
    await line.database.write(Keywords(start={}).save)

    await short_code(line, "STOP")
    await short_code(line, "Start")

    assert standing(line) == "in"


@pytest.mark.parametrize(
    ("texts", "to", "status"),
    [
        (["STOP", "YES"], LINE_NUMBER, "sent"),
        (["CANCEL"], "20880", "sent"),
        (["STOP"], LINE_NUMBER, "failed"),
    ],
)
async def test_a_reply_to_someone_in_danger_is_tried_and_only_the_provider_refuses_it(
    line, texts, to, status
):
    for text in (*texts, "he is going to kill me help"):
        conversation = await line.sms(text, To=to)

    assert (await line.reply(conversation)).status == 202

    await eventually(lambda: line.outgoing() == [status])
    assert standing(line) == "out"


@pytest.mark.parametrize(("then", "final"), [("WITHDRAW", True), ("anything else", False)])
async def test_a_withdrawal_holds_at_once_and_is_final_only_when_confirmed(line, then, final):
    await hold_sending(line)
    await line.sms("we use the calendar")
    await line.sms("Withdraw")
    await line.sms("Withdraw")  # sent twice, before the line has asked anything
    await line.analyse()
    assert set(line.column("SELECT text FROM message_log")) == {None}
    await send_everything(line)

    await line.sms(then)
    await line.analyse()
    assert set(line.column("SELECT text FROM message_log")) == {None}
    await line.sms("START")

    assert line.value("SELECT text FROM message_log ORDER BY id") == (
        None if final else "we use the calendar"
    )
    assert bool(line.rows("SELECT 1 FROM tombstones")) == final
