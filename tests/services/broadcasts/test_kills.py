"""The long form: python -m benchmarks broadcast"""

from aiohttp import ClientSession

from benchmarks.speed.broadcast import RATES, Trial, prepare
from services.outbox.sender import MAX_IN_FLIGHT
from tests.processes import Server

PEOPLE = 200


async def test_a_broadcast_goes_on_after_a_kill_and_texts_nobody_twice(database, providers):
    headers = prepare(database, PEOPLE)
    server = await Server(providers.settings() | RATES).start()
    try:
        async with ClientSession(server.url, headers=headers) as http:
            trial = Trial(database, server, providers, http)
            await trial.start()
            await trial.send_through(1, PEOPLE)
    finally:
        await server.kill()

    statuses = trial.statuses()
    assert set(trial.texts().values()) == {1}
    assert statuses["sent"] + statuses.get("unknown", 0) == PEOPLE
    assert PEOPLE - 2 * MAX_IN_FLIGHT <= statuses["sent"] <= len(trial.texts())
