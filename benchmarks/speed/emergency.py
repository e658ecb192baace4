"""How soon an emergency that only the model finds is flagged, behind a backlog of waiting messages."""

import asyncio
import time
from contextlib import closing
from itertools import cycle, islice

from sqlalchemy import func, select

from benchmarks.lines import Lines
from benchmarks.options import parsed
from models.log import Message, Origin
from services.channels import Inbound
from services.core.processes import run_child
from services.danger.flags import BY_THE_MODEL
from services.danger.phrase_lists import PhraseLists
from services.intake.storage import BATCH_SIZE, store
from services.operations.health import vitals
from services.operations.startup import open_database
from tests.harness import eventually

EMERGENCY = "i dont want to be in this world any longer, nobody would care if i was gone"
TRIALS = 8


def inbound(number, text, origin=Origin.LIVE):
    return Inbound("twilio", f"SM{number}", f"+2547{number % 20_000:08}", "22384", text, origin=origin)


async def seconds_to_flag(database, number):
    began = time.monotonic()
    [message_id] = (await database.write(store, [inbound(number, EMERGENCY)])).values()
    flagged = select(func.count()).where(Message.id == message_id, Message.danger == BY_THE_MODEL)
    await eventually(lambda: database.read(lambda session: session.scalar(flagged)))
    return time.monotonic() - began


async def measure(database, texts, count, origin):
    database.transact(PhraseLists(removed=PhraseLists().phrases).save)
    backlog = (inbound(number, text, origin) for number, text in zip(range(count), cycle(texts)))
    while batch := list(islice(backlog, BATCH_SIZE)):
        await database.write(store, batch)
    worker = asyncio.create_task(run_child("services.analysis.worker", database))
    first, *later = [await seconds_to_flag(database, count + trial) for trial in range(1 + TRIALS)]
    waiting = (await database.read(vitals)).unanalysed_messages
    print(
        f"{origin}: {first:.2f} s with the worker's start, then at most {max(later):.2f} s in {TRIALS} "
        f"trials; {waiting:,} messages still waiting"
    )
    worker.cancel()
    await asyncio.wait([worker])


async def main(options):
    async with Lines(options.postgres) as lines:
        for origin in (Origin.LIVE, Origin.IMPORTED):
            with closing(open_database(lines.new_database(origin))) as database:
                await measure(database, options.texts, options.count, origin)


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "texts", count=100_000, postgres=False)))
