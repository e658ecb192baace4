"""The child process that ranks messages for coders. One thread learns, and the other answers the parent.

They share a socket. Each request is a line of JSON, and so is each answer: null until its pool is ready.
"""

import logging
import socket
import threading
from contextlib import suppress

from models.database import Database
from services.core.errors import NotFound
from services.core.processes import join_parent
from services.packs.live import LiveModels
from services.themes.coding.copies import pass_on
from services.themes.coding.offers import MOST_MESSAGES, CodingOffer, OfferRequest
from services.themes.coding.pool import Pool

log = logging.getLogger(__name__)

NICENESS = 5
_POLL_SECONDS = 2  # for what is coded through another process
_PATIENCE_SECONDS = 0.12
"""An offer waits this long for the model to learn from the last key, and is otherwise one round old."""
_MOST_POOLS = 8
_COPIES_IN_A_ROUND = 1000

PoolKey = tuple[str, str]


class Pools:
    def __init__(self, database: Database, models: LiveModels) -> None:
        self._database, self._models = database, models
        self._changed = threading.Condition()
        self._pools: dict[PoolKey, Pool | None] = {}  # the latest to be asked for is last
        self._stale: set[PoolKey] = set()
        self._learning: set[PoolKey] = set()

    def answer(self, wanted: OfferRequest) -> CodingOffer | None:
        key = wanted.question, wanted.episode
        with self._changed:
            pool = self._pools[key] = self._pools.pop(key, None)
            if wanted.has_coded or pool is None:
                self._stale.add(key)
                self._changed.notify_all()
                return None
            if wanted.like is None:
                self._changed.wait_for(lambda: key not in self._stale | self._learning, _PATIENCE_SECONDS)
        return pool.ranking.offer(wanted) if pool.ranking else None

    def keep_learning(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stale, _POLL_SECONDS)
            try:
                self.learn()
            except Exception:
                log.exception("coding.fault")

    def learn(self) -> None:
        """One round for each pool."""
        with self._changed:
            self._make_room()
            keys = [*self._pools]
        for key in reversed(keys):
            with self._changed:
                self._learning, self._stale = self._stale & {key}, self._stale - {key}
            try:
                self._learn(key)
            except NotFound:
                with self._changed:
                    del self._pools[key]

    def _learn(self, key: PoolKey) -> None:
        try:
            with self._database.reading() as session:
                with self._changed:
                    pool = self._pools[key]
                if pool is None:
                    pool = Pool(*key, self._models.lexicon(session))
                unread = pool.learn(session, surely=key in self._learning)
            with self._changed:
                self._pools[key] = pool
        finally:
            with self._changed:
                self._learning = set()
                self._changed.notify_all()
        copies = [*pool.uncoded_copies.items()]
        pass_on(self._database, key[0], dict(copies[:_COPIES_IN_A_ROUND]))
        pool.uncoded_copies = {}
        if unread or len(copies) > _COPIES_IN_A_ROUND:
            with self._changed:
                self._stale.add(key)

    def _make_room(self) -> None:
        def texts() -> int:
            return sum(len(pool or ()) for pool in self._pools.values())

        while len(self._pools) > _MOST_POOLS or (len(self._pools) > 2 and texts() > MOST_MESSAGES):
            del self._pools[oldest := next(iter(self._pools))]
            self._stale.discard(oldest)


def main() -> None:
    database, [descriptor] = join_parent(niceness=NICENESS)
    pools = Pools(database, LiveModels())
    threading.Thread(target=pools.keep_learning, daemon=True).start()
    with suppress(ConnectionError), socket.socket(fileno=descriptor).makefile("rwb") as parent:
        for request in parent:
            offer = pools.answer(OfferRequest.model_validate_json(request))
            parent.write(f"{offer.model_dump_json() if offer else 'null'}\n".encode())
            parent.flush()


if __name__ == "__main__":
    main()
