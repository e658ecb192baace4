"""Gives a line from `big_line` a year of research: episodes, fields, coding, a broadcast and a report.

Every value, code and answer is drawn at random.
"""

import random
from datetime import timedelta

from sqlalchemy import insert, literal, select, update

from benchmarks.speed.big_line import ANALYSIS, CHANNELS, CHUNK, add, add_messages, settle
from models.accounts import Role
from models.base import now
from models.broadcasts import Broadcast, BroadcastState, Recipient
from models.fields import FieldSource
from models.follow_ups import FollowUp
from models.insights import Import, ImportedContact, ImportedMessage, ImportState
from models.learning import Answer
from models.log import Contact, Direction, Message, latest_message_id
from services.accounts.credentials import Actor
from services.accounts.users import add_user
from services.broadcasts import drafts
from services.broadcasts.segments import Segment
from services.contacts.field_catalogue import set_choices
from services.contacts.field_values import NewValue, set_values
from services.contacts.fields import AGE, GENDER, PLACE
from services.follow_ups.sequences import SequenceDraft, save_sequence
from services.insights import blocks, disclosure
from services.insights.episodes import add_episode
from services.insights.reports.catalogue import add_report
from services.insights.reports.contents import Outline
from services.language.meaning.lexicon import in_batches
from services.language.pack import Pack
from services.language.text.characters import folded
from services.outbox.broadcasting.content import BroadcastContent
from services.questions.catalogue import joined_codes
from services.questions.codes import MOST_AT_ONCE, set_codes
from services.questions.editing import add_question
from services.themes.groupings import ask_for_themes
from services.themes.groups import MOST_MESSAGES
from services.themes.worker import divide_waiting

WEEK = timedelta(weeks=1)
EPISODES = [f"week {number}" for number in range(1, 53)]
CODED_EPISODES = EPISODES[-4:]
PLACES = [f"place {number}" for number in range(1, 301)]
CODES = [f"code {number}" for number in range(1, 31)]
CODED = 2000
SHARE_WITH_FIELDS, SHARE_IMPORTED, SHARE_BROADCAST_TO = 0.7, 0.1, 100_000 / 220_000
SHARE_WHO_WRITE_BACK = 0.1
INVITATION = "Join us at 7 tonight."


def add_research(database):
    chance = random.Random(0)
    with database.writing() as session:
        admin = Actor(add_user(session, "admin", Role.ADMIN, None).id, "admin", Role.ADMIN)
        people = session.scalars(select(Contact.id).order_by(Contact.id)).all()
        for weeks_ago, name in enumerate(reversed(EPISODES)):
            add_episode(session, name, now() - (weeks_ago + 1) * WEEK, now() - weeks_ago * WEEK)
        add_fields(session, admin, chance.sample(people, int(SHARE_WITH_FIELDS * len(people))), chance)
        written = add_coding(session, admin, chance)
        grouping = ask_for_themes(session, written[:MOST_MESSAGES], "The latest", None, None)
        add_import(session, people)
        add_broadcast(session, admin, people[-int(SHARE_BROADCAST_TO * len(people)) :], chance)
        add_responses(session, chance)
        by = ["variety", f"field:{AGE}", f"field:{GENDER}"]
        questions = ["needs", "sentiment"]
        add_report(session, Outline(title="A month", episodes=CODED_EPISODES, questions=questions, by=by))
    divide_waiting(database, grouping)
    disclosure.refresh(database)
    blocks.refresh(database)  # or the server would be packing a year for the dashboard at first
    settle(database)


def falling(choices):
    """Weights by which the first are common, and the last rare."""
    return [1 / rank for rank in range(1, len(choices) + 1)]


