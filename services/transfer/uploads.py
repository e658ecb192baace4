"""Previewing, importing and undoing from the console. The server runs this module as a child for each."""

import asyncio
import resource
import secrets
import sys
import tempfile
from collections.abc import AsyncIterable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

from models.database import Database
from models.insights import Import
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound, Unavailable
from services.core.processes import child_process, join_parent, run_child, turn_for_heavy_work
from services.language.errors import Refusal
from services.transfer import records
from services.transfer.previews import ImportPreview
from services.transfer.records import ImportOptions

MAX_UPLOAD_BYTES = 500 * 10**6
MAX_MEMORY_BYTES = 1500 * 10**6
MAX_RUNNING = 2
MAX_HELD = 4
HELD_SECONDS = 1800
PATIENCE_SECONDS = 60  # for each piece of the upload


@dataclass
class Upload:
    """A file that waits for its owner to confirm. It has no name on disk: it is unmasked."""

    file: IO[bytes]
    owner: int
    token: str = field(default_factory=secrets.token_urlsafe)
    previewing: asyncio.Task[ImportPreview] | None = None


_held: dict[str, Upload] = {}
_children: set[asyncio.Task[None]] = set()


async def hold(pieces: AsyncIterable[bytes], actor: Actor) -> Upload:
    upload = Upload(tempfile.TemporaryFile(), actor.id)  # noqa: SIM115
    try:
        await _receive(pieces, upload.file)
    except BaseException:
        upload.file.close()
        raise
    others = [token for token, each in _held.items() if each.owner != actor.id]
    for token in _held.keys() - others[1 - MAX_HELD :]:
        _drop(token)
    _held[upload.token] = upload
    asyncio.get_running_loop().call_later(HELD_SECONDS, _drop, upload.token)
    return upload


def held(token: str, actor: Actor) -> Upload:
    """The page sends the file again if it has expired, or is with another process."""
    if (upload := _held.get(token)) and upload.owner == actor.id:
        return upload
    raise NotFound("The line no longer has that file. Choose it again.")


def _drop(token: str) -> None:
    if upload := _held.pop(token, None):
        _stop_previewing(upload)
        upload.file.close()


def _stop_previewing(upload: Upload) -> None:
    if upload.previewing:
        upload.previewing.cancel()


async def preview(database: Database, upload: Upload, name: str, options: ImportOptions) -> ImportPreview:
    """A later preview of the same file takes its place."""

    async def run() -> ImportPreview:
        async with child_process(
            __name__, database.url, *_arguments("preview", upload, name, options),
            pass_fds=[upload.file.fileno()], stdout=asyncio.subprocess.PIPE,
        ) as child:  # fmt: skip
            assert child.stdout
            if not (answer := await child.stdout.read()):
                raise Unavailable("The file could not be read. Run `oletalk import --check` to see why.")
            return ImportPreview.model_validate_json(answer)

    _stop_previewing(upload)
    upload.previewing = task = asyncio.create_task(run())
    await asyncio.wait([task])
    if task.cancelled():
        raise Conflict("You have changed your choices since.")
    return task.result()


async def start_import(
    database: Database, upload: Upload, name: str, options: ImportOptions, actor: Actor
) -> None:
    if len(await running(database)) >= MAX_RUNNING:
        raise Conflict("Two imports are already running. Try again when one has finished.")
    if not _held.pop(upload.token, None):
        raise Conflict("That file is already being imported.")
    _stop_previewing(upload)

    async def run(number: int) -> None:
        with upload.file:
            async with turn_for_heavy_work(database, partial(database.write, records.note_waiting, number)):
                arguments = _arguments("import", upload, number, options)
                await run_child(__name__, database, *arguments, pass_fds=[upload.file.fileno()])

    _outlast_the_request(
        run((await database.write(records.begin, records.blank_record(name, actor), actor)).id)
    )


async def start_undoing(database: Database, number: int, actor: Actor) -> None:
    if number in await running(database):
        raise Conflict("That import is still running. Undo it when it has finished.")

    async def run() -> None:
        await run_child(__name__, database, "undo", number)

    await database.write(records.begin_undoing, number, actor)
    await database.write(records.note_waiting, number)
    _outlast_the_request(run())


async def running(database: Database) -> set[int]:
    return await asyncio.to_thread(
        records.running_among, database, await database.read(records.recent_imports)
    )


def _arguments(job: str, upload: Upload, subject: object, options: ImportOptions) -> tuple[object, ...]:
    upload.file.seek(0)
    return job, subject, f"/dev/fd/{upload.file.fileno()}", options.model_dump_json()


def _outlast_the_request(work: Coroutine[Any, Any, None]) -> None:
    _children.add(child := asyncio.create_task(work))
    child.add_done_callback(_children.discard)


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
    from services.transfer.undo import undo

    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    database, [job, subject, *rest] = join_parent(durable=False)
    if job == "undo":
        undo(database, subject)
        return
    source, options = rest[0], ImportOptions.model_validate_json(rest[1])
    if job == "preview":
        with Importer(database, records.blank_record(subject), options) as importer:
            try:
                importer.read(source)
                answer = importer.preview()
            except Refusal as refusal:
                answer = ImportPreview.refused(importer.record, importer.heading, refusal)
        sys.stdout.buffer.write(answer.model_dump_json().encode())
        return
    with database.reading() as session:
        record = session.get_one(Import, subject)
    with suppress(Refusal), Importer(database, record, options) as importer:  # the record has the reason
        importer.read(source)
        importer.store()


if __name__ == "__main__":
    main()
