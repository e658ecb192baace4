"""Times follow-up questions for a rush of new people, and their longest write transactions.

Each writes, is asked their age, and answers. Nothing is sent: the outbox is emptied by hand.
"""

import asyncio
import random
import tempfile
from datetime import timedelta

from sqlalchemy import func, select, update

from benchmarks.options import parsed
from benchmarks.speed.erasing import TimedDatabase
from bot.channels.practice import Practice
from models.auto_replies import AutomaticReply
from models.base import now
from models.fields import FieldValue
from models.log import Message, Status
from models.outbox import Reply
from services.channels import Inbound
from services.follow_ups.asker import ask_owed
from services.follow_ups.sequences import SequenceDraft, save_sequence
from services.follow_ups.starter import start_owed
from services.intake.storage import BATCH_SIZE, store
from services.operations.startup import open_database

ANSWERS = ("{}", "niko {}", "I am {} years old", "{} female", "nina miaka {}")


def empty_the_outbox(session):
    unsent = update(Reply).where(Reply.due_at.is_not(None)).values(due_at=None).returning(Reply.message_id)
    ids = session.scalars(unsent).all()
    session.execute(update(Message).where(Message.id.in_(ids)).values(status=Status.SENT, pending=None))
    return len(ids)


async def rush(database, people):
    channels, generator = {"twilio": Practice()}, random.Random(0)

    async def everyone_writes(name, text, at=None):
        messages = [
            Inbound("twilio", f"{name}{n}", f"+2547{n:08}", "+15005550006", text(), sent_at=at)
            for n in range(people)
        ]
        for start in range(0, people, BATCH_SIZE):
            await database.write(store, messages[start : start + BATCH_SIZE])

    async def ask():
        await ask_owed(database, channels)
        while await database.write(empty_the_outbox):
            await ask_owed(database, channels)

    draft = SequenceDraft(name="Age", questions=[("age", {"eng": "How old are you?"})], is_on=True)
    await database.write(save_sequence, None, draft)
    earlier = now() - timedelta(minutes=2)
    await database.report("Store opinions", everyone_writes("a", lambda: "We need clean water", earlier))
    await database.write(lambda session: session.execute(update(Message).values(pending=None)))
    await database.report("Begin their sequences", start_owed(database, channels))
    await database.report("Queue the questions", ask())
    answering = everyone_writes("b", lambda: generator.choice(ANSWERS).format(generator.randint(14, 70)))
    await database.report("Store and read answers", answering)
    for name, table in (("asked", AutomaticReply), ("ages recorded", FieldValue)):
        print(await database.read(lambda s, of: s.scalar(select(func.count()).select_from(of)), table), name)


def main():
    people = parsed(__doc__, people=5000).people
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/line.db"
        open_database(url).close()
        database = TimedDatabase(url)
        database.writes = []
        asyncio.run(rush(database, people))


if __name__ == "__main__":
    main()
