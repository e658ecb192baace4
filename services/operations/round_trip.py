"""Following one text to an operator's own phone and back, by the running line's own outbox and webhooks."""

import asyncio
import re
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.log import Conversation, Message, Origin, Status, latest_message_id
from models.outbox import Reply
from models.private import Address, Original
from services.channels import IMPORTED_LINE, Channel, Inbound
from services.contacts.directory import senders_of
from services.language.errors import Refusal
from services.outbox import pauses
from services.outbox.permission import window_obstacle
from services.outbox.queue import queue_automatic
from services.outbox.statuses import locked_replies, settle

POLL_SECONDS = 0.25
TEXT = "Oletalk test {code}. Ẹ káàárọ̀! Please answer this text."  # the marks try the carrier's Unicode
_TIME_TO_SEND = timedelta(seconds=30)
_ARRIVED = (Status.DELIVERED, Status.READ)
_CHECK_WEBHOOKS = "Check that the provider calls the address that `oletalk doctor` prints, and read its log."

Found = TypeVar("Found")


def new_code() -> str:
    return str(100_000 + secrets.randbelow(900_000))


class RoundTrip:
    """Each step tells `say` how it went. One that nothing can follow raises `Refusal`."""

    def __init__(
        self, database: Database, channel: Channel, wait: timedelta, say: Callable[[bool | None, str], None]
    ) -> None:
        self._database, self._channel, self._wait, self._say = database, channel, wait, say
        self._code = new_code()

    async def run(self, number: str, line: str | None) -> None:
        """`line` is the line's own number on this channel, if it is known without a message."""
        conversation = await self._database.write(_usable_conversation, self._channel, number, line)
        conversation = conversation or await self._wait_for_a_message()
        reply = await self._database.write(_queue, conversation, TEXT.format(code=self._code))
        await self._wait_for_sending(reply)
        self._say(None, "Answer it from your phone.")
        answer = asyncio.create_task(self._wait_for_an_answer(conversation, reply))
        try:
            await self._wait_for_delivery(reply)
            await answer
        finally:
            answer.cancel()

    async def _wait_for_a_message(self) -> int:
        latest = await self._database.read(latest_message_id) or 0
        self._say(None, f"The line cannot write first here. Send it this from your phone: {self._code}")
        if not (conversation := await self._until(_written_in, self._channel.name, latest, self._code)):
            raise Refusal(f"Your message did not reach the line. {_CHECK_WEBHOOKS}")
        self._say(True, "Your message reached the line.")
        return conversation

    async def _wait_for_sending(self, reply: int) -> None:
        await self._until(_has_left_or_is_held, reply, at_least=_TIME_TO_SEND)
        if problem := await self._database.write(_why_unsent, reply):
            raise Refusal(f"The text did not go out. {problem}")
        self._say(True, f"The provider took the text {self._code}.")

    async def _wait_for_delivery(self, reply: int) -> None:
        if not self._channel.rules.reports_delivery:
            return
        match await self._until(_final_report, reply):
            case (Status.FAILED, problem):
                raise Refusal(f"The provider reports that the text was not delivered. {problem}")
            case None:
                advice = "If the text did not arrive, check the number and the provider's log."
                self._say(False, f"No delivery report came. {advice} If it did: {_CHECK_WEBHOOKS}")
            case _:
                self._say(True, "The delivery report came.")

    async def _wait_for_an_answer(self, conversation: int, reply: int) -> None:
        if await self._until(_is_answered, conversation, reply):
            self._say(True, "Your answer reached the line.")
        else:
            self._say(False, f"No answer reached the line. If you sent one: {_CHECK_WEBHOOKS}")

    async def _until(
        self, find: Callable[..., Found], *arguments: object, at_least: timedelta = timedelta()
    ) -> Found | None:
        deadline = now() + max(self._wait, at_least)
        while not (found := await self._database.read(find, *arguments)) and now() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        return found


def _usable_conversation(session: Session, channel: Channel, number: str, line: str | None) -> int | None:
    """One in which the line may write now."""
    if not channel.reaches_a_person(number):
        return None
    latest = select(Conversation).where(
        Conversation.channel == channel.name, Conversation.line != IMPORTED_LINE
    )
    latest = latest.order_by(Conversation.id.desc()).limit(1)
    theirs = session.scalar(
        latest.join(Address, Address.id == Conversation.address_id).where(Address.address == number)
    )
    if channel.rules.window:
        return theirs.id if theirs and not window_obstacle(theirs, channel.rules) else None
    if not line and (known := theirs or session.scalar(latest)):
        line = known.line
    return senders_of(session, [Inbound(channel.name, "", number, line, "")])[0][1] if line else None


def _queue(session: Session, conversation: int, text: str) -> int:
    if not (reply := queue_automatic(session, conversation, text)):
        raise Refusal("This number has opted out. Send START from it, and try again.")
    return reply.message_id


def _written_in(session: Session, channel: str, after: int, code: str) -> int | None:
    """The code must be all of it, or follow a shared short code's keyword: the test is for no stranger."""
    recent = select(Message.conversation_id, Original.text).join(Original).join(Conversation)
    recent = recent.where(Message.id > after, Message.origin == Origin.LIVE, Conversation.channel == channel)
    is_code = re.compile(rf"\s*(\w+\s+)?{code}\s*").fullmatch
    return next((number for number, text in session.execute(recent) if is_code(text)), None)


def _has_left_or_is_held(session: Session, reply_id: int) -> bool:
    reply = session.get_one(Reply, reply_id)
    return not reply.due_at or (
        reply.message.status == Status.QUEUED and pauses.holds(session, reply.channel)
    )


def _why_unsent(session: Session, reply_id: int) -> str | None:
    """One that still waits is cancelled, or it would arrive when nobody expects it."""
    reply = session.scalars(locked_replies().where(Reply.message_id == reply_id)).one()
    if reply.message.status == Status.QUEUED:
        held = (
            p.reason for p in pauses.current(session) if p.channel in (reply.channel, pauses.EVERY_CHANNEL)
        )
        settle(session, reply, Status.CANCELLED, next(held, reply.problem))
    if reply.message.provider_id:
        return None
    return reply.problem or "Check that `oletalk serve` has been restarted since this provider was set."


def _final_report(session: Session, reply_id: int) -> tuple[Status, str | None] | None:
    reply = session.get_one(Reply, reply_id)
    status = Status(reply.message.status)
    return (status, reply.problem) if status in (*_ARRIVED, Status.FAILED) else None


def _is_answered(session: Session, conversation_id: int, reply_id: int) -> bool:
    """On any of the line's numbers on this channel, since an answer may name the line in another way."""
    asked = session.get_one(Conversation, conversation_id)
    theirs = Conversation.contact_id == asked.contact_id, Conversation.channel == asked.channel
    answers = select(Message.id).join(Conversation).where(*theirs, Message.id > reply_id)
    return bool(session.scalar(answers.where(Message.origin == Origin.LIVE).limit(1)))
