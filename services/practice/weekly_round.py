"""The practice line's latest week: past listeners were invited, and new ones were asked about themselves."""

import random
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from models.auto_replies import AutomaticReply, Occasion
from models.base import now
from models.broadcasts import Broadcast, BroadcastState, Recipient
from models.fields import FieldValue
from models.follow_ups import FollowUp, FollowUpSequence, FollowUpState
from models.insights import Episode
from models.log import Conversation, Message, Origin, Pending, State, Status
from models.outbox import Reply
from models.private import Original
from services.accounts.credentials import Actor
from services.auto_replies.delivery import DAY, send
from services.broadcasts import drafts, preview
from services.broadcasts.segments import Segment, members
from services.channels import Channel, Inbound
from services.contacts.addresses import address_of
from services.contacts.fields import AGE, GENDER, PLACE
from services.follow_ups.sequences import SequenceDraft, save_sequence
from services.follow_ups.steps import next_fields
from services.insights.episodes import all_episodes
from services.intake.storage import store
from services.outbox.broadcasting import departures, outcomes
from services.outbox.broadcasting.content import BroadcastContent
from services.outbox.broadcasting.settings import BroadcastSettings
from services.practice.audience import PLACES, describe_listeners, made_up_listener
from services.practice.phone import CHANNEL

# Whoever tries the line is its only user, and may do so at night.
_RULES = BroadcastSettings(
    approval_over=1000, quiet_from=time(), quiet_until=time(), currency="KES", sms_price=Decimal("0.8")
)
_SHARE_WHO_WRITE_BACK = 0.3
_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)

_Said = tuple[Conversation, str, datetime]


def play_round(
    session: Session, channels: Mapping[str, Channel], admin: Actor, listeners: Mapping[str, Sequence[str]]
) -> None:
    """`listeners` has what they write, by variety. The questions stay on, for the practice phone."""
    script = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    chance, (latest, *earlier) = random.Random(0), all_episodes(session)
    _RULES.save(session)
    describe_listeners(session, before=latest.starts_at)
    for variety, texts in listeners.items():  # nothing has been analysed yet
        wrote = select(Message.conversation_id).join(Original).where(Original.text.in_(texts))
        session.execute(update(Conversation).where(Conversation.id.in_(wrote)).values(variety=variety))

    _ask_new_people(session, admin, latest, script, chance)
    draft = drafts.BroadcastDraft(
        name=f"Invitation to “{latest.name}”",
        segment=Segment(episodes=[episode.id for episode in earlier[:2]]),
        content=BroadcastContent(wordings=script["invitation"]),
    )
    reached = _broadcast(session, channels, admin, draft, latest.starts_at - 2 * _HOUR)
    answers = [
        (each, chance.choice(listeners[each.variety]), latest.starts_at + chance.uniform(0, 12) * _HOUR)
        for each in reached
        if each.variety in listeners and chance.random() < _SHARE_WHO_WRITE_BACK
    ]
    _receive(session, answers)
    for conversation, _, at in answers:
        session.execute(
            update(Conversation).filter_by(id=conversation.id).values(state=State.CLOSED, since=at)
        )


def _broadcast(
    session: Session,
    channels: Mapping[str, Channel],
    admin: Actor,
    draft: drafts.BroadcastDraft,
    at: datetime,
) -> list[Conversation]:
    """Return the conversations that it reached."""
    broadcast = session.get_one(Broadcast, drafts.add(session, draft, admin))
    broadcast.preview = preview.count(session, channels, broadcast).model_dump(mode="json")
    broadcast.state, broadcast.queued_at, broadcast.begun_at = BroadcastState.STARTED, at, at
    people = session.scalars(members(session, draft.segment)).all()
    queued = {"broadcast_id": broadcast.id, "channel": CHANNEL, "status": Status.QUEUED, "due_at": at}
    session.add_all(Recipient(contact_id=contact_id, **queued) for contact_id in people)
    session.flush()
    due = departures.DueBroadcast(broadcast.id, testing=False)
    texts = departures.start_sending(session, channels, CHANNEL, due, len(people))
    outcomes.record_sends(session, {text.id: f"{CHANNEL}-{text.id}" for text in texts})
    sent = [text.id for text in texts]
    session.execute(
        update(Message).where(Message.id.in_(sent)).values(created_at=at, status=Status.DELIVERED)
    )
    session.execute(update(Recipient).where(Recipient.message_id.in_(sent)).values(status=Status.DELIVERED))
    broadcast.state, broadcast.ended_at = BroadcastState.FINISHED, at + _MINUTE
    return [session.get_one(Conversation, text.conversation_id) for text in texts]


