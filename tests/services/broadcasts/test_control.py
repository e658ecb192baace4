"""Approving, changing, starting and stopping, twice or beside a colleague."""

import asyncio
from datetime import timedelta

from models.base import now
from models.broadcasts import Broadcast
from services.operations.restores import hold_after_restore
from services.outbox import sender
from tests.automatic import change
from tests.broadcasts import (
    INVITATION,
    add_people,
    number,
    press,
    set_rules,
    shown,
    state,
    until,
    words_on,
    write,
)
from tests.bulk import given
from tests.fakes.providers import HANG
from tests.harness import eventually

LATER = {"starts_at": "2090-01-01T10:00"}


async def test_a_large_broadcast_needs_someone_else_and_again_after_an_edit(line, moderator):
    add_people(line.database, range(3))
    admin, colleague = await line.console(), await line.console("moderator", "Otieno")
    await admin.post("/broadcasts/rules", data={"approval_over": 2, "currency": "KES", "sms_price": "0.8"})
    path = await write(moderator, **LATER, **{"wording.eng": "x" * 161})
    assert "3 People 6 SMS parts KES 4.80 Cost" in await words_on(moderator, path)

    seen = await shown(colleague, path)
    for http, verb in ((colleague, "resume"), (moderator, "approve"), (moderator, "start"), (admin, "start")):
        assert (await press(http, path, verb, seen)).status == 303
    assert (await press(moderator, path, "approve", seen)).status == 409
    assert state(line, path) == "proposed"
    await press(colleague, path, "approve")
    await eventually(lambda: line.value("SELECT queued_at FROM broadcasts"))
    await write(moderator, f"{path}/edit", **LATER, **{"wording.eng": "x" * 161})
    assert state(line, path) == "started"

    await write(admin, f"{path}/edit")
    await press(moderator, path, "start")
    assert (await press(colleague, path, "approve", seen)).status == 409
    seen = await shown(colleague, path)
    assert (await press(admin, path, "approve", seen)).status == 409
    assert not line.providers.requests

    await asyncio.gather(*(press(colleague, path, "approve", seen) for _ in range(3)))
    await until(line, path, "finished")
    assert sorted((sent.to, sent.text) for sent in line.providers.sent) == [
        (number(n), INVITATION) for n in range(3)
    ]
    assert line.value("SELECT count(*) FROM recipients") == 3
    assert "Approved by Otieno" in await words_on(moderator, path)


async def test_a_count_that_has_grown_is_shown_before_anything_starts(line, moderator):
    add_people(line.database, [0])
    path = await write(moderator)
    add_people(line.database, [1, 2])

    await press(moderator, path, "start")

    assert state(line, path) == "draft"
    assert "Send to 3" in await words_on(moderator, path)


async def test_a_mistake_is_mended_halfway_and_nobody_gets_both(line, moderator, monkeypatch):
    monkeypatch.setattr(sender, "MAX_IN_FLIGHT", sender.KEPT_FOR_PRESSING + 2)
    add_people(line.database, range(4))
    line.providers.answers["africastalking"].extend([HANG, HANG])
    path = await write(moderator, **{"wording.eng": "At 8."})
    seen = await shown(moderator, path)
    await press(moderator, path, "start")
    await eventually(lambda: len(line.providers.sent) == 2)
    assert (await moderator.post(f"{path}/edit", data={"name": "A", "wording.eng": "At 7."})).status == 409

    await asyncio.gather(press(moderator, path, "pause"), press(moderator, path, "pause"))
    await press(moderator, path, "start", seen)
    assert state(line, path) == "paused"
    line.providers.answer_at_last()
    set_rules(line.database, approval_over=3)
    await write(moderator, f"{path}/edit", tags="ignored", **{"wording.eng": "At 7."})
    assert (await press(moderator, path, "resume", seen)).status == 409
    await press(moderator, path, "start")
    assert state(line, path) == "proposed"
    await press(await line.console(), path, "approve")
    await until(line, path, "finished")

    assert len(given(line, "At 8.")) == 2
    assert sorted(given(line, "At 8.") + given(line, "At 7.")) == [number(n) for n in range(4)]


async def test_cancelling_the_time_to_stop_and_a_restore_each_end_it_for_good(line, moderator):
    add_people(line.database, range(2))
    cancelled, late, restored = paths = [await write(moderator, **LATER) for _ in range(3)]
    seen = await shown(moderator, cancelled)
    for path in paths:
        await press(moderator, path, "start")

    assert [(await press(moderator, cancelled, "cancel", seen)).status for _ in range(2)] == [303, 303]
    await eventually(lambda: line.value("SELECT queued_at FROM broadcasts WHERE id = 2"))
    change(line, Broadcast, Broadcast.id == 2, starts_at=now() - timedelta(hours=1), stops_at=now())
    await until(line, late, "finished")
    await line.database.write(hold_after_restore)

    assert [(await press(moderator, path, "resume", seen)).status for path in paths] == [409] * 3
    assert "2 Not sent" in await words_on(moderator, late)
    assert "restored from a backup" in await words_on(moderator, restored)
    assert not line.providers.requests


async def test_a_draft_that_could_not_be_sent_is_refused_with_the_reason(line, moderator):
    for fields, reason in (
        ({"wording.eng": " "}, "at least one variety"),
        ({"wording.eng": "x" * 901}, "at most 900"),
        ({"starts_at": "2030-01-02T10:00", "stops_at": "2030-01-01T10:00"}, "stop after it starts"),
        ({"starts_at": "0001-01-01T00:00"}, "year"),
        ({"template_name": "HX1"}, "both its name"),
        (
            {"template_name": "HX1", "template_text": "{{1}} {{2}}", "template_values": "a"},
            "one value for each",
        ),
        ({"episodes": "9" * 30}, "or less"),
    ):
        response = await moderator.post(
            "/broadcasts/new", data={"name": "A", "wording.eng": "Hello", **fields}
        )
        assert response.status == 400
        assert reason in await response.text()
