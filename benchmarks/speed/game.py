"""Times a tap in the labelling game, and the other learning work, on a line made by big_line.

It adds players and labels, so give it a copy.
"""

import asyncio
import random
import statistics
import time
import uuid
from collections import defaultdict

from benchmarks.options import parsed
from models.accounts import Role
from services.accounts.credentials import Actor
from services.accounts.users import add_user
from services.labelling import game
from services.labelling.progress import question_progress, scoreboard
from services.labelling.reliability import update_reliability
from services.operations.startup import open_database


def joined(session, varieties):
    user = add_user(session, uuid.uuid4().hex[:8], Role.LABELLER, None)
    actor = Actor(user.id, user.name, Role.LABELLER)
    game.join(session, actor, varieties)
    return actor


async def main():
    options = parsed(__doc__, "database", taps=600)
    database, times = open_database(options.database), defaultdict(list)

    async def timed(name, work):
        start = time.process_time()
        result = await work
        times[name].append(1000 * (time.process_time() - start))
        return result

    players = [await database.write(joined, speaks) for speaks in (["sheng", "swa"], ["sheng"], ["trf"])]
    for tap in range(options.taps):
        actor = players[tap % len(players)]
        choice = await timed("choose", database.read(game.choose, actor))
        card = await timed("deal", database.write(game.deal, actor, choice))
        await timed("scoreboard", database.read(scoreboard, actor))
        await timed(
            "answer", database.write(game.answer, actor, card.task_id, random.choice(card.options[:2]))
        )
    await timed("update reliability", update_reliability(database))
    await timed("questions page", database.read(question_progress))
    for name, taken in times.items():
        print(f"{name:18} mean {statistics.fmean(taken):6.1f}  most {max(taken):6.1f} CPU ms")
    database.close()


if __name__ == "__main__":
    asyncio.run(main())
