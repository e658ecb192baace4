"""Time and memory of the dashboard, export and import, and how promptly webhooks are answered meanwhile.

Everything runs on loopback, on lines of its own. It reads /proc, so it needs Linux. The audit sample's labels
are made up. On PostgreSQL, CPU time leaves out the database's own.
"""

import asyncio
import os
import random
import subprocess
import time
from contextlib import suppress
from datetime import timedelta
from itertools import accumulate, cycle, repeat, takewhile
from pathlib import Path
from statistics import median, quantiles

from aiohttp import ClientSession
from sqlalchemy import case, insert, literal, select

from benchmarks.lines import Lines, deliver, megabytes, webhooks
from benchmarks.options import parsed
from benchmarks.speed.big_line import add, fill
from bot.access import SESSION_COOKIE
from models.accounts import CredentialKind, Role
from models.base import now
from models.fields import FieldSource
from models.learning import BETWEEN_CODES, Answer, Task
from models.log import Contact, Message
from services.accounts import credentials, users
from services.contacts.field_catalogue import set_choices
from services.contacts.field_values import NewValue, set_values
from services.contacts.fields import AGE, GENDER, PLACE
from services.insights import blocks, disclosure
from services.insights.episodes import add_episode
from services.operations.startup import open_database
from services.questions.editing import add_question
from services.questions.samples import HELD_OUT, usable
from services.tables import WRITERS
from tests.processes import OLETALK

PARTS = ("dashboard", "csv", "jsonl", "xlsx", "import", "webhooks")
PAGES = (
    "/insights", "/insights?by=episode&question=topic", "/insights?by=tag", "/insights?by=period",
    "/insights?episode=Week+3", "/insights/messages?episode=Week+3&answer=negative",
    "/insights/messages?word=zzz", "/insights?by=field:place",
    "/insights?by=field:age&field=gender:female&field=place:County+1", "/insights?question=codes",
    "/insights?question=codes&by=field:place", "/insights?code=codes:code+3&by=field:gender",
    "/insights/messages?field=age:55%2B&field=place:County+40&code=codes:code+3",
)  # fmt: skip
REPEATS = 7
WEBHOOKS_PER_SECOND = 100


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory(pid, figure):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{figure}:")[2].split()[0]) * 1024 / 1e6


