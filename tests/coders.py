"""An episode's messages, and people who code them through the page's own requests."""

import json
import secrets
from datetime import UTC, datetime, timedelta
from itertools import product

from sqlalchemy import insert, null

from models.log import Contact, Conversation, Message
from services.insights.episodes import add_episode
from services.questions.editing import add_question
from tests.harness import eventually

EPISODE = "First show"
AIRED = datetime(2024, 3, 1, tzinfo=UTC)
TOPICS = {"water": "clean water", "fees": "school fees", "clinic": "a clinic"}
_PLACES = "market school library station office farm shop church stadium bank"
_DAYS = "monday tuesday wednesday thursday friday"


def requests():
    """150 texts, each with its codes."""
    every = product(_DAYS.split(), _PLACES.split(), TOPICS.items())
    return {f"we asked for {words} at the {place} on {day}": [code] for day, place, (code, words) in every}


def store(session, texts, at=AIRED, **columns):
    """As analysed and masked messages, each from a contact of its own. Returns their ids."""

    def add(table, rows):
        return list(session.scalars(insert(table).returning(table.id, sort_by_parameter_order=True), rows))

    contacts = add(Contact, [{"pseudonym": secrets.token_hex(8)} for _ in texts])
    thread = {"channel": "import", "line": "", "state": "closed", "since": at}
    threads = add(Conversation, [{"contact_id": contact, **thread} for contact in contacts])
    message = {
        "direction": "in",
        "kind": "text",
        "origin": "imported",
        "status": "received",
        "variety": "eng",
    }
    message |= {"created_at": at, **columns}
    masked = insert(Message).values(masking=message.pop("masking", null()))
    rows = [{"conversation_id": n, "text": text, **message} for n, text in zip(threads, texts, strict=True)]
    return list(session.scalars(masked.returning(Message.id, sort_by_parameter_order=True), rows))


def air(database, texts, codes=tuple(TOPICS), several=True, **columns):
    """An episode with these messages, and the question `needs`. Returns the messages' ids."""
    with database.writing() as session:
        add_episode(session, EPISODE, AIRED, AIRED + timedelta(days=1))
        add_question(
            session, "needs", "What do people need?", codes, None, several=several, episodes=[EPISODE]
        )
        return store(session, texts, **columns)


class Coder:
    def __init__(self, http):
        self.http = http

    async def post(self, path, **fields):
        return await self.http.post(f"/coding/needs/{path}", data={"episode": EPISODE, **fields})

    async def screen(self, **fields):
        async def ready():
            response = await self.post("screen", **fields)
            assert response.status == 200, await response.text()
            return (answer := await response.json())["cards"] is not None and answer

        return await eventually(ready)

    async def cards(self, **fields):
        return (await self.screen(**fields))["cards"]

    async def decide(self, codes, seen=None, blind=False):
        """`codes` goes by message. Returns the clashes."""
        decisions = [{"id": number, "codes": given, "seen": seen} for number, given in codes.items()]
        response = await self.post("decisions", decisions=json.dumps(decisions), blind=str(blind))
        assert response.status == 200, await response.text()
        return (await response.json())["clashes"]
