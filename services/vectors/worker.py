"""The child process that runs the encoder. It answers its parent first, and stores vectors in between.

They share a socket. Each request is a line of JSON that lists texts, and each answer lists their vectors.
"""

import logging
import socket
import sys
import time
from select import select

import orjson

from models.leader_lock import LeaderLock
from services.core.processes import join_parent
from services.language.meaning import space, word_vectors
from services.language.meaning.encoder import DamagedEncoder
from services.language.meaning.installation import load
from services.language.meaning.location import encoder_folder
from services.language.pack import Pack
from services.vectors.backlog import VectorBacklog
from services.vectors.live import DAMAGED

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.3
FAULT_SECONDS = 5
NICENESS = 10  # below analysis: nothing waits for a vector


def main() -> None:
    database, [descriptor] = join_parent(niceness=NICENESS, durable=False)
    placing = space.Space(Pack.starter().part(word_vectors.PART))
    try:
        encoder = load(encoder_folder())
    except DamagedEncoder as damage:
        log.warning("encoder.damaged", exc_info=damage)
        sys.exit(DAMAGED)

    def encode(texts: list[str]) -> list[bytes]:
        return [*map(space.to_bytes, placing.placed(encoder.encode(texts)))]

    backlog = VectorBacklog(database, placing.version, encode)
    lock = LeaderLock(database, "vectors", renewed=True)

    def store_some() -> float:
        """Returns how long to rest."""
        try:
            return 0 if lock.hold() and backlog.store_next() else IDLE_SECONDS
        except (DamagedEncoder, FileNotFoundError):
            raise  # its files are being replaced, so this process starts again
        except Exception:
            log.exception("encoder.fault")
            return FAULT_SECONDS

    parent, due = socket.socket(fileno=descriptor).makefile("rwb"), 0.0
    parent.write(b"ready\n")
    while True:
        parent.flush()
        if select([descriptor], [], [], max(due - time.monotonic(), 0))[0]:
            lock.hold()
            vectors = encode(orjson.loads(parent.readline()))
            parent.write(orjson.dumps([vector.hex() for vector in vectors]) + b"\n")
        else:
            due = store_some() + time.monotonic()


if __name__ == "__main__":
    main()