def add_fields(session, admin, people, chance):
    """As their answers to follow-up questions."""
    set_choices(session, PLACE, {place: [] for place in PLACES}, None)
    drawn = {
        AGE: [str(round(chance.triangular(14, 60, 19))) for _ in people],
        GENDER: chance.choices(["female", "male"], k=len(people)),
        PLACE: chance.choices(PLACES, falling(PLACES), k=len(people)),
    }
    draft = SequenceDraft(name="About you", questions=[(key, {"und": f"Your {key}?"}) for key in drawn])
    sequence, at = save_sequence(session, admin, draft), now()
    for key, values in drawn.items():
        for some in in_batches(list(zip(people, values, strict=True))):
            set_values(session, (NewValue(n, key, value) for n, value in some), FieldSource.FOLLOW_UP)
        asked = ((n, key, sequence, n, "answered", at) for n in people)
        add(session, FollowUp, "contact_id field sequence_id conversation_id state started_at", asked)


def add_coding(session, admin, chance):
    """Return the messages that the question is asked of, newest first."""
    add_question(session, "needs", "What do people need?", CODES, None, several=True, episodes=CODED_EPISODES)
    asked = Message.direction == Direction.IN, Message.created_at > now() - len(CODED_EPISODES) * WEEK
    written = session.scalars(select(Message.id).where(*asked).order_by(Message.id.desc())).all()
    codes = {n: sorted(set(chance.choices(CODES, falling(CODES), k=2))) for n in written}
    predictions = ((n, "needs", joined_codes(codes[n]), 0.8) for n in written)
    add(session, Answer, "message_id question predicted confidence", predictions)
    coded = written[:CODED]
    for start in range(0, len(coded), MOST_AT_ONCE):
        set_codes(session, "needs", {n: codes[n] for n in coded[start : start + MOST_AT_ONCE]}, admin)
    return written


def add_import(session, people):
    """Of the oldest messages and people."""
    rows = int(SHARE_IMPORTED * latest_message_id(session))
    session.add(done := Import(name="history.csv", state=ImportState.DONE, rows=rows, added=rows))
    session.flush()
    messages = select(literal(done.id), Message.id).where(Message.id <= rows)
    session.execute(insert(ImportedMessage).from_select(["import_id", "message_id"], messages))
    named = ((done.id, n) for n in people[: int(SHARE_IMPORTED * len(people))])
    add(session, ImportedContact, "import_id contact_id", named)


def add_broadcast(session, admin, people, chance):
    """It left four days ago."""
    content, at = BroadcastContent(wordings={"und": INVITATION}), now() - timedelta(days=4)
    draft = drafts.BroadcastDraft(name="Invitation", segment=Segment(), content=content)
    number = drafts.add(session, draft, admin)
    times = {"queued_at": at, "begun_at": at, "ended_at": at + timedelta(hours=4)}
    session.execute(update(Broadcast).filter_by(id=number).values(state=BroadcastState.FINISHED, **times))
    last = latest_message_id(session)
    for start in range(0, len(people), CHUNK):
        some = people[start : start + CHUNK]
        sent = [(n, *chance.choices(["delivered", "sent", "failed"], [80, 17, 3])) for n in some]
        texts = ((n, at, "out", "text", "broadcast", status, INVITATION, None) for n, status in sent)
        add(session, Message, "conversation_id created_at direction kind origin status text masking", texts)
    texts = select(literal(number), Message.conversation_id, literal(CHANNELS[0]), Message.status)
    texts = texts.add_columns(Message.created_at, Message.id).where(Message.id > last).order_by(Message.id)
    names = ["broadcast_id", "contact_id", "channel", "status", "due_at", "message_id"]
    session.execute(insert(Recipient).from_select(names, texts))


def add_responses(session, chance):
    """Some of the broadcast's people write back, with texts that the line has had before."""
    sent = session.execute(select(Recipient.contact_id, Recipient.due_at)).all()
    writers = chance.sample(sent, int(SHARE_WHO_WRITE_BACK * len(sent)))
    earlier = select(*(getattr(Message, name) for name in ANALYSIS.split())).filter_by(direction=Direction.IN)
    said = [(row.text, folded(row.text), row) for row in session.execute(earlier.limit(len(writers)))]
    first = latest_message_id(session) + 1
    messages = [
        (first + n, person, at + timedelta(seconds=n + 1), False, said[n], False)
        for n, (person, at) in enumerate(writers)
    ]
    add_messages(session, messages, Pack.starter().version, [], chance)