def command(url, *arguments):
    environment = os.environ | {"OLETALK_DATABASE_URL": url}
    began, peak = time.perf_counter(), 0
    child = subprocess.Popen([OLETALK, *arguments], env=environment, stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(OSError):
            peak = max(peak, megabytes(child.pid))
        time.sleep(0.05)
    _, child.returncode, usage = ended
    assert not child.returncode, f"oletalk {' '.join(arguments)} failed"
    return (
        f"{time.perf_counter() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {peak:.0f} MB"
    )


def add_episodes_and_audit(session, count):
    for week in range(52):
        start = now() - timedelta(days=7 * week + 3)
        add_episode(session, f"Week {week}", start, start + timedelta(days=2), None if week % 4 else "na")
    label = case((Message.id % 7 < 2, "neutral"), else_=Message.sentiment)
    sample = usable(Message.id, label, literal("sentiment"), literal("audit"), literal("agreed"))
    sample = sample.where(HELD_OUT, Message.id % max(1, count // 2000) == 0)
    session.execute(insert(Task).from_select(["message_id", "label", "question", "reason", "state"], sample))
    user = users.add_user(session, "analyst", Role.ANALYST, None)
    return credentials.issue(session, user.id, CredentialKind.SESSION)


def add_fields_and_codes(database):
    """Everyone has an age, a gender and one of 47 places, and every message has up to 3 of 200 codes."""
    chance = random.Random(0)
    places, codes = [f"County {n}" for n in range(47)], [f"code {n}" for n in range(200)]
    odds = list(accumulate(1 / rank for rank in range(1, 201)))
    with database.writing() as session:
        set_choices(session, PLACE, dict.fromkeys(places, ()), None)
        add_question(session, "codes", "What is it about?", codes, None, several=True)
        contacts = session.scalars(select(Contact.id)).all()
        for key, values in {AGE: map(str, range(14, 65)), GENDER: ("female", "male"), PLACE: places}.items():
            given = zip(contacts, chance.choices(list(values), k=len(contacts)), strict=True)
            set_values(session, (NewValue(who, key, value) for who, value in given), FieldSource.IMPORT)
        incoming = session.scalars(select(Message.id).where(Message.direction == "in")).all()
        drawn = (chance.choices(codes, cum_weights=odds, k=chance.choice((1, 1, 2, 3))) for _ in incoming)
        labels = (BETWEEN_CODES.join(sorted(set(some))) for some in drawn)
        add(session, Answer, "message_id question predicted", zip(incoming, repeat("codes"), labels))
    began, used = time.perf_counter(), time.process_time()
    disclosure.refresh(database)
    print(f"judging fields: {time.perf_counter() - began:.1f} s ({time.process_time() - used:.1f} s of CPU)")


async def dashboard(server, cookie, texts):
    pid = server.process.pid
    async with ClientSession(server.url, headers={"Cookie": f"{SESSION_COOKIE}={cookie}"}) as http:

        async def load(page):
            await deliver(
                [server], webhooks(texts, 1)
            )  # so that nothing can be answered from the time before
            await asyncio.sleep(0.3)
            began, used = time.perf_counter(), cpu_seconds(pid)
            async with http.get(page, raise_for_status=True) as response:
                await response.read()
            return 1000 * (time.perf_counter() - began), 1000 * (cpu_seconds(pid) - used)

        await deliver([server], webhooks(texts, 1))
        at_start = memory(pid, "VmRSS")
        await asyncio.sleep(20)  # for the models to load, and the dashboard to be readied
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # noqa: ASYNC240
        before = memory(pid, "VmRSS")
        print("first visit: {:.0f} ms ({:.0f} ms of CPU)".format(*await load(PAGES[0])))
        for page in PAGES:
            times = zip(*[await load(page) for _ in range(REPEATS)], strict=True)
            print("{}: {:.0f} ms ({:.0f} ms of CPU)".format(page, *map(median, times)))
    print(
        f"the server: {at_start:.0f} MB at its start, {before:.0f} before the first visit, "
        f"{memory(pid, 'VmHWM'):.0f} at most, {memory(pid, 'VmRSS'):.0f} after; "
        f"{megabytes(pid):.0f} with its children"
    )


def write_history(path, texts, count):
    chance, start = random.Random(0), now() - timedelta(days=365)
    dates = (start + timedelta(days=364) * number / count for number in range(count))
    rows = ((f"+2541{chance.randrange(count // 5):08}", f"{at:%d/%m/%Y %H:%M}", next(texts)) for at in dates)
    with path.open("wb") as file:
        WRITERS[path.suffix[1:]](file, ["from", "date", "text"], rows)


async def webhooks_during_import(server, url, file, texts):
    async def acknowledged(requests):
        latencies = await deliver([server], requests, WEBHOOKS_PER_SECOND)
        percentiles = quantiles(latencies, n=100)
        usual, worst = 1000 * percentiles[49], 1000 * percentiles[98]
        return f"{len(latencies):,} acknowledged in {usual:.1f} ms (p99 {worst:.1f})"

    await acknowledged(webhooks(texts, 500))
    print(f"webhooks at {WEBHOOKS_PER_SECOND}/s, with no import: {await acknowledged(webhooks(texts, 1000))}")
    importing = asyncio.create_task(asyncio.to_thread(command, url, "import", str(file)))
    meanwhile = takewhile(lambda _: not importing.done(), webhooks(texts, 10**6))
    print(f"during an import: {await acknowledged(meanwhile)}; the import took {await importing}")


async def measure(options):
    texts, parts = cycle(filter(str.strip, options.texts)), set(options.only)
    async with Lines(options.postgres) as lines:
        home = lines.home
        if parts - {"import", "webhooks"}:
            url = lines.new_database("year")
            database = open_database(url)
            fill(database, options.texts, options.count)
            lines.callback(database.close)
            cookie = database.transact(lambda session: add_episodes_and_audit(session, options.count))
            for format in sorted(parts & {"csv", "jsonl", "xlsx"}):
                print(f"export to {format}: {command(url, 'export', f'{home}/log.{format}')}")
            for format in sorted(parts & {"csv", "xlsx"}) if "import" in parts else ():
                arguments = ("import", f"{home}/log.{format}", "--no-analyse")
                print(f"import of that {format}: {command(lines.new_database(format), *arguments)}")
        if "dashboard" in parts:
            add_fields_and_codes(database)
            began, used = time.perf_counter(), time.process_time()
            blocks.refresh(database)
            print(f"packing: {time.perf_counter() - began:.1f} s ({time.process_time() - used:.1f} s of CPU)")
            await dashboard(server := await lines.serve(url), cookie, texts)
            await server.kill()
        write_history(history := home / "history.csv", texts, options.count)
        if "import" in parts:
            url = lines.new_database("imported")
            for name in ("import", "the same import again"):
                print(f"{name}, not analysed: {command(url, 'import', str(history), '--no-analyse')}")
        if "webhooks" in parts:
            await webhooks_during_import(
                await lines.serve(url := lines.new_database("live")), url, history, texts
            )


if __name__ == "__main__":
    asyncio.run(measure(parsed(__doc__, "texts", count=110_000, postgres=False, only=PARTS)))
