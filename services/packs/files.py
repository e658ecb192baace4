"""Trained models' files, kept in the database under their digests."""

import hashlib
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, delete, insert, select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import Chunk, CustomQuestion, StoredPack
from services.core.erasures import note_traces

if TYPE_CHECKING:
    from services.language.pack import Part

CHUNK_BYTES = 2**19  # one transaction each, so that intake never waits long behind a pack
_ONLY_PART = "question"


def store_file(database: Database, content: bytes) -> str:
    """Returns its digest. Only what is missing is written."""
    digest = hashlib.sha256(content).hexdigest()
    with database.reading() as session:
        stored = set(session.scalars(select(Chunk.position).where(Chunk.digest == digest)))
    for start in range(0, len(content), CHUNK_BYTES):
        if start not in stored:
            with database.writing() as session:
                piece = content[start : start + CHUNK_BYTES]
                session.execute(insert(Chunk).values(digest=digest, position=start, content=piece))
    return digest


def read_file(bind: Engine | Connection, digest: str) -> bytes:
    with bind.engine.connect() as connection:
        pieces = select(Chunk.content).where(Chunk.digest == digest).order_by(Chunk.position)
        return b"".join(connection.scalars(pieces))


def store_part(database: Database, part: "Part") -> str:
    """A custom question's model is kept as a pack of one part."""
    from services.language.pack import Pack

    return store_file(database, Pack({}, lambda _: b"").with_parts({_ONLY_PART: part}).to_bytes())


def read_part(session: Session, digest: str) -> "Part":
    from services.language.pack import Pack

    return Pack.from_bytes(read_file(session.get_bind(), digest)).part(_ONLY_PART)


def delete_unused_files(database: Database) -> None:
    """Only the training process may call this, since a file is stored before anything refers to it."""
    with database.reading() as session:
        manifests = session.scalars(select(StoredPack.entries).where(~StoredPack.retired))
        used = {entry["sha256"] for entries in manifests for entry in entries.values()}
        used.update(session.scalars(select(CustomQuestion.model)))
        unused = session.execute(
            select(Chunk.digest, Chunk.position).where(Chunk.digest.not_in(used - {None}))
        )
        chunks = unused.all()
    for digest, position in chunks:
        with database.writing() as session:
            session.execute(delete(Chunk).where(Chunk.digest == digest, Chunk.position == position))
    if chunks:
        database.transact(note_traces)
