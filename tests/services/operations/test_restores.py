"""A restored line pauses by itself, and honours what people asked after the backup was made."""

import asyncio
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import delete

from models.log import Message
from services.operations import backups
from services.operations.startup import open_database
from services.outbox import pauses
from tests.commands import printed, shown
from tests.files import spoil
from tests.harness import twilio_form

ERASED, STOPPED, STARTED, WITHDRAWN, RETURNED, NEW, OTHER = (f"+25470000000{n}" for n in range(1, 8))
SECRET = twilio_form("my quokkafruit test came back", ERASED)


async def before_the_backup(line):
    await line.twilio(SECRET)
    for sender in (STOPPED, STARTED, WITHDRAWN, RETURNED, OTHER):
        await line.sms("hello", sender)
    await line.sms("STOP", STARTED)
    await line.analyse()


async def after_the_backup(line):
    for sender in (ERASED, STOPPED, NEW):
        await line.sms("STOP", sender)
    await line.sms("START", STARTED)
    await shown("contact", "withdraw", WITHDRAWN)
    for sender in (ERASED, RETURNED):
        await shown("contact", "erase", sender, "--yes")
    await line.sms("STOP", RETURNED)


async def check_that_their_requests_hold(line):
    consent = """SELECT address, opted_out_at IS NOT NULL, withdrawn FROM contacts
                 JOIN addresses ON contact_id = contacts.id ORDER BY address"""
    assert line.rows(consent) == [
        (STOPPED, True, False),
        (STARTED, False, False),
        (WITHDRAWN, False, True),
        (RETURNED, True, False),
        (NEW, True, False),
        (OTHER, False, False),
    ]
    await line.twilio(SECRET)
    assert sorted(line.column("SELECT text FROM originals")) == ["STOP", *["hello"] * 4]
    await line.sms("hello again", ERASED)
    assert (ERASED, True, False) in line.rows(consent)


def run(*command, **options):
    return asyncio.to_thread(subprocess.run, command, check=True, capture_output=True, **options)


async def dump_and_restore(postgres, url):
    copy = postgres.new_database()
    await run("psql", "--set=ON_ERROR_STOP=1", copy, input=(await run("pg_dump", url)).stdout)
    return copy


def pauses_at(url):
    with closing(open_database(url)) as database:
        return [pause.reason for pause in database.transact(pauses.current)]


@pytest.mark.sqlite_only
async def test_a_restore_applies_later_erasures_and_opt_outs_again(start_line, tmp_path):
    line = await start_line()
    await before_the_backup(line)
    await shown("backup", "create", tmp_path / "yesterday.db")
    await after_the_backup(line)
    await line.stop()

    said = await shown("backup", "restore", tmp_path / "yesterday.db")

    assert "Later opt-outs and erasures were applied again" in said
    assert "Contacts erased again: 2." in said
    assert b"okkafruit" not in (await run("cat", line.database.file)).stdout
    line = await start_line()
    await check_that_their_requests_hold(line)
    assert line.value("SELECT count(*) FROM audit_log WHERE action = 'restored a backup'") == 1


async def test_a_copy_put_in_place_by_other_means_pauses_and_can_catch_up(
    start_line, database_url, backend, request, monkeypatch, tmp_path
):
    line = await start_line()
    await before_the_backup(line)
    await shown("sending", "pause")
    await line.reply(line.value("SELECT max(id) FROM conversations"), "hello")
    if backend == "sqlite":
        await shown("backup", "create", tmp_path / "copy.db")
        copy, later = f"sqlite:///{tmp_path}/copy.db", line.database.file
    else:
        copy, later = await dump_and_restore(request.getfixturevalue("postgres"), database_url), database_url
    await after_the_backup(line)
    await line.stop()
    assert pauses_at(database_url) == ["An operator paused sending."]
    monkeypatch.setenv("OLETALK_DATABASE_URL", copy)

    line = await start_line()

    assert line.outgoing() == ["unknown"]
    assert "oletalk backup reapply" in await shown("sending", "resume")
    assert pauses_at(copy) == []
    assert "Contacts erased again: 2." in await shown("backup", "reapply", later)
    assert "again: 0. Changes of consent applied again: 0." in await shown("backup", "reapply", later)
    line.database.transact(lambda session: session.execute(delete(Message).filter_by(direction="out")))
    await check_that_their_requests_hold(line)


@pytest.mark.sqlite_only
async def test_what_a_damaged_database_still_holds_is_applied(start_line, tmp_path):
    line = await start_line()
    await before_the_backup(line)
    await shown("backup", "create", tmp_path / "yesterday.db")
    await after_the_backup(line)
    await line.stop()
    spoil(line.database.file, "consent_changes")

    said = await shown("backup", "restore", tmp_path / "yesterday.db")

    assert "Contacts erased again: 2." in said
    assert "some may be missing" in said


@pytest.mark.sqlite_only
def test_another_line_is_not_taken_for_a_later_copy(database, tmp_path):
    open_database(f"sqlite:///{tmp_path}/other.db").close()
    for source in ("other.db", "missing.db"):
        assert "not a copy of this line" in printed("backup", "reapply", tmp_path / source)


@pytest.mark.sqlite_only
def test_a_full_disk_is_named_and_leaves_no_file_behind(database, tmp_path, monkeypatch):
    printed("backup", "create", tmp_path / "good.db")
    database.close()
    good, home, connect = (tmp_path / "good.db").read_bytes(), set(Path.cwd().glob("*.db")), sqlite3.connect

    def on_a_full_disk(file, *arguments, **options):
        connection = connect(file, *arguments, **options)
        if isinstance(file, Path) and not file.stat().st_size:
            connection.execute("PRAGMA max_page_count = 10")
            Path(f"{file}-journal").touch()
        return connection

    monkeypatch.setattr(backups.sqlite3, "connect", on_a_full_disk)

    assert f"{tmp_path} is full" in printed("backup", "create", tmp_path / "good.db")
    assert f"{Path.cwd()} is full" in printed("backup", "restore", tmp_path / "good.db")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]
    assert {*Path.cwd().glob("*.db"), *Path.cwd().glob("restoring-*")} == home
