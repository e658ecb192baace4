"""Who is in a segment, and what lets an imported person in."""

from datetime import timedelta

from models.base import now
from models.broadcasts import Broadcast, ConsentRecord
from models.insights import Import, ImportedContact, ImportState
from models.log import Conversation, Message, Origin
from services.channels import IMPORTED_LINE, Inbound
from services.contacts.directory import contact_at
from services.contacts.field_values import set_value
from services.inbox.tags import add_tag
from services.insights.episodes import add_episode, remove_episode
from services.intake.storage import store
from services.privacy import large_deletions, retention
from tests.automatic import change
from tests.broadcasts import INVITATION, number, send, words_on, write
from tests.bulk import given
from tests.harness import LINE_NUMBER

CONSENT = {"how": "They joined our RapidPro list.", "sender": f"twilio {LINE_NUMBER}"}
HOUR = timedelta(hours=1)


async def import_people(line):
    """One with history, and two with only a number."""
    old = Inbound(
        "import", "1", number(1), IMPORTED_LINE, "niaje", origin=Origin.IMPORTED, sent_at=now() - HOUR
    )
    await line.database.write(store, [old])
    for position in (2, 3):
        await line.database.write(contact_at, number(position))


async def test_conditions_of_different_kinds_must_all_hold(line, moderator):
    for position, text in enumerate(("about maji", "MAJI please", "hello", "hi")):
        await line.sms(text, number(position))
    change(line, Message, masking=None)
    change(line, Conversation, Conversation.id > 2, variety="sheng", last_heard_at=now() - timedelta(40))
    with line.database.writing() as session:
        add_episode(session, "Water", now() - HOUR, now() + HOUR, "maji")
        add_episode(session, "Gone", now() - 3 * HOUR, now() - 2 * HOUR)
        remove_episode(session, 2, None)
        add_tag(session, 1, "Farmer")
        session.add(Import(id=1, name="list.csv", state=ImportState.DONE))
        session.flush()
        session.add(ImportedContact(import_id=1, contact_id=2))
        for contact, age in enumerate(("19", "40", "22"), start=1):
            set_value(session, contact, "age", age, "moderator")

    for segment, people in (
        ({}, 4),
        ({"episodes": "1"}, 2),
        ({"episodes": "2"}, 0),
        ({"tags": ["farmer", "absent"]}, 1),
        ({"fields": "age:18-24"}, 2),
        ({"fields": ["age:18-24", "gender:female"]}, 0),
        ({"fields": "age:no such band"}, 0),
        ({"fields": "age:18-24", "varieties": "sheng"}, 1),
        ({"imports": ["1", "7"]}, 1),
        ({"wrote_within_days": "30"}, 2),
        ({"silent_for_days": "30", "wrote_within_days": "60"}, 2),
    ):
        assert f"Preview {people} Pe" in await words_on(moderator, await write(moderator, **segment)), segment
    assert 'value="absent" checked' in await (await moderator.get("/broadcasts/4/edit")).text()


async def test_imported_people_are_texted_only_on_record_and_from_the_number_that_it_names(line, moderator):
    await line.sms("STOP", number(0))
    await import_people(line)
    admin = await line.console("admin", "Wanjiru")
    assert "3 imported, with no consent recorded" in await words_on(moderator, await write(moderator))
    assert (await admin.post("/broadcasts/consent", data=CONSENT | {"sender": "twilio +1555"})).status == 400

    await admin.post("/broadcasts/consent", data=CONSENT | {"numbers": "+254 700 000 003"})
    await admin.post("/broadcasts/consent", data=CONSENT)
    assert (await admin.post("/broadcasts/consent", data=CONSENT)).status == 409
    await admin.post("/broadcasts/consent/1/revoke")
    path = await send(line, moderator)

    assert given(line, INVITATION) == [number(1), number(2)]
    assert {sent.form["From"] for sent in line.providers.sent} == {LINE_NUMBER}
    assert f"2 people · from SMS, {LINE_NUMBER} · by Wanjiru" in await words_on(admin, "/broadcasts/consent")
    assert line.rows("SELECT 1 FROM conversations WHERE state = 'waiting'") == []
    thread = line.value("SELECT id FROM conversations WHERE contact_id = 3")
    for page in (f"/inbox/{thread}", "/inbox?state=closed"):
        assert INVITATION in await words_on(moderator, page)
    assert await line.sms("count me in", number(2)) == thread
    assert "1 Wrote back" in await words_on(moderator, path)
    pseudonym = line.value("SELECT contact FROM message_log WHERE conversation = :id", id=thread)
    data = await admin.post(f"/admin/contacts/{pseudonym}/export", data={"reason": "They asked."})
    held = await data.json(content_type=None)
    assert [each["how"] for each in held["consent_to_broadcasts"]] == [CONSENT["how"]]
    assert [each["status"] for each in held["broadcasts"]] == ["sent"]


async def test_broadcasts_keep_nobody_past_the_retention_period(line, moderator):
    async def sweep():
        await line.database.write(large_deletions.set_period, None, 30)
        await retention.sweep(line.database)
        return line.column("SELECT address FROM addresses ORDER BY address")

    await line.sms("hello", number(0))
    await import_people(line)
    change(line, Message, pending=None)
    await (await line.console()).post("/broadcasts/consent", data=CONSENT)
    await send(line, moderator)
    long_ago = now() - timedelta(40)

    change(line, Message, Message.direction == "in", created_at=long_ago)
    assert await sweep() == [number(1), number(2), number(3)]
    change(line, Message, created_at=long_ago)
    change(line, Broadcast, ended_at=long_ago)
    assert await sweep() == [number(1), number(2), number(3)]
    assert line.rows("SELECT * FROM recipients") == []
    change(line, ConsentRecord, created_at=long_ago)
    assert await sweep() == []
