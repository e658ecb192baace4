"""Erasure, retention and analysis meet on the same rows, and none fails for it."""

import asyncio
import threading

from sqlalchemy import text

from services.analysis import batches
from services.privacy import erasure
from tests.harness import eventually

WAITING_FOR_A_LOCK = """SELECT count(*) FROM pg_stat_activity
                        WHERE wait_event_type = 'Lock' AND datname = current_database()"""


async def test_of_two_erasures_at_once_the_second_is_told_that_they_are_gone(line, backend):
    await line.sms("hello")
    admin, path = (
        await line.console(),
        f"/admin/contacts/{line.value('SELECT pseudonym FROM contacts')}/erase",
    )

    with line.database.reading() as session:
        if backend == "postgresql":  # so that both have found the contact before either goes on
            session.execute(text("SELECT id FROM conversations FOR UPDATE"))
        both = asyncio.gather(*(admin.post(path) for _ in range(2)))
        await eventually(lambda: backend == "sqlite" or line.value(WAITING_FOR_A_LOCK) == 2)

    assert sorted(answer.status for answer in await both) == [200, 404]
    assert line.value("SELECT count(*) FROM audit_log WHERE action = 'erased a contact'") == 1


async def test_an_erasure_during_analysis_does_not_deadlock(line, backend, monkeypatch):
    monkeypatch.setattr("models.database._ATTEMPTS", 1)
    await line.sms("the clinic was closed")
    pseudonym = line.value("SELECT pseudonym FROM contacts")
    await line.sms("the clinic was open", "+254700000002")
    thinking, go_on, analysed = threading.Event(), threading.Event(), batches._analysed

    def slowly(*arguments):
        thinking.set()
        go_on.wait()
        return analysed(*arguments)

    monkeypatch.setattr(batches, "_analysed", slowly)
    analysis = asyncio.create_task(line.analyse())
    await eventually(thinking.is_set)
    erased = asyncio.create_task(erasure.erase(line.database, pseudonym, None))
    await eventually(lambda: erased.done() if backend == "sqlite" else line.value(WAITING_FOR_A_LOCK))
    go_on.set()

    assert await asyncio.gather(erased, analysis) == [1, None]
    assert line.rows("SELECT text FROM messages WHERE pending IS NULL") == [("the clinic was open",)]
