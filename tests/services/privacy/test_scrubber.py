"""Erased words leave SQLite's files and later backups, and the line takes messages meanwhile."""

import asyncio
import fcntl
import itertools
import random
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from models.private import Preference
from services.channels import Inbound
from services.core.erasures import Traces, note_traces
from services.intake.storage import store
from services.language.errors import Refusal
from services.privacy import erasure, index_merge, scrubber, traces
from services.privacy.unused_space import DatabaseFile
from tests.commands import shown
from tests.harness import LINE_NUMBER, twilio_form

pytestmark = pytest.mark.sqlite_only

WORD = re.compile(rb"qx[a-p]{8}")


@pytest.fixture
async def line(start_line, monkeypatch):
    """A line that scrubs only when the test says."""
    monkeypatch.setattr("bot.jobs.privacy.jobs", lambda line: [])
    return await start_line()


def words_in(*files):
    read = subprocess.run(["cat", *files], capture_output=True, check=True)  # closing them here drops locks
    return {word.decode() for word in WORD.findall(read.stdout)}


def files_of(database):
    return database.file.parent.glob("oletalk.db*")


def unique_word(chance):
    """Its first letters vary, since the index leaves out those that a word shares with the one before."""
    start, end = ("".join(chance.choices("abcdefghijklmnop", k=length)) for length in (6, 8))
    return f"{start}qx{end}"


async def crowd(line, people, texts_each):
    """Returns the unique words of each person's texts, by pseudonym."""
    chance = random.Random(0)
    for turn in range(texts_each):
        texts = [f"{'habari ' * chance.randrange(12)}{unique_word(chance)}" for _ in range(people)]
        messages = [
            Inbound("twilio", f"{turn} {n}", f"+2547110{n:05}", LINE_NUMBER, text)
            for n, text in enumerate(texts)
        ]
        await line.database.write(store, messages)
        await line.analyse()
    said = {}
    for contact, text in line.rows(
        "SELECT contact, o.text FROM message_log JOIN originals o ON message_id = id"
    ):
        said.setdefault(contact, set()).add(text[-10:])
    return said


async def test_500_people_erased_from_a_busy_line_leave_no_word_in_its_files_or_a_backup(line, tmp_path):
    said = await crowd(line, people=1000, texts_each=4)
    erased = list(said)[::2]
    theirs = set().union(*(said[pseudonym] for pseudonym in erased))
    others = set().union(*said.values()) - theirs
    statuses, finished = [], asyncio.Event()

    async def keep_texting():
        for n in itertools.count():
            forms = [twilio_form(f"still here {n}", f"+2547220{n % 50:03}{k:02}") for k in range(5)]
            statuses.extend(answer.status for answer in await asyncio.gather(*map(line.twilio, forms)))
            await line.analyse(masking=False)
            if finished.is_set():
                return
            await asyncio.sleep(0.2)

    texting = asyncio.create_task(keep_texting())
    for pseudonym in erased:
        await erasure.erase(line.database, pseudonym, None)
    assert words_in(*files_of(line.database)) & theirs
    await shown("backup", "create", tmp_path / "before the scrub.db")
    await traces.scrub(line.database)
    finished.set()
    await texting

    assert len(theirs) == 2000
    # Bytes that lie side by side can spell a word that nobody wrote.
    assert words_in(*files_of(line.database)) & (theirs | others) == others
    assert words_in(tmp_path / "before the scrub.db") & (theirs | others) == others
    assert statuses == [200] * line.value("SELECT count(*) FROM messages WHERE text LIKE 'still here%'")
    assert line.value("SELECT count(*) FROM search_index('still')") == len(statuses)
    with closing(sqlite3.connect(line.database.file)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        database.execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')")


def index(database, words):
    with database.writing() as session:
        for word in words:
            session.connection().exec_driver_sql("INSERT INTO search_index (words) VALUES (?)", (word,))


def unindex(database, word):
    with database.writing() as session:
        session.connection().exec_driver_sql("DELETE FROM search_index WHERE search_index MATCH ?", (word,))


def indexed_bytes(database):
    with database.reading() as session:
        return b"".join(session.connection().exec_driver_sql("SELECT block FROM search_index_data").scalars())


def test_the_merge_reaches_its_end_while_new_messages_are_indexed(database, monkeypatch):
    monkeypatch.setattr(index_merge, "_PAGES_AT_ONCE", 1)
    chance = random.Random(0)
    index(database, [*(unique_word(chance) for _ in range(5000)), "zanzibarite"])
    unindex(database, "zanzibarite")
    for _ in index_merge.steps(database):
        for _ in range(3):
            index(database, ["hello"])
    assert b"anzibarite" not in indexed_bytes(database)


def test_the_index_outlives_years_of_hourly_merges(database):
    """Before SQLite 3.41, it read as corrupt after 2,000 at most."""
    with closing(sqlite3.connect(database.file, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        for _ in range(4):
            for _ in range(600):
                for _ in range(2):
                    connection.execute("INSERT INTO search_index (words) VALUES ('hello')")
                connection.execute("INSERT INTO search_index (search_index, rank) VALUES ('merge', -100)")
            list(index_merge.steps(database))
        assert connection.execute("SELECT count(*) FROM search_index('hello')").fetchall() == [(4800,)]
        connection.execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')")


def test_every_checkpoint_of_a_scrub_is_made_in_the_writers_turn(database, monkeypatch):
    turns, connect = [], sqlite3.connect

    def note(statement):
        if "wal_checkpoint" in statement:
            with open(f"{database.file}-writer", "wb") as lock:  # noqa: PTH123
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    turns.append("free")
                except BlockingIOError:
                    turns.append("taken")

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    database.transact(note_traces)
    scrubber.scrub_files(database)
    assert set(turns) == {"taken"}


async def test_what_the_first_release_left_behind_is_scrubbed_after_an_upgrade(line):
    assert not (await line.database.read(Traces.load)).remain
    await line.database.write(lambda session: session.add(Preference(name="traces", value='{"left_by": ""}')))
    assert (await line.database.read(Traces.load)).remain


def test_a_file_whose_pages_cannot_be_told_apart_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.executescript("PRAGMA auto_vacuum = FULL; CREATE TABLE notes (text)")
    with closing(DatabaseFile(tmp_path / "other.db")) as file, pytest.raises(Refusal, match="auto_vacuum"):
        file.pages_to_wipe()
