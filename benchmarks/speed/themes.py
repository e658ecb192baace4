"""Finding the themes of 20,000 messages on a line: the child's time and memory, and then the page's reading.

The stored vectors are the pack's, widened, since the time does not depend on what they hold.
"""

import asyncio
import resource
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from sqlalchemy import insert

from benchmarks.lines import megabytes
from benchmarks.options import parsed
from models.vectors import MessageVector
from services.language.analyser import Analyser
from services.language.meaning.lexicon import Lexicon, in_batches
from services.language.meaning.space import joined, stacked, to_bytes
from services.language.pack import Pack
from services.operations.startup import open_database
from services.themes.groupings import ask_for_themes, find_if_wanted, group_views
from tests.analysts import fill, said


def filled(database, texts, with_vectors):
    analyser, lexicon, people, ids = Analyser(Pack.starter()), Lexicon(Pack.starter()), count(), []
    for some in in_batches(texts):
        new = fill(
            database,
            [said(next(people) // 2, text=a.text, variety=a.variety) for a in analyser.analyse(some)],
        )
        ids += new
        if with_vectors:
            vectors = joined(lexicon.meanings(lexicon.bags(some)).vectors, stacked([None] * len(some)))
            rows = [
                {"message_id": number, "version": lexicon.space.version, "vector": to_bytes(vector)}
                for number, vector in zip(new, vectors, strict=True)
            ]
            with database.writing() as session:
                session.execute(insert(MessageVector), rows)
    return ids


def children():
    return Path("/proc/thread-self/children").read_text().split()


async def peak_of_children(work):
    """In MB. `ru_maxrss` would count this process's own memory, from before the child's program began."""
    task, peak = asyncio.create_task(work), 0
    while not task.done():
        with suppress(OSError, ValueError):  # the child has just ended
            peak = max([peak, *map(megabytes, children())])
        await asyncio.sleep(0.05)
    await task
    return peak


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(f"sqlite:///{folder}/line.db")
        ids = filled(database, options.texts[: options.messages], not options.no_vectors)
        number = database.transact(lambda session: ask_for_themes(session, ids, "All", None, None))
        began = time.monotonic()
        peak = asyncio.run(peak_of_children(find_if_wanted(database)))
        seconds, child = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_seconds = child.ru_utime + child.ru_stime
        print(f"{len(ids):,} messages: {seconds:.1f} s, {cpu_seconds:.1f} CPU s, {peak:.0f} MB")
        with database.reading() as session:
            group_views(session, number)  # a running line has compiled its statements already
            began = time.process_time()
            groups = group_views(session, number)
        print(f"Reading {len(groups)} groups: {1000 * (time.process_time() - began):.0f} CPU ms")
        database.close()


if __name__ == "__main__":
    main(parsed(__doc__, "texts", messages=20_000, no_vectors=False))
