"""Fills an empty database with a year of a busy line: analysed, indexed, and partly answered.

Each text is analysed once and then reused, so the vocabulary is only as large as the file's.
Conversation 1 is very long. The custom question's answers are drawn at random.
"""

import random
from collections import defaultdict
from datetime import timedelta

from sqlalchemy import func, insert, select, text

from benchmarks.options import parsed
from models.accounts import Role
from models.base import now
from models.batch import batch_of, run_batch
from models.desk import Tag
from models.learning import Answer
from models.log import Contact, Conversation, Message
from models.outbox import Reply
from models.private import Address, Original
from models.search import search_index
from services.accounts.users import add_user
from services.language.analyser import Analyser
from services.language.masking.rules import masked
from services.language.pack import Pack
from services.language.text.characters import folded
from services.operations.startup import open_database
from services.questions.editing import add_question

SPAN = timedelta(days=365)
CHUNK = 20_000
ACTIVE_CONTACTS = 300
CHANNELS = ["twilio"] * 5 + ["africastalking"] * 2 + ["whatsapp"] * 2 + ["telegram"]
TAGS = ["follow up"] * 60 + ["clinic"] * 30 + ["school"] * 9 + ["radio"]
TOPICS = ["health"] * 60 + ["money"] * 30 + ["family"] * 9 + ["law"]
REPLIES = ["Thank you for writing. Tell us more?", "We are listening.", "Pole sana. Tuko hapa kukusaidia."]

MESSAGE = "id conversation_id provider_id created_at direction kind origin status danger pack"
ANALYSIS = "text normalised variety variety_confidence sentiment sentiment_confidence"
CONVERSATION = "id contact_id channel line state since urgent last_message_id last_heard_at variety sentiment"


def add(session, table, names, rows):
    batch = batch_of(*(getattr(table, name) for name in names.split()))
    run_batch(session, insert(table).from_select(names.split(), select(batch)), rows)


def analysed(analyser, texts):
    """Each text, its indexed form, and its columns in `ANALYSIS`."""
    return [
        (raw, folded(a.text), tuple(getattr(a, name) for name in ANALYSIS.split()))
        for raw, a in zip(texts, analyser.analyse([masked(raw) for raw in texts]), strict=True)
    ]


def traffic(count, incoming, replies, chance):
    """Who wrote what, and when: people write in spells, mostly in one variety."""
    by_variety = defaultdict(list)
    for said in incoming:
        by_variety[said[2][2]].append(said)
    voices, start, messages = [], now() - SPAN, []
    for number in range(1, count + 1):
        at, roll = start + SPAN * number / count, chance.random()
        if new := roll < 0.2 or not voices:
            voices.append(by_variety[chance.choice(incoming)[2][2]])
            person = len(voices)
        elif roll < 0.203:
            person = 1
        else:
            person = chance.randint(max(1, len(voices) - ACTIVE_CONTACTS) if roll < 0.9 else 1, len(voices))
        outgoing = not new and chance.random() < 0.3
        said = chance.choice(
            replies if outgoing else voices[person - 1] if chance.random() < 0.8 else incoming
        )
        messages.append((number, person, at, outgoing, said, not outgoing and chance.random() < 0.003))
    return messages


def conversations(messages, moderators, chance):
    latest, heard = {}, {}
    for message in messages:
        latest[message[1]] = message
        if not message[3]:
            heard[message[1]] = message
    for person, (number, _, at, outgoing, _, danger) in latest.items():
        _, _, heard_at, _, (_, _, (_, _, variety, _, sentiment, _)), _ = heard[person]
        dealt_with = number < 0.9 * len(messages) and chance.random() < 0.8
        state = "closed" if dealt_with else "answered" if outgoing else "waiting"
        urgent = danger and number > 0.99 * len(messages)
        assignee = chance.choice(moderators) if chance.random() < 0.02 else None
        channel = CHANNELS[person % len(CHANNELS)]
        yield (
            person,
            person,
            channel,
            "22384",
            state,
            at,
            urgent,
            number,
            heard_at,
            variety,
            sentiment,
            assignee,
        )


def fill(database, texts, count):
    chance, pack = random.Random(0), Pack.starter()
    analyser = Analyser(pack)
    messages = traffic(count, analysed(analyser, texts), analysed(analyser, REPLIES), chance)
    with database.writing() as session:
        assert not session.scalar(select(func.count(Contact.id))), "The database must be empty."
        moderators = [add_user(session, f"moderator {n}", Role.MODERATOR, None).id for n in range(5)]
        add_question(session, "topic", "What is it about?", TOPICS, None)
        threads = list(conversations(messages, moderators, chance))
        people = range(1, len(threads) + 1)
        add(session, Contact, "id pseudonym", ((n, f"test-{n // 10**4:04}-{n % 10**4:04}") for n in people))
        add(session, Address, "contact_id address", ((n, f"+2541{n:08}") for n in people))
        add(session, Conversation, f"{CONVERSATION} assignee_id", threads)
        session.execute(text("UPDATE conversations SET address_id = contact_id"))
        tags = ((n, chance.choice(TAGS)) for n in people[::10])
        add(session, Tag, "conversation_id name key", ((n, tag, tag.casefold()) for n, tag in tags))
    for start in range(0, count, CHUNK):
        with database.writing() as session:
            add_messages(session, messages[start : start + CHUNK], pack.version, moderators, chance)
    settle(database)


def settle(database):
    """Leave PostgreSQL as a year of its own numbering and vacuuming would have."""
    if not database.file:
        with database.writing() as session:
            for table in ("contacts", "conversations", "messages"):
                session.execute(text(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}"))
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def add_messages(session, messages, pack, moderators, chance):
    rows, replies, answers = [], [], []
    for number, person, at, outgoing, said, danger in messages:
        way = ("out", "text", "person", "delivered") if outgoing else ("in", "text", "live", "received")
        rows.append(
            (number, person, f"SM{number:032x}", at, *way, "a phrase" if danger else None, pack, *said[2])
        )
        if outgoing:
            asked_at = at - timedelta(minutes=chance.expovariate(1 / 20))
            channel = CHANNELS[person % len(CHANNELS)]
            replies.append((number, person, channel, False, chance.choice(moderators), asked_at, 1))
        else:
            answers.append((number, "topic", chance.choice(TOPICS), 0.8))
    add(session, Message, f"{MESSAGE} {ANALYSIS} masking", [(*row, None) for row in rows])
    add(session, Original, "message_id text", ((message[0], message[4][0]) for message in messages))
    add(
        session,
        Reply,
        "message_id conversation_id channel automatic author_id waiting_since attempts",
        replies,
    )
    add(session, Answer, "message_id question predicted confidence", answers)
    index = insert(search_index).from_select(["rowid", "words"], select(batch_of(Message.id, Message.text)))
    run_batch(session, index, ((message[0], message[4][1]) for message in messages))


if __name__ == "__main__":
    options = parsed(__doc__, "texts", "database", count=1_100_000)
    line = open_database(options.database)
    fill(line, options.texts, options.count)
    line.close()