def _ask_new_people(
    session: Session, admin: Actor, episode: Episode, script: Mapping[str, Any], chance: random.Random
) -> None:
    questions = [*script["questions"].items()]
    draft = SequenceDraft(name="About you", questions=questions, thanks=script["thanks"], is_on=True)
    sequence = session.get_one(FollowUpSequence, save_sequence(session, admin, draft))
    replied = exists().where(Message.conversation_id == Conversation.id, Message.origin == Origin.PERSON)
    new = select(Conversation).where(Conversation.state == State.CLOSED, ~replied).order_by(Conversation.id)
    new = new.where(Conversation.since.between(episode.starts_at, episode.ends_at))
    threads = {each.contact_id: each for each in session.scalars(new)}
    words = {contact_id: _words_of(made_up_listener(chance), chance) for contact_id in threads}
    for step in range(len(questions)):
        answers = []
        for contact_id, key in next_fields(session, sequence, words).items():
            at = threads[contact_id].since + (2 * step + 1) * _MINUTE
            _ask(session, sequence, threads[contact_id], key, at)
            if text := chance.choice(script["answers"][key]).format_map(words[contact_id]):
                answers.append((threads[contact_id], text, at + _MINUTE))
            else:
                del words[contact_id]
        _receive(session, answers)
        session.execute(update(FollowUp).values(due_at=None))
    session.execute(update(FollowUp).filter_by(state=FollowUpState.ASKED).values(state=FollowUpState.LAPSED))
    for contact_id, thread in threads.items():
        session.execute(update(FieldValue).filter_by(contact_id=contact_id).values(given_at=thread.since))


def _words_of(listener: Mapping[str, str], chance: random.Random) -> dict[str, object]:
    place = chance.choice([listener[PLACE], *PLACES[listener[PLACE]]])
    year = now().year - int(listener[AGE])
    return {**listener, PLACE: place, "year": year, "initial": listener[GENDER][0].upper()}


def _ask(session: Session, sequence: FollowUpSequence, thread: Conversation, key: str, at: datetime) -> None:
    follow_up = FollowUp(
        contact_id=thread.contact_id,
        field=key,
        sequence_id=sequence.id,
        conversation_id=thread.id,
        state=FollowUpState.ASKED,
        started_at=thread.since,
        due_at=now() + DAY,
    )
    session.add(follow_up)
    session.flush()
    follow_up.question_id = send(session, thread, Occasion.FOLLOW_UP, sequence.questions[key])
    reply = session.get_one(Reply, follow_up.question_id)
    reply.due_at, reply.message.status, reply.message.pending = None, Status.DELIVERED, Pending.BACKLOG
    reply.message.created_at = session.get_one(AutomaticReply, reply.message_id).created_at = at
    session.flush()


def _receive(session: Session, said: Iterable[_Said]) -> None:
    """Analysed as live messages, these could be flagged and reopened while a newcomer looks on."""
    texts = [
        Inbound(CHANNEL, f"{CHANNEL}-{each.id}-{at}", address_of(session, each), CHANNEL, text, sent_at=at)
        for each, text, at in said
    ]
    stored = store(session, texts).values()
    session.execute(update(Message).where(Message.id.in_(stored)).values(pending=Pending.BACKLOG))
