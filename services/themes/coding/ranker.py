"""The server's side of ranking: its child runs while someone is coding, and then gives its memory back."""

import asyncio
import socket
from contextlib import closing, suppress

from pydantic import TypeAdapter

from models.database import Database
from services.core.processes import child_process
from services.themes.coding.offers import CodingOffer, OfferRequest

IDLE_SECONDS = 600
_PATIENCE_SECONDS = 2
_HUNG_SECONDS = 120
_MOST_WAITING = 200
_LONGEST_ANSWER = 2**23
_ANSWER: TypeAdapter[CodingOffer | None] = TypeAdapter(CodingOffer | None)


class LiveRanker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._requests: asyncio.Queue[tuple[OfferRequest, asyncio.Future[CodingOffer | None]]] = (
            asyncio.Queue(_MOST_WAITING)
        )
        self._is_ready = False

    async def offer(self, wanted: OfferRequest) -> CodingOffer | None:
        """None while the child is starting, or is reading the episode's first messages."""
        answer = self._send(wanted)
        await asyncio.wait([answer], timeout=_PATIENCE_SECONDS if self._is_ready else 0)
        return answer.result() if answer.done() else None

    def note_coding(self, question: str, episode: str) -> None:
        """Have it learn, and pass the codes on to copies."""
        self._send(OfferRequest(question=question, episode=episode, has_coded=True))

    async def run(self) -> None:
        """From the first request until there have been none for a while. It is a background job."""
        wanted, answer = await self._requests.get()
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours, limit=_LONGEST_ANSWER)
        arguments = "services.themes.coding.worker", self._database.url, theirs.fileno()
        try:
            with closing(writer), theirs, suppress(TimeoutError):
                async with child_process(*arguments, pass_fds=[theirs.fileno()]):
                    theirs.close()
                    while True:
                        writer.write(f"{wanted.model_dump_json()}\n".encode())
                        line = await asyncio.wait_for(reader.readuntil(), _HUNG_SECONDS)
                        answer.set_result(_ANSWER.validate_json(line))
                        self._is_ready = True
                        wanted, answer = await asyncio.wait_for(self._requests.get(), IDLE_SECONDS)
        finally:
            self._is_ready = False

    def _send(self, wanted: OfferRequest) -> asyncio.Future[CodingOffer | None]:
        answer: asyncio.Future[CodingOffer | None] = asyncio.get_running_loop().create_future()
        with suppress(asyncio.QueueFull):
            self._requests.put_nowait((wanted, answer))
        return answer
