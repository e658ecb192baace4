"""The period that a line starts with, and deletions that wait for an admin."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from models.base import now
from models.log import Message
from services.core.preferences import Profile
from services.privacy import large_deletions, retention
from tests.commands import oletalk, shown

SET_UP = "init", "--country", "KE", "--time-zone", "UTC", "--varieties", "all"
RETENTION = "/admin/privacy/retention"


@pytest.fixture
async def line(start_line, monkeypatch):
    """A line that sweeps only when the test says."""
    monkeypatch.setattr("bot.jobs.privacy.jobs", lambda line: [])
    return await start_line()


async def heard(line, *ages):
    """A message for each age, in days."""
    for days in ages:
        await line.sms("hello")
        with line.database.writing() as session:
            latest = Message.id == line.value("SELECT max(id) FROM messages")
            session.execute(update(Message).where(latest).values(created_at=now() - timedelta(days)))


def move_the_clock(monkeypatch, **ahead):
    for module in (large_deletions, retention):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(**ahead))


async def is_held(admin):
    return "waiting to be deleted" in await (await admin.get("/banners")).text()


def test_init_proposes_a_period_to_a_new_line(database):
    oletalk(*SET_UP, "--admin", "Ama", typed="\na long enough password\n")
    assert database.transact(Profile.load).retention_days == 365


@pytest.mark.parametrize("was_set_up", [True, False])
async def test_init_leaves_an_existing_line_keeping_its_messages(line, was_set_up):
    await line.console()
    await (shown(*SET_UP, "--retention-days", "0") if was_set_up else line.sms("hello"))
    assert "is set up" in await shown(*SET_UP, typed="\na\na long enough password\n")
    assert (await line.database.read(Profile.load)).retention_days is None


async def test_a_fast_clock_deletes_nothing(line, monkeypatch):
    admin = await line.console()
    await heard(line, 0, 10, 200)
    await admin.post(RETENTION, data={"days": 365})

    move_the_clock(monkeypatch, days=730)
    assert [await retention.sweep(line.database) for _ in range(2)] == [0, 0]
    assert await is_held(admin)
    assert line.column("SELECT detail FROM audit_log WHERE action LIKE 'held%'") == ["3 messages"]

    move_the_clock(monkeypatch, days=0)
    assert await retention.sweep(line.database) == 0
    assert not await is_held(admin)


async def test_a_period_cut_on_the_command_line_waits_for_an_admin(line):
    admin = await line.console()
    await heard(line, 0, 1.5, 20)

    said = await shown(*SET_UP, "--retention-days", "1", typed="a\na long enough password\n")

    assert "would delete 2 messages" in said
    assert await retention.sweep(line.database) == 0
    assert await is_held(admin)
    assert "1 days: 2." in await (await admin.get(RETENTION)).text()
    await admin.post(RETENTION, data={"days": 1, "confirmed": "yes"})
    assert not await is_held(admin)
    assert await retention.sweep(line.database) == 2
    logged = line.column("SELECT action FROM audit_log")
    assert {"changed the line", "held a large deletion", "approved a deletion"} <= set(logged)


async def test_old_history_that_comes_in_later_needs_an_approval_of_its_own(line):
    await heard(line, 40)
    await (await line.console()).post(RETENTION, data={"days": 30, "confirmed": "yes"})
    assert await retention.sweep(line.database) == 1
    await heard(line, 400)
    assert await retention.sweep(line.database) == 0


async def test_the_hourly_sweep_never_waits_however_much_comes_of_age(line, monkeypatch):
    await heard(line, 29.99, 29.99, 29.99)
    await (await line.console()).post(RETENTION, data={"days": 30})
    move_the_clock(monkeypatch, hours=1)
    assert await retention.sweep(line.database) == 3
