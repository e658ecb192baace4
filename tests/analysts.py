"""Running the analysts' commands, and filling a log with messages whose analysis is known."""

import uuid
from datetime import UTC, datetime
from itertools import islice

from sqlalchemy import insert, select, update

from models.batch import batch_of, run_batch
from models.log import Message, Origin
from models.search import search_index
from services.channels import Inbound
from services.intake.storage import BATCH_SIZE, store
from services.language.text.characters import folded
from tests.commands import answers, oletalk

NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)

_known = batch_of(Message.id, Message.variety, Message.sentiment)
_ANALYSE = (
    update(Message)
    .where(Message.id == _known.c.id)
    .values(variety=_known.c.variety, sentiment=_known.c.sentiment, normalised=Message.text)
    .values(pending=None, masking=None)
)
_INDEX = insert(search_index).from_select(["rowid", "words"], select(batch_of(Message.id, Message.text)))


def sql(query, *options):
    return answers("sql", query, *options)


def said(person, sentiment="neutral", *, text="sawa", at=NOON, variety="sheng", channel="twilio"):
    message = Inbound(channel, uuid.uuid4().hex, f"+2547{person:08}", "22384", text, sent_at=at)
    message.origin = Origin.LIVE if at else Origin.IMPORTED
    return message, variety, sentiment


def fill(database, messages):
    """Store what `said` gives, and return the ids."""
    ids, remaining = [], iter(messages)
    while batch := list(islice(remaining, BATCH_SIZE)):
        with database.writing() as session:
            stored = store(session, [message for message, *_ in batch])
            rows = [(stored[message.provider_id], *analysis) for message, *analysis in batch]
            run_batch(session, _ANALYSE, rows)
            texts = select(Message.id, Message.text).where(Message.id.in_(stored.values()))
            run_batch(session, _INDEX, [(number, folded(text)) for number, text in session.execute(texts)])
        ids += [row[0] for row in rows]
    return ids


def conversation_of(session, message_id):
    return session.scalar(select(Message.conversation_id).where(Message.id == message_id))


def rows(database, query):
    with database.reading() as session:
        return [tuple(row) for row in session.connection().exec_driver_sql(query)]


def allow_sql(database, monkeypatch):
    """As an operator would. Return the restricted login's URL, or None on SQLite."""
    if database.file:
        return None
    name, url = oletalk("analyst-login", "--name", f"analyst_{uuid.uuid4().hex}").stdout.strip().split("=", 1)
    monkeypatch.setenv(name, url)
    return url
