"""Writing a batch of incoming messages, each exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import and_, case, func, insert, literal, not_, or_, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.log import (
    UNCOUNTED_KINDS,
    Conversation,
    Direction,
    Kind,
    MaskingTurn,
    Message,
    Origin,
    Pending,
    State,
    Status,
)
from models.private import Original
from services.auto_replies import notice
from services.channels import Inbound, Intent
from services.contacts import consent, withdrawal
from services.contacts.addresses import canonical_address
from services.contacts.conversations import conversations_of, lock_conversations
from services.contacts.directory import KnownSender, contact_at, senders_of
from services.core.preferences import Profile
from services.danger import quotations
from services.danger.screen import Screen, Screened
from services.follow_ups import answers
from services.intake import edits
from services.intake.repeats import unseen
from services.language.text.characters import storable
from services.outbox.queue import queue_automatic

BATCH_SIZE = 400  # keeps a transaction under about 50 ms
UNANALYSED = (Kind.COMMAND, Kind.REACTION)
MAY_SAY_MORE = {Intent.MAYBE_STOP, Intent.WITHDRAW, Intent.UNBLOCK}  # so a moderator reads the message too
_OF_A_YES = {Intent.START, Intent.UNBLOCK, Intent.CANCEL_WITHDRAWAL}  # providers take YES for START

_messages = batch_of(
    Message.conversation_id, Message.provider_id, Message.created_at, Message.dated, Message.kind,
    Message.origin, Message.text, Message.danger, Message.pending, Message.masking,
)  # fmt: skip
_INSERT_MESSAGES = (
    insert(Message)
    .from_select(
        [*_messages.c.keys(), "direction", "status"],
        select(_messages, literal(Direction.IN.value), literal(Status.RECEIVED.value)),
    )
    .returning(Message.provider_id, Message.id)
)

_originals = batch_of(Original.message_id, Original.text, Original.attachments, Original.reply_token)
_INSERT_ORIGINALS = insert(Original).from_select(_originals.c.keys(), select(_originals))

_news = batch_of(
    Conversation.id, Conversation.address_id, Conversation.last_message_id, Conversation.last_heard_at,
    Conversation.since, Conversation.urgent,
)  # fmt: skip
_starts_waiting = and_(
    _news.c.since.is_not(None),
    Conversation.state != State.WAITING.value,
    or_(_news.c.urgent, not_(Conversation.muted)),
)
_UPDATE_CONVERSATIONS = (
    update(Conversation)
    .where(Conversation.id == _news.c.id)
    .values(
        address_id=_news.c.address_id,
        last_message_id=func.coalesce(_news.c.last_message_id, Conversation.last_message_id),
        last_heard_at=case(
            (Conversation.last_heard_at > _news.c.last_heard_at, Conversation.last_heard_at),
            else_=_news.c.last_heard_at,
        ),
        urgent=or_(Conversation.urgent, _news.c.urgent),
        state=case((_starts_waiting, State.WAITING.value), else_=Conversation.state),
        since=case((_starts_waiting, _news.c.since), else_=Conversation.since),
    )
)


@dataclass(slots=True)
class _Arrival:
    message: Inbound
    sender: KnownSender
    conversation_id: int
    at: datetime
    masked_text: str
    danger: str | None
    intents: Sequence[Intent]
    needs_an_answer: bool
    id: int = 0
    answer: answers.ReceivedAnswer | None = None


def store(session: Session, messages: Sequence[Inbound]) -> dict[str, int]:
    """Return the id of each message that was new, by provider id. Pass at most `BATCH_SIZE`."""
    profile = Profile.load(session)
    for message in messages:
        message.sender = canonical_address(storable(message.sender), profile.country)
        message.text = storable(message.text)

    arrivals = _read(session, unseen(session, messages))
    answering = _find_answers(session, arrivals)
    ids = _insert(session, arrivals)
    on_the_line = [arrival for arrival in arrivals if arrival.message.origin != Origin.IMPORTED]
    _bring_to_inbox(session, on_the_line)
    _record_intents(session, on_the_line, profile.welcome)
    if answering:
        answers.record(session, ((each.id, each.answer) for each in answering if each.answer))
    for message in messages:
        if message.edited_at:
            edits.apply(session, message)
    return ids


def _read(session: Session, messages: list[Inbound]) -> list[_Arrival]:
    screen, moment = Screen.load(session), now()
    placed = list(zip(messages, senders_of(session, messages), strict=True))
    sent = quotations.sent_in(session, (number for m, (_, number) in placed if quotations.has_quotes(m.text)))
    arrivals = []
    for message, (sender, number) in placed:
        own = quotations.own_words(message.text, sent[number])
        found = screen.read(
            own.text, for_danger=message.origin != Origin.IMPORTED and not message.from_a_menu
        )
        intents = _intents(session, message, sender, found) if found.request or message.intent else ()
        if message.kind == Kind.TEXT and own.is_reaction:
            message.kind = Kind.REACTION
        elif message.kind == Kind.TEXT and not MAY_SAY_MORE.issuperset(intents):
            message.kind = Kind.KEYWORD
        needs_an_answer = bool(found.danger) or own.to_a_question or message.kind not in UNCOUNTED_KINDS
        at = min(message.sent_at or moment, moment)
        arrivals.append(
            _Arrival(message, sender, number, at, found.masked_text, found.danger, intents, needs_an_answer)
        )
    return arrivals


def _intents(session: Session, message: Inbound, sender: KnownSender, found: Screened) -> list[Intent]:
    """What the words ask, then what the provider says."""
    intent = None
    if found.request:
        intent = found.request.meant_by(
            [each.variety for each in conversations_of(session, sender.contact_id)]
        )
    if intent == Intent.STOP and found.danger:
        intent = Intent.MAYBE_STOP
    intents = list(dict.fromkeys(filter(None, (intent, message.intent))))
    if Intent.WITHDRAW in intents and withdrawal.is_confirmed_by_asking_again(session, sender.contact_id):
        return [Intent.CONFIRM_WITHDRAWAL]
    # A chat app sends /start by itself whenever the chat is opened afresh.
    return (
        [*intents, Intent.CANCEL_WITHDRAWAL]
        if Intent.START in intents and message.kind == Kind.TEXT
        else intents
    )


def _find_answers(session: Session, arrivals: list[_Arrival]) -> list[_Arrival]:
    """Those that answer a follow-up question. Only one that could not be read goes to the inbox."""
    asked = [each for each in arrivals if each.sender.is_being_asked and _may_be_an_answer(each)]
    if not asked:
        return []
    questions = answers.OpenQuestions(session, {each.sender.contact_id for each in asked})
    for arrival in asked:
        answer = questions.answer_in(arrival.conversation_id, arrival.masked_text, arrival.at)
        if answer and not (arrival.intents and answer.needs_a_person):
            arrival.answer, arrival.needs_an_answer = answer, answer.needs_a_person
            arrival.message.kind = Kind.ANSWER
    return [each for each in asked if each.answer]


def _may_be_an_answer(arrival: _Arrival) -> bool:
    message = arrival.message
    return (
        message.kind in (Kind.TEXT, Kind.KEYWORD)
        and message.origin != Origin.IMPORTED
        and not arrival.danger
        and _OF_A_YES.issuperset(arrival.intents)
    )


def _insert(session: Session, arrivals: list[_Arrival]) -> dict[str, int]:
    rows = []
    for arrival in arrivals:
        message = arrival.message
        imported = message.origin == Origin.IMPORTED
        turn = None if message.kind in UNANALYSED else Pending.BACKLOG if imported else Pending.LIVE
        dated = not imported or message.sent_at is not None
        rows.append((
            arrival.conversation_id, message.provider_id, arrival.at, dated, message.kind,
            message.origin, arrival.masked_text, arrival.danger, turn,
            MaskingTurn.IMPORTED if imported else MaskingTurn.LIVE,
        ))  # fmt: skip
    ids = {row.provider_id: row.id for row in run_batch(session, _INSERT_MESSAGES, rows)}
    for arrival in arrivals:
        arrival.id = ids[arrival.message.provider_id]
    originals = ((a.id, a.message.text, a.message.attachments, a.message.reply_token) for a in arrivals)
    run_batch(session, _INSERT_ORIGINALS, originals)
    return ids


def _bring_to_inbox(session: Session, arrivals: list[_Arrival]) -> None:
    news: dict[int, tuple[int, int, int | None, datetime, datetime | None, bool]] = {}
    for arrival in arrivals:
        number, at = arrival.conversation_id, arrival.at
        *_, shown, heard_at, since, urgent = news.get(number, (None, at, None, False))
        # The inbox goes on showing what the person came to say, and not their age.
        shown = shown if arrival.answer and not arrival.needs_an_answer else arrival.id
        since = since or (at if arrival.needs_an_answer else None)
        urgent = urgent or bool(arrival.danger)
        news[number] = (number, arrival.sender.address_id, shown, max(heard_at, at), since, urgent)
    lock_conversations(session, news)
    run_batch(session, _UPDATE_CONVERSATIONS, news.values())


def _record_intents(session: Session, arrivals: list[_Arrival], welcome: str) -> None:
    changed = set()
    for arrival in arrivals:
        message, contact_id = arrival.message, arrival.sender.contact_id
        for intent in arrival.intents:
            if intent != Intent.NOTICE:
                changed.add(contact_id)
                how = f"wrote “{arrival.masked_text.strip()[:40]}” on {message.channel}"
                consent.record(session, contact_id, intent, message.channel, how, message.sent_at)
            if message.origin == Origin.LIVE:
                notice.answer(session, arrival.conversation_id, intent)
        if arrival.needs_an_answer and (arrival.sender.opted_out or contact_id in changed):
            consent.note_writing_again(session, contact_id, message.sent_at)
        if message.wants_welcome and welcome:
            queue_automatic(session, arrival.conversation_id, welcome)


def store_opt_out(session: Session, channel: str, address: str) -> None:
    """An opt-out that was made at the provider, perhaps by someone who never wrote to the line."""
    contact_id = contact_at(session, canonical_address(address, Profile.load(session).country))
    consent.record(session, contact_id, Intent.STOP, channel, f"opted out through {channel}")
