"""Times erasure, scrubbing, retention and automatic replies, and their longest write transactions.

It deletes from the line, so give it a copy of one that `big_line` made.
"""

import asyncio
import time
from contextlib import contextmanager

from sqlalchemy import func, select, update

from benchmarks.options import parsed
from bot.channels.practice import Practice
from models.base import now
from models.database import Database
from models.log import Contact, Conversation, Message
from services.auto_replies.editor import change_settings
from services.auto_replies.responder import Responder
from services.channels import Inbound
from services.intake.storage import store
from services.privacy import contact_data, erasure, large_deletions, retention, traces

DAYS_SWEPT = 5
BURST = 2000


class TimedDatabase(Database):
    writes: list[float]

    @contextmanager
    def writing(self):
        started = time.thread_time()
        with super().writing() as session:
            yield session
        self.writes.append(time.thread_time() - started)

    async def report(self, name, work):
        self.writes, wall, cpu = [], time.perf_counter(), time.process_time()
        await work
        print(
            f"{name:44} {time.perf_counter() - wall:7.2f} s  {time.process_time() - cpu:7.2f} CPU s"
            f"  {len(self.writes):5} writes, the longest {1000 * max(self.writes, default=0):4.0f} CPU ms"
        )


async def main(url):
    database = TimedDatabase(url)
    database.writes = []
    with database.reading() as session:
        busiest = select(Contact.pseudonym, func.count()).join_from(Message, Conversation).join(Contact)
        pseudonym, count = session.execute(busiest.group_by(Contact.id).order_by(func.count().desc())).first()
        days = (now() - session.scalar(select(func.min(Message.created_at)))).days - DAYS_SWEPT
    await database.report(
        f"export {count:,} messages", contact_data.export(database, pseudonym, "timing", None)
    )
    await database.report(f"erase {count:,} messages", erasure.erase(database, pseudonym, None))
    await database.report("scrub the files", traces.scrub(database))

    await database.write(large_deletions.set_period, None, days)
    old = await database.read(large_deletions.older_than, days)
    await database.report(f"retention, {old:,} old messages", retention.sweep(database))
    await database.report("retention, none", retention.sweep(database))

    await database.write(change_settings, None, acknowledgement={"eng": "Thank you."})
    answerer = Responder(database, {"twilio": Practice()})
    await answerer.catch_up()
    burst = [Inbound("twilio", f"burst {n}", f"+2547990{n:05}", "+15005550006", "hi") for n in range(BURST)]
    await database.write(store, burst)
    with database.writing() as session:
        session.execute(update(Message).where(Message.pending.is_not(None)).values(pending=None))
    await answerer.catch_up()
    await database.report(f"acknowledge a burst of {BURST:,}, up to the cap", answerer.catch_up())


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "database").database))
