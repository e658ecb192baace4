import asyncio

from services.core.processes import turn_for_heavy_work
from tests.harness import eventually


async def test_heavy_work_takes_turns_and_a_cancelled_turn_is_passed_on(database):
    first_began, second_waited = asyncio.Event(), asyncio.Event()

    async def first():
        async with turn_for_heavy_work(database):
            first_began.set()
            await asyncio.Future()

    async def note_waiting():
        second_waited.set()

    async def second():
        async with turn_for_heavy_work(database, note_waiting):
            return running.cancelled()

    running = asyncio.create_task(first())
    await first_began.wait()
    waiting = asyncio.create_task(second())
    await second_waited.wait()
    running.cancel()

    assert await waiting


async def test_an_import_waits_for_heavy_work_but_an_export_does_not(line):
    await line.sms("live")
    analyst = await line.console("analyst")

    async with turn_for_heavy_work(line.database):
        await analyst.post("/insights/import?name=old.csv", data=b"text\nzamani\n")
        await eventually(lambda: line.value("SELECT state FROM imports") == "waiting")
        assert "will start by itself" in await (await analyst.get("/insights/import")).text()
        assert "live" in await (await analyst.post("/insights/export", data={"format": "csv"})).text()
        assert line.value("SELECT count(*) FROM message_log") == 1

    await eventually(lambda: line.value("SELECT state FROM imports") == "done")
    assert line.value("SELECT count(*) FROM message_log") == 2
