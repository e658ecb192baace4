"""The server's side of the encoder: keeping its child running, and asking it for texts' vectors."""

import asyncio
import hashlib
import logging
import socket
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import orjson

from models.database import Database
from services.core.processes import child_process
from services.language.meaning.location import encoder_folder
from services.language.text.characters import storable

if TYPE_CHECKING:
    from services.language.ml.features import Floats

log = logging.getLogger(__name__)

DAMAGED = 3
"""The child's exit status when the encoder cannot be used until it is installed again."""
REMEMBERED_TEXTS = 20_000
_TEXTS_AT_ONCE = 8


class LiveEncoder:
    """Threads may share it. It forgets a text once that is encoded, and keeps only a digest."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed = threading.Condition()
        self._wanted: OrderedDict[bytes, str] = OrderedDict()
        self._made: OrderedDict[bytes, bytes] = OrderedDict()
        self._wake: Callable[[], object] | None = None
        self._damaged: int | None = None  # when the damaged folder was made

    @property
    def is_running(self) -> bool:
        return self._wake is not None

    def vectors(self, texts: Iterable[str], patience: float = 0) -> dict[str, "Floats"]:
        """The vectors that are ready within `patience` seconds, in the lexicon's `space`.

        The others go on being made, for a later call. With no encoder it does not wait. The latest texts to
        be asked for are made first, so a search does not queue behind a thousand examples.
        """
        from services.language.meaning.space import from_bytes

        digests = {text: hashlib.sha256(storable(text).encode()).digest() for text in texts}
        with self._changed:
            if self._wake:
                for text, digest in digests.items():
                    if digest in self._made:
                        self._made.move_to_end(digest)
                    else:
                        _remember(self._wanted, digest, storable(text))
                self._wake()
                self._changed.wait_for(lambda: self._wanted.keys().isdisjoint(digests.values()), patience)
            made = {text: self._made[digest] for text, digest in digests.items() if digest in self._made}
        return dict(zip(made, from_bytes([*made.values()]), strict=True))

    async def run(self) -> None:
        """Until the child ends. It is a background job, so a newly installed encoder needs no restart."""
        try:
            installed = encoder_folder().stat().st_mtime_ns
        except OSError:
            return
        if installed == self._damaged:
            return
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer), theirs:
            arguments = "services.vectors.worker", self._database.url, theirs.fileno()
            async with child_process(*arguments, pass_fds=[theirs.fileno()]) as child:
                theirs.close()
                asking = asyncio.create_task(self._ask(reader, writer))
                try:
                    status = await child.wait()
                finally:
                    asking.cancel()
                    await asyncio.wait([asking])
        if status == DAMAGED:
            self._damaged = installed
        else:
            log.warning("encoder.stopped", extra={"status": status})

    async def _ask(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        asked, loop = asyncio.Event(), asyncio.get_running_loop()
        with suppress(ConnectionError, asyncio.IncompleteReadError):  # the child has ended
            await reader.readuntil()
            self._wake = lambda: loop.call_soon_threadsafe(asked.set)
            try:
                while await asked.wait():
                    asked.clear()
                    while batch := self._latest_wanted():
                        writer.write(orjson.dumps([*batch.values()]) + b"\n")
                        self._keep(zip(batch, orjson.loads(await reader.readuntil()), strict=True))
            finally:
                with self._changed:
                    self._wake = None
                    self._wanted.clear()
                    self._changed.notify_all()

    def _latest_wanted(self) -> dict[bytes, str]:
        with self._changed:
            return dict(islice(reversed(self._wanted.items()), _TEXTS_AT_ONCE))

    def _keep(self, vectors: Iterable[tuple[bytes, str]]) -> None:
        with self._changed:
            for digest, vector in vectors:
                self._wanted.pop(digest, None)
                _remember(self._made, digest, bytes.fromhex(vector))
            self._changed.notify_all()


def _remember(latest: OrderedDict[bytes, Any], digest: bytes, value: object) -> None:
    latest[digest] = value
    latest.move_to_end(digest)
    if len(latest) > REMEMBERED_TEXTS:
        latest.popitem(last=False)
