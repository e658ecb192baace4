import pytest
from sqlalchemy import delete

from models.log import Conversation, Message
from services.language.text.sms import sms_cost
from services.outbox.auto_reply_settings import Introduction
from tests.automatic import (
    ALWAYS_OPEN,
    DANGER,
    THANKS,
    answers,
    arrived,
    change,
    time_passes,
    turn_on,
)
from tests.bulk import hold_sending
from tests.harness import SENDER, telegram_message

TEXT = Introduction().wordings["eng"]
PATH = "/admin/automatic/introduction"


@pytest.fixture
def no_introductions():
    """Here they are sent."""


async def introductions(line):
    await time_passes(line, minutes=1)
    return (await answers(line)).count(TEXT)


async def test_one_sms_follows_the_first_reply_and_is_never_repeated(line):
    thread = await line.sms("hello")
    assert await introductions(line) == 0
    await line.reply(thread, "Welcome.")
    assert await introductions(line) == 1
    assert (await arrived(line), sms_cost(TEXT).parts) == (["Welcome.", TEXT], 1)

    await line.reply(await line.sms("hello again", To="+15005550007"))
    assert await introductions(line) == 1
    await line.database.write(lambda s: s.execute(delete(Message).where(Message.origin == "automatic")))
    await line.reply(thread)
    assert await introductions(line) == 0


@pytest.mark.sqlite_only
async def test_an_acknowledgement_is_a_reply(line):
    await turn_on(line, THANKS | ALWAYS_OPEN)
    await line.sms("hello")
    assert await answers(line) == ["Thank you."]
    assert await introductions(line) == 1


async def test_someone_in_danger_is_told_only_after_a_reply_on_a_calmer_day(line):
    thread = await line.sms("hello")
    await line.sms(DANGER, f"whatsapp:{SENDER}")
    await line.reply(thread)
    assert await introductions(line) == 0
    change(line, Conversation, urgent=False)
    assert await introductions(line) == 0
    await time_passes(line, hours=25)
    assert await introductions(line) == 0
    await line.reply(await line.sms("hello"))
    assert await introductions(line) == 1


async def test_it_is_dropped_if_danger_comes_first_and_is_still_owed(line):
    thread = await line.sms("hello")
    await line.reply(thread)
    await time_passes(line, minutes=1)
    await hold_sending(line)
    assert await answers(line) == [TEXT]
    await line.sms(DANGER)
    assert TEXT not in await arrived(line)
    change(line, Conversation, urgent=False)
    await time_passes(line, hours=25)
    await line.reply(thread)
    await introductions(line)
    assert (await arrived(line)).count(TEXT) == 1


@pytest.mark.sqlite_only
async def test_who_is_not_told(line):
    await line.reply(await line.sms("hello", f"whatsapp:{SENDER}"))
    await line.telegram(message=telegram_message(1, "hello"))
    await line.reply(line.value("SELECT id FROM conversations WHERE channel = 'telegram'"))
    for number, keyword in enumerate(["PRIVACY", "WITHDRAW", "opt out"]):
        await line.reply(await line.sms("hello", f"+25470000001{number}"))
        await arrived(line)
        await line.sms(keyword, f"+25470000001{number}")
    assert await introductions(line) == 0


@pytest.mark.sqlite_only
async def test_an_admin_turns_it_off_and_turning_it_on_texts_no_old_contact(line):
    await turn_on(line, {"introduction.eng": TEXT}, PATH)
    thread = await line.sms("hello")
    await line.reply(thread)
    assert await introductions(line) == 0
    await time_passes(line, hours=2)
    await turn_on(line, {"on": "yes", "introduction.eng": TEXT}, PATH)
    assert await introductions(line) == 0
    await line.reply(thread)
    assert await introductions(line) == 1
    assert (await (await line.console()).post(PATH, data={"on": "yes"})).status == 400
