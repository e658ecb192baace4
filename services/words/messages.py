"""The messages that words may be learned from: masked, written by the audience, and not withdrawn."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import func, select

from models.database import Database
from models.log import IS_MASKED, WRITTEN_KINDS, Contact, Conversation, Direction, Message
from services.language.embeddings.corpus import Corpus, words_of
from services.language.text.anonymity import FEWEST_PEOPLE

_CONTACTS_AT_ONCE = 500
_ROWS_AT_ONCE = 2000


class AudienceMessage(NamedTuple):
    id: int
    contact: int
    text: str
    at: datetime
    dated: bool
    variety: str | None
    sentiment: str | None


AUDIENCE_MESSAGES = (
    select(
        Message.id,
        Conversation.contact_id,
        Message.text,
        Message.created_at,
        Message.dated,
        func.coalesce(Message.corrected_variety, Message.variety),
        func.coalesce(Message.corrected_sentiment, Message.sentiment),
    )
    .join_from(Message, Conversation)
    .join(Contact)
    .where(Message.direction == Direction.IN, Message.kind.in_(WRITTEN_KINDS), ~Contact.withdrawn)
    .where(IS_MASKED)
)


def audience_messages(
    database: Database, after_id: int = 0, last_id: int | None = None
) -> Iterator[AudienceMessage]:
    """One contact after another, so that people can be counted without remembering who said what."""
    with database.reading() as session:
        last_contact = session.scalar(select(func.max(Contact.id))) or 0
    for first in range(1, last_contact + 1, _CONTACTS_AT_ONCE):
        theirs = AUDIENCE_MESSAGES.where(
            Conversation.contact_id.between(first, first + _CONTACTS_AT_ONCE - 1), Message.id > after_id
        )
        if last_id is not None:
            theirs = theirs.where(Message.id <= last_id)
        with database.reading() as session:
            rows = session.connection().execute(
                theirs.order_by(Conversation.contact_id).execution_options(yield_per=_ROWS_AT_ONCE)
            )
            yield from map(AudienceMessage._make, rows)


def by_contact(messages: Iterable[AudienceMessage]) -> Iterator[Iterator[AudienceMessage]]:
    return (theirs for _, theirs in groupby(messages, attrgetter("contact")))


def shared_words(messages: Iterable[AudienceMessage], marks: bool) -> dict[str, int]:
    """The words that may be listed, with how many contacts have used each, commonest first."""
    people: Counter[str] = Counter()
    for theirs in by_contact(messages):
        people.update({word for message in theirs for word in words_of(message.text, marks)})
    shared = [(word, count) for word, count in people.items() if count >= FEWEST_PEOPLE]
    return dict(sorted(shared, key=lambda pair: (-pair[1], pair[0])))


def line_corpus(messages: Iterable[AudienceMessage], listed: Container[str], marks: bool) -> Corpus:
    return Corpus([word for word in words_of(message.text, marks) if word in listed] for message in messages)
