import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.channels import Wish
from services.contacts.keywords import Keywords
from services.outbox import pauses
from tests.harness import SENDER, eventually, telegram_message


def opted_out(line):
    return line.value("SELECT opted_out_at FROM contacts") is not None


async def short_code(line, text):
    await line.africastalking({"id": str(time.monotonic_ns()), "from": SENDER, "to": "20880", "text": text})
    return line.value("SELECT id FROM conversations")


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
@given(
    st.text(" \t\n.!?…", max_size=6),
    st.text(" \t\n.!?…", max_size=6),
    st.sampled_from(["stop", "STOP", "Stop"]),
)
def test_space_and_end_punctuation_never_hide_a_stop(before, after, word):
    assert Keywords().request_in(before + word + after).wish == Wish.STOP


async def test_a_shared_short_codes_keyword_is_not_analysed(line):
    await line.database.write(Keywords(prefixes=("afya",)).save)

    await short_code(line, "Afya: naomba msaada")

    assert line.value("SELECT text FROM message_log") == "naomba msaada"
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
