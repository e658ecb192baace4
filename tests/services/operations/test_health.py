"""A line that cannot store messages says so, and says why."""

import errno
import fcntl
import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import text

from models import database as databases
from services.core import disk
from services.operations import health
from services.transfer import importer
from tests.commands import printed, shown
from tests.harness import twilio_form

FULL = "is full. Free some space"


@pytest.fixture
def full_disk(database, monkeypatch):
    """SQLite may not grow its file. PostgreSQL gives its full disk's error for a new message or table."""
    if database.file:
        monkeypatch.setattr(
            databases, "_SQLITE_SETUP", (*databases._SQLITE_SETUP, "PRAGMA max_page_count = 1")
        )
        return
    fail = "LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
    with database.writing() as session:
        session.execute(
            text(f"""CREATE FUNCTION no_row() RETURNS trigger {fail};
                     CREATE FUNCTION no_table() RETURNS event_trigger {fail};
                     CREATE TRIGGER no_row BEFORE INSERT ON messages EXECUTE FUNCTION no_row();
                     CREATE EVENT TRIGGER no_table ON ddl_command_start EXECUTE FUNCTION no_table()""")
        )


async def readyz(line):
    response = await line.http.get("/readyz")
    return response.status, (await response.json()).get("error", "")


async def test_a_write_that_met_a_full_disk_is_named_for_a_while(full_disk, line, monkeypatch):
    assert (await line.twilio(twilio_form("long " * 20_000))).status == 503

    status, reason = await readyz(line)
    assert status == 503
    assert FULL in reason
    monkeypatch.setattr(health, "FULL_DISK_SECONDS", 0)
    assert await readyz(line) == (200, "")


@pytest.mark.sqlite_only
async def test_a_disk_that_is_all_but_full_is_named_before_any_write_fails(line, monkeypatch):
    monkeypatch.setattr(disk, "LEAST_FREE_BYTES", 2**70)
    status, reason = await readyz(line)
    assert status == 503
    assert f"{line.database.file.parent} {FULL}" in reason


def test_doctor_and_import_name_a_full_disk(full_disk, monkeypatch):
    Path("history.txt").write_text("".join(f"{'habari yako ' * 100}{n}\n" for n in range(200)))
    assert FULL in printed("import history.txt")
    monkeypatch.setattr(disk, "LEAST_FREE_BYTES", 2**70)
    assert FULL in printed("doctor")


def test_any_command_names_a_full_disk_that_is_not_the_databases(monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(importer.tempfile, "TemporaryFile", no_space)
    assert FULL in printed("import -", typed="habari\n")


@pytest.mark.sqlite_only
async def test_a_frozen_holder_of_the_writers_lock_is_named(line, monkeypatch):
    with Path(f"{line.database.file}-writer").open("wb") as lock, monkeypatch.context() as impatient:  # noqa: ASYNC230
        impatient.setattr(health, "WRITER_SECONDS", 0.1)
        fcntl.flock(lock, fcntl.LOCK_EX)
        status, reason = await readyz(line)
        assert status == 503
        assert "frozen" in reason
        assert "frozen" in await shown("doctor")
    assert await readyz(line) == (200, "")


@pytest.mark.parametrize("command", ["serve --port 0", "demo --port 0", "doctor"])
def test_an_old_sqlite_is_refused_with_the_version_needed(command, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "needs SQLite 3.35 or newer" in printed(command)
