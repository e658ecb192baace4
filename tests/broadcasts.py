"""Broadcasts, made and started as a moderator does it."""

import re

from sqlalchemy import insert, select

from models.base import now
from models.log import Contact, Conversation, State
from models.private import Address
from services.outbox.broadcasting.settings import BroadcastSettings
from tests.harness import eventually

INVITATION = "Join us at 7 tonight."
ALL_DAY = {"quiet_from": "00:00", "quiet_until": "00:00"}


def set_rules(database, **rules):
    database.transact(BroadcastSettings(**ALL_DAY | rules).save)


def number(position):
    return f"+2547{position:08d}"


def add_people(database, positions, channel="africastalking", line="20880"):
    """People who wrote a while ago, without their messages."""
    moment = now()
    with database.writing() as session:
        session.execute(insert(Contact), [{"pseudonym": f"person-{n}"} for n in positions])
        ids = session.scalars(select(Contact.id).order_by(Contact.id.desc()).limit(len(positions))).all()[
            ::-1
        ]
        owned = [{"contact_id": each, "address": number(n)} for each, n in zip(ids, positions, strict=True)]
        addresses = session.execute(insert(Address).returning(Address.contact_id, Address.id), owned)
        alike = {
            "channel": channel,
            "line": line,
            "state": State.ANSWERED,
            "since": moment,
            "last_heard_at": moment,
        }
        session.execute(
            insert(Conversation), [alike | {"contact_id": c, "address_id": a} for c, a in addresses]
        )


async def write(http, path="/broadcasts/new", **fields):
    """Return the address of its page."""
    given = {"name": "Invitation", "wording.eng": INVITATION, **fields}
    pairs = [
        (name, each)
        for name, value in given.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    response = await http.post(path, data=pairs, allow_redirects=False)
    assert response.status == 303, await response.text()
    return response.headers["Location"]


async def shown(http, path):
    """What the page's buttons would post."""
    return dict(re.findall(r'name="(revision|people)" value="(\d+)"', await (await http.get(path)).text()))


async def press(http, path, verb, seen=None):
    return await http.post(f"{path}/{verb}", data=seen or await shown(http, path), allow_redirects=False)


async def words_on(http, path):
    return " ".join(
        re.sub(r"<[^>]+>", " ", await (await http.get(path)).text()).replace("&#39;", "'").split()
    )


def state(line, path):
    return line.value("SELECT state FROM broadcasts WHERE id = :id", id=int(path.rpartition("/")[2]))


async def until(line, path, wanted):
    await eventually(lambda: state(line, path) == wanted)


async def send(line, http, **fields):
    path = await write(http, **fields)
    assert (await press(http, path, "start")).status == 303
    await until(line, path, "finished")
    return path
