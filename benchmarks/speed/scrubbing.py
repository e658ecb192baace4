"""Erases 500 people from a big line while it takes webhooks, and looks for their words in its files.

It changes the line, so give it a copy of one that `big_line` made on SQLite.
"""

import asyncio
import random
import resource
import subprocess
import time
from itertools import count
from statistics import quantiles

from sqlalchemy import select, update

from benchmarks.lines import Lines, deliver, webhooks
from benchmarks.options import parsed
from models.log import Contact, Conversation, Message, Pending
from models.private import Original
from services.core.erasures import note_traces
from services.operations.backups import back_up
from services.operations.health import vitals
from services.operations.startup import open_database
from services.privacy import erasure, traces
from tests.harness import eventually
from tests.services.privacy.test_scrubber import unique_word

PEOPLE = 500
WEBHOOKS_A_SECOND = 100


def mark(session):
    """Add a unique word to each message of some people, and have it indexed. Return them, and the words."""
    chance, words = random.Random(0), []
    people = chance.sample(session.execute(select(Contact.id, Contact.pseudonym)).all()[1:], PEOPLE)
    theirs = select(Message.id).join(Conversation).where(Conversation.contact_id.in_(p.id for p in people))
    for number in session.scalars(theirs).all():
        words.append(word := unique_word(chance))
        again = {"pending": Pending.BACKLOG, "variety": None}
        session.execute(update(Message).filter_by(id=number).values(text=Message.text + f" {word}", **again))
        session.execute(update(Original).filter_by(message_id=number).values(text=Original.text + f" {word}"))
    return [person.pseudonym for person in people], {word[-10:] for word in words}


def found(words, *files):
    search = subprocess.run(
        ["grep", "-aohE", r"qx[a-p]{8}", *files], capture_output=True, env={"LC_ALL": "C"}
    )
    return len(words & set(search.stdout.decode().split()))


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


async def under_load(server, name, work):
    """A webhook that is refused, or not answered, ends the run."""
    task, began, cpu = asyncio.ensure_future(work), time.perf_counter(), cpu_seconds()

    def until_done():
        for request in webhooks((f"habari {n}" for n in count()), 10**6):
            if task.done():
                return
            yield request

    waits = asyncio.create_task(deliver([server], until_done(), WEBHOOKS_A_SECOND))
    await task
    wall, cpu, waits = time.perf_counter() - began, cpu_seconds() - cpu, await waits
    cuts = [1000 * cut for cut in quantiles(waits, n=100, method="inclusive")]
    print(
        f"{name:18} {wall:5.1f} s, {cpu:5.1f} CPU s. {len(waits):5,} webhooks waited {cuts[49]:.0f} ms "
        f"(p99 {cuts[98]:.0f}, longest {1000 * max(waits):.0f})"
    )


async def measure(file):
    database = open_database(f"sqlite:///{file}")
    people, words = database.transact(mark)
    files, backup = (file, f"{file}-wal"), file.with_name("backup.db")
    async with Lines() as lines:
        server = await lines.serve(database.url)

        async def analysed():
            return not (await database.read(vitals)).unanalysed_messages

        async def erase_all():
            for pseudonym in people:
                await erasure.erase(database, pseudonym, None)

        await eventually(analysed)
        await asyncio.sleep(30)  # for the line's own first work, such as the dashboard's counts
        print(f"{found(words, *files):,} of their {len(words):,} words are in {file.stat().st_size:,} bytes")
        await under_load(server, "nothing", asyncio.sleep(10))
        await under_load(server, f"erase {PEOPLE}", erase_all())
        await under_load(server, "until scrubbed", traces.scrub(database))
        print(f"words left in the file and its log: {found(words, *files)}")
        await database.write(note_traces)
        await under_load(server, "one more scrub", traces.scrub(database))
        await under_load(server, "back up", asyncio.to_thread(back_up, database.url, backup))
        print(f"words left in the backup: {found(words, backup)}")


if __name__ == "__main__":
    asyncio.run(measure(parsed(__doc__, "file").file.resolve()))
