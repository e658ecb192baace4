"""Sends one channel's texts within the provider's rate: the most pressing reply first, broadcasts last."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy.orm import Session

from models import watchdog
from models.database import UNAVAILABLE, Database
from services.channels import AccountState, Channel, Outcome, Outgoing, SendFailure
from services.outbox import ledger, order, pauses
from services.outbox.broadcasting import departures, outcomes
from services.outbox.broadcasting.pace import Pace
from services.outbox.lookout import POLL_SECONDS, Lookout

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 20
KEPT_FOR_PRESSING = 4  # so that a slow provider cannot fill every place with replies to many
LONGEST_PROVIDER_QUEUE_SECONDS = 1  # past this, only pressing replies join it
SEND_SECONDS = 15
CLAIM_SECONDS = watchdog.SILENT_SECONDS / 2
ASK_SECONDS = 5
SWEEP_SECONDS = 2
RECORD_ATTEMPTS = 30


class Sender:
    def __init__(
        self, database: Database, lookout: Lookout, channel: Channel, channels: Mapping[str, Channel]
    ) -> None:
        """A broadcast chooses among all the line's `channels` for each person."""
        self._database = database
        self._lookout = lookout
        self._channel = channel
        self._channels = channels
        self._pace = Pace(channel.rules)
        self._in_flight: dict[int, int] = {}  # message ids, by conversation
        self._broadcasting: set[int] = set()  # message ids; a reply to the same person does not wait for one
        self._tasks: set[asyncio.Task[None]] = set()
        self._next_send = 0.0
        self._next_sweep = 0.0
        self._provider_free_at = 0.0

    async def run(self) -> None:
        """When cancelled, it finishes the sends that it has begun."""
        try:
            while True:
                await self._sweep()
                if not await self._start_next():
                    await self._rest()
        finally:
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _rest(self) -> None:
        """Until a poll finds work, a sweep is due, or a broadcast can go on."""
        seconds = self._pace.seconds_to_wait
        seconds = seconds if 0 < seconds < POLL_SECONDS else POLL_SECONDS
        if self._broadcasting:
            await asyncio.wait(self._tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        elif seconds < POLL_SECONDS:
            await asyncio.sleep(seconds)
        else:
            await self._lookout.wait_for_work(until=self._next_sweep)

    async def _sweep(self) -> None:
        if time.monotonic() >= self._next_sweep:
            in_flight = list(self._in_flight.values())
            if late := await self._database.read(ledger.stragglers, self._channel.name, in_flight):
                await self._database.write(ledger.tidy, late)
            elif lost := await self._database.read(
                outcomes.abandoned, self._channel.name, {*self._broadcasting}
            ):
                await self._database.write(outcomes.give_up, lost)
            else:
                await self._end_idle_pause()
                self._next_sweep = time.monotonic() + SWEEP_SECONDS

    async def _end_idle_pause(self) -> None:
        if await self._database.read(pauses.has_nothing_to_retry_with, self._channel.name):
            mended = await self._account_state() == AccountState.WORKING
            await self._database.write(pauses.lift_if_mended if mended else pauses.extend, self._channel.name)

    async def _account_state(self) -> AccountState:
        try:
            async with asyncio.timeout(ASK_SECONDS):
                return await self._channel.account_state()
        except Exception:
            log.exception("outbox.account_unchecked", extra={"channel": self._channel.name})
            return AccountState.UNCERTAIN

    async def _start_next(self) -> bool:
        await asyncio.sleep(self._next_send - time.monotonic())
        if not (free := MAX_IN_FLIGHT - len(self._in_flight) - len(self._broadcasting)):
            return False
        crowded = self._provider_free_at - time.monotonic() > LONGEST_PROVIDER_QUEUE_SECONDS
        due = await self._database.read(
            order.next_due,
            self._channel.name,
            list(self._in_flight),
            pressing_only=crowded or free <= KEPT_FOR_PRESSING,
        )
        if due is None:
            return await self._start_broadcasting(free - KEPT_FOR_PRESSING)
        # A stopped account may accept a reply, only to report later that it failed.
        if due.ends_a_pause and await self._account_state() == AccountState.STOPPED:
            await self._database.write(pauses.extend, self._channel.name)
            return False
        self._next_send = time.monotonic() + 1 / self._channel.rules.per_second
        self._in_flight[due.conversation_id] = due.message_id
        self._spawn(self._deliver(due))
        return True

    async def _start_broadcasting(self, free: int) -> bool:
        """Texts are taken a few at a time, since two commits cost more than one send."""
        began, name = time.monotonic(), self._channel.name
        if free <= 0 or self._pace.seconds_to_wait > 0 or self._provider_free_at > began:
            return False
        if not (due := await self._database.read(departures.next_due, name)):
            self._pace.note_idle()
            return False
        most = min(free, self._pace.batch_size)
        if texts := await self._database.write(departures.start_sending, self._channels, name, due, most):
            self._pace.note_started(texts, began)
            self._broadcasting.update(text.id for text in texts)
            self._spawn(self._broadcast(due, texts, began))
            await asyncio.sleep(0)
        return True

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _broadcast(
        self, due: departures.DueBroadcast, texts: Sequence[Outgoing], claimed_at: float
    ) -> None:
        ids = [text.id for text in texts]
        try:
            results = await asyncio.gather(*(self._send(text, claimed_at) for text in texts))
            if not due.testing and (reason := self._pace.reason_to_halt(due.id, results)):
                await self._record(partial(outcomes.halt, broadcast_id=due.id, problem=reason))
            await self._record(partial(outcomes.record_sends, results=dict(zip(ids, results, strict=True))))
        except Exception:
            log.exception("outbox.fault", extra={"broadcast": due.id})
        finally:
            self._broadcasting.difference_update(ids)

    async def _deliver(self, due: order.Due) -> None:
        try:
            claimed_at = time.monotonic()
            if reply := await self._database.write(ledger.start_sending, self._channel, due.message_id):
                if isinstance(result := await self._send(reply, claimed_at), SendFailure):
                    await self._record(partial(ledger.record_failure, message_id=reply.id, failure=result))
                else:
                    await self._record(partial(ledger.record_sent, message_id=reply.id, provider_id=result))
                await asyncio.sleep(self._channel.rules.contact_gap)
        except Exception:
            log.exception("outbox.fault", extra={"reply": due.message_id})
            await asyncio.sleep(SWEEP_SECONDS)
        finally:
            del self._in_flight[due.conversation_id]

    async def _send(self, reply: Outgoing, claimed_at: float) -> str | SendFailure:
        # After a freeze, another process may have called it unknown, and a person may have sent it again.
        if time.monotonic() - claimed_at > CLAIM_SECONDS:
            return SendFailure(Outcome.RETRY, "The line was held up just before sending it.")
        if seconds_in_queue := self._channel.rules.seconds_in_queue:
            self._provider_free_at = max(self._provider_free_at, time.monotonic()) + seconds_in_queue(reply)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                return await self._channel.send(reply)
        except SendFailure as failure:
            log.warning("outbox.not_sent", extra={"reply": reply.id, "reason": failure.reason})
            self._next_send = max(self._next_send, time.monotonic() + min(failure.retry_after, SEND_SECONDS))
            return failure
        except TimeoutError:
            return SendFailure(Outcome.UNKNOWN, "The provider did not answer in time.")
        except Exception:
            log.exception("outbox.outcome_unknown", extra={"reply": reply.id})
            return SendFailure(Outcome.UNKNOWN, "The provider's answer was lost or could not be read.")

    async def _record(self, record: Callable[[Session], None]) -> None:
        """If the database stays away, the sweep later marks the text as unknown."""
        for _ in range(RECORD_ATTEMPTS):
            with suppress(*UNAVAILABLE):
                return await self._database.write(record)
            await asyncio.sleep(1)
        return None
