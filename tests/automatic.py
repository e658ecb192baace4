"""Running the automatic replies one round at a time, and moving their clock."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

import bot.jobs.auto_replies
from bot.line import LINE
from models.auto_replies import AutomaticReply
from models.log import ConsentChange, Contact, Conversation, Message
from services.outbox import pauses
from tests.harness import eventually

DANGER = "i want to kill myself"
THANKS = {"acknowledgement.eng": "Thank you."}
CLOSED = {"out_of_hours.eng": "We are closed."}
HELPLINE = {"helpline.eng": "Call 116."}
ALWAYS_OPEN = {f"{end}.{day}": "00:00" for end in ("opens", "closes") for day in range(7)}
REAL_JOBS = bot.jobs.auto_replies.jobs
_TIMES = (
    Message.created_at, AutomaticReply.created_at, Conversation.since, Conversation.last_heard_at,
    Conversation.held_until, ConsentChange.created_at, Contact.opted_out_at,
)  # fmt: skip


@pytest.fixture(autouse=True)
def rounds_by_hand(monkeypatch):
    monkeypatch.setattr(bot.jobs.auto_replies, "jobs", lambda line: [])


async def turn_on(line, fields, path="/admin/automatic"):
    """With no hours among the fields, the line is always closed."""
    assert (await (await line.console()).post(path, data={"daily_cap": 500, **fields})).ok


def change(line, table, *conditions, **values):
    with line.database.writing() as session:
        session.execute(update(table).where(*conditions).values(**values))


async def answers(line, *, analysed=True):
    """Every automatic reply so far, after a restart has caught up."""
    if analysed:
        change(line, Message, pending=None)
    for job in REAL_JOBS(line.app[LINE]) * 2:
        await job.work()
    automatic = (
        "SELECT o.text FROM originals o JOIN messages m ON m.id = message_id WHERE origin = 'automatic'"
    )
    return line.column(f"{automatic} ORDER BY m.id")


async def arrived(line):
    """What reached the provider, once sending has resumed and the outbox is empty."""
    await line.database.write(pauses.resume, None)
    await eventually(lambda: not {"queued", "sending"} & set(line.outgoing()))
    return [sent.text for sent in line.providers.sent]


async def time_passes(line, **length):
    await arrived(line)
    with line.database.writing() as session:
        for column in _TIMES:
            for row in session.scalars(select(column.class_).where(column.is_not(None))):
                setattr(row, column.key, getattr(row, column.key) - timedelta(**length))
