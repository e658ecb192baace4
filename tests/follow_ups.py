"""Running the follow-up questions one round at a time, and moving their clock."""

from datetime import time, timedelta

import pytest
from sqlalchemy import select

import bot.jobs.follow_ups
from bot.line import LINE
from models.fields import FieldValue
from models.follow_ups import FollowUp
from models.log import Conversation, Message
from services.contacts.field_catalogue import set_choices
from services.follow_ups import asker
from services.outbox.auto_reply_settings import Introduction
from tests import automatic
from tests.harness import SENDER

PATH = "/admin/follow-ups"
AGE, GENDER, PLACE, THANKS = "How old are you?", "Your gender?", "Where do you live?", "That is all."
SEQUENCE = {
    "name": "About you", "is_on": "yes", "thanks.eng": THANKS,
    "field.1": "age", "question.1.eng": AGE, "question.1.swa": "Una miaka mingapi?",
    "field.2": "gender", "question.2.eng": GENDER,
    "field.3": "place", "question.3.eng": PLACE,
}  # fmt: skip
OPINION = "I think that the schools should be open to everyone"
REAL_JOBS = bot.jobs.follow_ups.jobs


@pytest.fixture(autouse=True)
def questions_by_hand(monkeypatch):
    monkeypatch.setattr(bot.jobs.follow_ups, "jobs", lambda line: [])
    monkeypatch.setattr(asker, "DAWN", time.min)
    monkeypatch.setattr(asker, "DUSK", time.max)


async def add_sequence(line, fields=SEQUENCE, path=f"{PATH}/new"):
    await line.database.write(set_choices, "place", {"Nairobi": ["Kibera", "nai"], "Kisumu": []}, None)
    await line.database.write(Introduction(on=False).save)
    response = await (await line.console()).post(path, data=fields)
    assert response.ok, await response.text()


async def time_passes(line, **length):
    await automatic.time_passes(line, **length)
    with line.database.writing() as session:
        for column in (FollowUp.started_at, FollowUp.due_at, FieldValue.given_at):
            for row in session.scalars(select(column.class_).where(column.is_not(None))):
                setattr(row, column.key, getattr(row, column.key) - timedelta(**length))


async def run_jobs(line):
    for job in REAL_JOBS(line.app[LINE]):
        await job.work()


async def next_round(line):
    """The texts that the questions' jobs send, two minutes on. Nothing is analysed."""
    automatic.change(line, Message, pending=None, masking=None)
    before = len(await automatic.arrived(line))
    await time_passes(line, minutes=2)
    await run_jobs(line)
    return (await automatic.arrived(line))[before:]


async def asked_their_age(line, sender=SENDER):
    """Return the conversation, which a moderator has closed."""
    thread = await line.sms(OPINION, sender)
    assert await next_round(line) == [AGE]
    automatic.change(line, Conversation, Conversation.id == thread, state="closed")
    return thread


def values(line):
    return dict(line.rows("SELECT field, value FROM field_values"))
