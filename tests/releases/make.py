"""Make this release's database:  python -m tests.releases.make

It is the demo's line, with a password, a labelled question, a frozen report, and a retrained pack that knows
a made-up variety.
"""

import asyncio
import json
import lzma
import os
import random
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from bot.channels.practice import Practice
from services.insights.reports.catalogue import freeze
from services.operations.startup import open_database
from services.practice import history
from tests.commands import oletalk

FOLDER = Path(__file__).parent
PASSWORD = "a long enough password"
TOPICS = {
    "money": "how much must i pay, is the price {} bob",
    "place": "where is the clinic, is it on road {}",
}


def made_up_texts():
    chance = random.Random(2)
    words = ["".join(chance.choices(["zhu", "vrek", "qo", "xil", "uum", "tza"], k=2)) for _ in range(60)]
    return [" ".join(chance.sample(words, 6)) for _ in range(201)]


def make(home):
    os.chdir(home)
    os.environ.pop("OLETALK_DATABASE_URL", None)
    os.environ["OLETALK_HOME"] = home
    with closing(open_database(f"sqlite:///{home}/oletalk.db")) as database:
        database.transact(lambda session: history.fill(session, {"practice": Practice()}))
    setup = "--admin keeper --country KE --time-zone Africa/Nairobi --varieties all --retention-days 0"
    oletalk("init", *setup.split(), typed=PASSWORD)
    oletalk("question", "add", "subject", "What is it about?", *TOPICS)
    rows = [f'"{text.format(n)}",{topic}' for topic, text in TOPICS.items() for n in range(30)]
    oletalk("import", "-", typed="\n".join(["text,subject", *rows]))
    oletalk("variety", "add", "Zhuvrek", "-", typed="\n".join(made_up_texts()[1:]))
    print(oletalk("train").output)
    with closing(open_database(f"sqlite:///{home}/oletalk.db")) as database:
        asyncio.run(freeze(database, 1, None))

    with closing(sqlite3.connect(f"{home}/oletalk.db", isolation_level=None)) as line:
        # One retrained part stands for them all, which keeps the file small.
        [(entries,)] = line.execute("SELECT entries FROM packs")
        entries = json.loads(entries)
        line.execute("UPDATE packs SET entries = ?", [json.dumps({"variety": entries.pop("variety")})])
        line.executemany(
            "DELETE FROM model_chunks WHERE digest = ?", [[e["sha256"]] for e in entries.values()]
        )
        line.execute("PRAGMA journal_mode = DELETE")
        line.execute("VACUUM")
    packed = lzma.compress(Path(home, "oletalk.db").read_bytes())
    (FOLDER / f"{version('oletalk')}.db.xz").write_bytes(packed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(folder)
