"""Fills a new practice line with six weeks of model-written conversations."""

import random
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from models.accounts import Role
from models.base import now
from models.desk import Note
from models.log import Contact, Conversation, Message, Pending, State, Status
from services.accounts.credentials import Actor, sign_in_link
from services.accounts.users import add_user
from services.channels import Channel
from services.danger.flags import clear_urgent
from services.inbox.tags import add_tag
from services.insights.episodes import add_episode
from services.intake.storage import store
from services.outbox.auto_reply_settings import AutoReplySettings
from services.outbox.queue import queue_reply
from services.practice.phone import text_from
from services.practice.study import add_study
from services.practice.weekly_round import play_round
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content

TAG = "model-written"
_REPLY = "> "
_LISTENERS_PER_SHOW = 45
_MEAN_HOURS_TO_WRITE = 20
_SHARE_THANKED = 0.4
_MINUTES_TO_ANSWER = (2, 5, 10, 20, 45, 90, 300, 900)


@dataclass(frozen=True)
class _Script:
    hours_ago: float
    lines: Sequence[str]
    closed: bool = False
    tags: Sequence[str] = ()
    note: str = ""
    minutes_apart: float = 4


def fill(session: Session, channels: Mapping[str, Channel]) -> str:
    """Return the path that signs the line's one admin in."""
    history = tomllib.loads(Path(__file__).with_name("history.toml").read_text("utf-8"))
    user = add_user(session, "practice admin", Role.ADMIN, None)
    admin = Actor(user.id, user.name, Role.ADMIN)
    for reply in history["replies"]:
        catalogue.save(session, Content(**reply, unchecked=list(reply["wordings"])))
    AutoReplySettings(helpline=history["helpline"]).save(session)
    scripts = [_Script(**each) for each in history["conversations"]]
    texts = [text for theirs in history["listeners"].values() for text in theirs]
    scripts += _after_the_shows(session, history["shows"], texts, history["thanks"])
    for number, script in enumerate(sorted(scripts, key=lambda script: -script.hours_ago)):
        _play(session, channels, admin, f"history-{number}", script)
    # Analysed as live messages, these could be flagged and reopened while a newcomer looks on.
    dealt_with = select(Conversation.id).where(Conversation.state != State.WAITING)
    old = update(Message).where(Message.conversation_id.in_(dealt_with), Message.pending.is_not(None))
    session.execute(update(Contact).values(introduced=True))  # or the made-up people are texted at start
    session.execute(old.values(pending=Pending.BACKLOG))
    play_round(session, channels, admin, history["listeners"])
    add_study(session, admin, TAG)
    return sign_in_link(session, admin.id)


def _after_the_shows(
    session: Session, shows: Sequence[str], texts: Sequence[str], thanks: str
) -> list[_Script]:
    chance, scripts = random.Random(0), []
    for weeks_ago, name in enumerate(reversed(shows)):
        hours_ago = 24 * (7 * weeks_ago + 5)
        aired_at = now() - timedelta(hours=hours_ago)
        add_episode(session, name, aired_at, aired_at + timedelta(days=4))
        for text in chance.choices(texts, k=_LISTENERS_PER_SHOW):
            lines = [text, thanks] if chance.random() < _SHARE_THANKED else [text]
            wait = chance.choice(_MINUTES_TO_ANSWER)
            ended = hours_ago - chance.expovariate(1 / _MEAN_HOURS_TO_WRITE) - wait / 60
            scripts.append(_Script(max(1, ended), lines, closed=True, tags=["radio"], minutes_apart=wait))
    return scripts


def _play(session: Session, channels: Mapping[str, Channel], admin: Actor, sim: str, script: _Script) -> None:
    ended_at = now() - timedelta(hours=script.hours_ago)
    for position, line in enumerate(script.lines):
        at = ended_at - timedelta(minutes=script.minutes_apart) * (len(script.lines) - 1 - position)
        if not line.startswith(_REPLY):
            conversation = _receive(session, sim, line, at)
            continue
        reply = queue_reply(session, channels, conversation.id, line.removeprefix(_REPLY), admin)
        reply.due_at, reply.message.status = None, Status.DELIVERED
        reply.message.created_at = conversation.since = at
        session.flush()
    if script.closed:
        clear_urgent(session, conversation, admin, is_real=None)
        conversation.state, conversation.since = State.CLOSED, ended_at
    if script.note:
        session.add(
            Note(conversation_id=conversation.id, author_id=admin.id, text=script.note, created_at=ended_at)
        )
    for tag in (TAG, *script.tags):
        add_tag(session, conversation.id, tag)


def _receive(session: Session, sim: str, text: str, at: datetime) -> Conversation:
    inbound = text_from(sim, text, at.isoformat())
    inbound.sent_at = at
    [message_id] = store(session, [inbound]).values()
    number = session.get_one(Message, message_id).conversation_id
    return session.get_one(Conversation, number, populate_existing=True)
