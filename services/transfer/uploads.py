"""Importing an uploaded file. The server runs this module as a child, which outlasts the request."""

import asyncio
import os
import resource
import sys
import tempfile
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path

from models.database import Database
from models.insights import Import
from services.accounts.credentials import Actor
from services.core.errors import Conflict
from services.core.logs import set_up_logging
from services.core.processes import parents_database, run_child
from services.language.errors import Refusal
from services.transfer.records import Options, begin, is_running, recent_imports

MAX_UPLOAD_BYTES = 500 * 10**6
MAX_MEMORY_BYTES = 1500 * 10**6
MAX_RUNNING = 2
PATIENCE_SECONDS = 60  # for each piece of the upload

_children: set[asyncio.Task[int]] = set()


async def start_import(
    database: Database, pieces: AsyncIterable[bytes], name: str, options: Options, actor: Actor
) -> None:
    if sum(map(is_running, await database.read(recent_imports))) >= MAX_RUNNING:
        raise Conflict("Two imports are already running. Try again when one has finished.")
    descriptor, path = tempfile.mkstemp(prefix="oletalk-upload-")
    try:
        await _receive(pieces, descriptor)
        record = await database.write(begin, name, actor)
    except BaseException:
        _remove(path)
        raise
    child = asyncio.create_task(
        run_child(__name__, database, path, str(record.id), options.model_dump_json())
    )
    _children.add(child)
    child.add_done_callback(_children.discard)
    child.add_done_callback(lambda _: _remove(path))


async def _receive(pieces: AsyncIterable[bytes], descriptor: int) -> None:
    with os.fdopen(descriptor, "wb") as file:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS) as deadline:
                async for piece in pieces:
                    if file.tell() + len(piece) > MAX_UPLOAD_BYTES:
                        raise Refusal(
                            f"The file is over {MAX_UPLOAD_BYTES // 10**6} MB. Use `oletalk import`."
                        )
                    await asyncio.to_thread(file.write, piece)
                    deadline.reschedule(asyncio.get_running_loop().time() + PATIENCE_SECONDS)
        except TimeoutError:
            raise Refusal("The upload stopped part of the way. Try it again.") from None


def _remove(path: str) -> None:
    Path(path).unlink(missing_ok=True)


def main(path: str, number: str, options: str) -> None:
    """It keeps its full priority: on SQLite, webhooks would queue behind a starved writer."""
    from services.transfer.importer import Importer

    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    set_up_logging("info")
    database = parents_database(durable=False)
    with database.reading() as session:
        record = session.get_one(Import, int(number))
    with Path(path).open("rb") as file, suppress(Refusal):  # the record has the reason
        _remove(path)  # it is unmasked, and must not outlast a crash
        Importer(database, record, Options.model_validate_json(options)).run(f"/dev/fd/{file.fileno()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
