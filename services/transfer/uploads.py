"""Importing an uploaded file. The server runs this module as a child, which outlasts the request."""

import asyncio
import resource
import tempfile
from collections.abc import AsyncIterable
from contextlib import suppress
from functools import partial
from typing import IO

from models.database import Database
from models.insights import Import
from services.accounts.credentials import Actor
from services.core.errors import Conflict
from services.core.processes import join_parent, run_child, turn_for_heavy_work
from services.language.errors import Refusal
from services.transfer.records import ImportOptions, begin, is_running, note_waiting, recent_imports

MAX_UPLOAD_BYTES = 500 * 10**6
MAX_MEMORY_BYTES = 1500 * 10**6
MAX_RUNNING = 2
PATIENCE_SECONDS = 60  # for each piece of the upload

_children: set[asyncio.Task[None]] = set()


async def start_import(
    database: Database, pieces: AsyncIterable[bytes], name: str, options: ImportOptions, actor: Actor
) -> None:
    if sum(map(is_running, await database.read(recent_imports))) >= MAX_RUNNING:
        raise Conflict("Two imports are already running. Try again when one has finished.")
    # It has no name, since it is unmasked and must not outlast a crash.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        await _receive(pieces, file)
        record = await database.write(begin, name, actor)
    except BaseException:
        file.close()
        raise
    child = asyncio.create_task(_import_in_turn(database, file, record.id, options))
    _children.add(child)
    child.add_done_callback(_children.discard)


async def _import_in_turn(database: Database, file: IO[bytes], number: int, options: ImportOptions) -> None:
    with file:
        file.seek(0)
        async with turn_for_heavy_work(database, partial(database.write, note_waiting, number)):
            arguments = (file.fileno(), number, options.model_dump_json())
            await run_child(__name__, database, *arguments, pass_fds=[file.fileno()])


async def _receive(pieces: AsyncIterable[bytes], file: IO[bytes]) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS) as deadline:
            async for piece in pieces:
                if file.tell() + len(piece) > MAX_UPLOAD_BYTES:
                    raise Refusal(
                        f"The file is over {MAX_UPLOAD_BYTES // 10**6} MB. Split it into smaller files."
                    )
                await asyncio.to_thread(file.write, piece)
                deadline.reschedule(asyncio.get_running_loop().time() + PATIENCE_SECONDS)
    except TimeoutError:
        raise Refusal("The upload stopped part of the way. Try it again.") from None


def main() -> None:
    """It keeps its full priority: on SQLite, webhooks would queue behind a starved writer."""
    from services.transfer.importer import Importer

    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    database, [descriptor, number, options] = join_parent(durable=False)
    with database.reading() as session:
        record = session.get_one(Import, number)
    with suppress(Refusal):  # the record has the reason
        Importer(database, record, ImportOptions.model_validate_json(options)).run(f"/dev/fd/{descriptor}")


if __name__ == "__main__":
    main()
