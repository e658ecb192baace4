"""Imports a file, imports it again and undoes it, alone or beside a live line. Then xlsx against CSV.

The line is on loopback, and takes webhooks throughout. It reads /proc, so it needs Linux.
"""

import asyncio
from itertools import cycle, takewhile
from statistics import quantiles

from sqlalchemy import func, select

from benchmarks.lines import Lines, deliver, webhooks
from benchmarks.options import parsed
from benchmarks.speed.analysts import command, memory, write_history
from models.log import Message, Origin
from services.operations.startup import open_database

PARTS = ("alone", "live", "xlsx")
WEBHOOKS_PER_SECOND = 20


def steps(file):
    return {
        "import": ("import", str(file), "--no-analyse"),
        "the same again": ("import", str(file), "--no-analyse"),
        "undo of the repeat": ("imports", "undo", "2"),
        "undo": ("imports", "undo", "1"),
    }


async def beside_a_line(lines, file, texts):
    server = await lines.serve(url := lines.new_database("live"))
    sent = 0

    async def acknowledged(requests):
        nonlocal sent
        latencies = await deliver([server], requests, WEBHOOKS_PER_SECOND)
        sent += len(latencies)
        percentiles = [1000 * seconds for seconds in quantiles(latencies, n=100, method="inclusive")]
        return f"{len(latencies):,} webhooks took {percentiles[49]:.0f} ms (p99 {percentiles[98]:.0f})"

    print(f"with no import: {await acknowledged(webhooks(texts, 200))}", flush=True)
    for name in ("import", "undo"):
        work = asyncio.create_task(asyncio.to_thread(command, url, *steps(file)[name]))
        latencies = await acknowledged(
            takewhile(lambda _, work=work: not work.done(), webhooks(texts, 10**6))
        )
        print(f"{name} beside a line: {await work}; {latencies}", flush=True)
    print(f"the server: {memory(server.process.pid, 'VmHWM'):.0f} MB at most, without its children")
    lines.callback((database := open_database(url)).close)
    with database.reading() as session:
        left = dict(session.execute(select(Message.origin, func.count()).group_by(Message.origin)).all())
    print(f"left: {left.pop(Origin.LIVE, 0):,} of {sent:,} live messages, and {sum(left.values())} others")


async def measure(options):
    texts = cycle(filter(str.strip, options.texts))
    async with Lines(options.postgres) as lines:
        write_history(file := lines.home / "history.csv", texts, options.count)
        if "alone" in options.only:
            url = lines.new_database("alone")
            for name, arguments in steps(file).items():
                print(f"{name}: {command(url, *arguments)}", flush=True)
        if "live" in options.only:
            await beside_a_line(lines, file, texts)
        for suffix in ("csv", "xlsx") if "xlsx" in options.only else ():
            write_history(
                file := lines.home / f"same.{suffix}", cycle(filter(str.strip, options.texts)), options.count
            )
            print(f"{suffix}: {command(lines.new_database(suffix), *steps(file)['import'])}", flush=True)


if __name__ == "__main__":
    asyncio.run(measure(parsed(__doc__, "texts", count=20_000, postgres=False, only=PARTS)))
