"""Search by meaning, over the latest messages. Their vectors are held in memory, in blocks."""

import logging
import threading
import time
from collections.abc import Container
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Message, Origin
from models.vectors import MessageVector
from services.packs.live import LiveModels, edition
from services.questions.samples import WRITTEN_BY_THE_AUDIENCE
from services.vectors.live import LiveEncoder
from services.vectors.stored import stored_rows

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from services.language.meaning.lexicon import Lexicon

log = logging.getLogger(__name__)

LATEST_MESSAGES = 20_000
SHOWN = 20
PATIENCE_SECONDS = 0.15
_BLOCK = 250
_LEVELS = 127
_CLOSE = 0.2
_PACK_ALONE = 0.8
"""The pack's cosines run higher than their mean with the encoder's."""


class Nearest(NamedTuple):
    ids: list[int]  # the closest first
    complete: bool  # false while messages are still being read


class _Block(NamedTuple):
    signature: object
    ids: list[int]
    texts: list[int]  # their hashes
    from_pack: "NDArray[Any]"
    from_encoder: "NDArray[Any] | None"


class MeaningIndex:
    """Threads may share it. It takes no memory until someone searches."""

    def __init__(self, database: Database, models: LiveModels, encoder: LiveEncoder) -> None:
        self._database, self._models, self._encoder = database, models, encoder
        self._lock = threading.Lock()
        self._reader = threading.Thread()
        self._blocks: dict[int, _Block] = {}
        self._after: int | None = None

    def searched_after(self, session: Session) -> int:
        """The id above which messages are searched by meaning."""
        return _oldest_edge(session) if self._after is None else self._after

    def catch_up(self) -> None:
        """Starts to read what has changed, in the background."""
        with self._lock:
            if not self._reader.is_alive():
                self._reader = threading.Thread(target=self._read, daemon=True)
                self._reader.start()

    def nearest(self, session: Session, query: str, left_out: Container[int]) -> Nearest:
        """Of several messages with one text, only the newest is given. Some may have been erased since."""
        import numpy as np

        lexicon = self._models.lexicon(session)
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.catch_up()
        encoded = self._encoder.vectors([query], PATIENCE_SECONDS).get(query)
        with self._lock:
            reader = self._reader
        reader.join(deadline - time.monotonic())
        [wanted], _ = lexicon.meanings(lexicon.bags([query]))
        complete, closest = not reader.is_alive(), dict[int, tuple[float, int]]()
        for _, block in sorted(self._blocks.copy().items()):
            by_pack = block.from_pack @ wanted / _LEVELS
            scores = _PACK_ALONE * by_pack
            if encoded is not None and block.from_encoder is not None:
                by_encoder = block.from_encoder @ encoded / _LEVELS
                scores = np.where(block.from_encoder.any(axis=1), (by_pack + by_encoder) / 2, scores)
            for n in np.flatnonzero(scores >= _CLOSE).tolist():
                if block.ids[n] not in left_out:
                    closest[block.texts[n]] = scores[n], block.ids[n]
        return Nearest([number for _, number in sorted(closest.values(), reverse=True)[:SHOWN]], complete)

    def _read(self) -> None:
        try:
            with self._database.reading() as session:
                self._after = _oldest_edge(session)
                lexicon, signatures = self._models.lexicon(session), _signatures(session, self._after)
            self._blocks = {number: block for number, block in self._blocks.items() if number in signatures}
            for number in sorted(signatures, reverse=True):
                if number not in self._blocks or self._blocks[number].signature != signatures[number]:
                    with self._database.reading() as session:
                        self._blocks[number] = _block(session, number, signatures[number], lexicon)
        except Exception:
            log.exception("search.not_indexed")


def _oldest_edge(session: Session) -> int:
    """Broadcasts are not counted, since one could push all other messages out."""
    latest = select(Message.id).where(Message.origin != Origin.BROADCAST).order_by(Message.id.desc())
    return (session.scalar(latest.offset(LATEST_MESSAGES).limit(1)) or 0) // _BLOCK * _BLOCK


def _written(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).select_from(Message).where(WRITTEN_BY_THE_AUDIENCE)


def _signatures(session: Session, after: int) -> dict[int, object]:
    """For each block, what changes when a message is added, erased, rewritten or encoded."""
    number = ((Message.id - 1) // _BLOCK).label("block")
    sizes = func.count(), func.sum(func.length(Message.screened_text)), func.count(MessageVector.message_id)
    blocks = _written(number, *sizes).outerjoin(MessageVector).where(Message.id > after)
    return {row.block: (edition(session), *row) for row in session.execute(blocks.group_by(number))}


def _block(session: Session, number: int, signature: object, lexicon: "Lexicon") -> _Block:
    within = Message.id.between(number * _BLOCK + 1, (number + 1) * _BLOCK)
    texts = dict(
        session.execute(_written(Message.id, Message.screened_text).where(within).order_by(Message.id)).all()
    )
    from_pack = lexicon.meanings(lexicon.bags([*texts.values()])).vectors
    from_encoder = stored_rows(session, [*texts], lexicon.space.version)
    levels = [(_LEVELS * vectors).round().astype("i1") for vectors in (from_pack, from_encoder)]
    hashes = [hash(text.lower()) for text in texts.values()]
    return _Block(signature, [*texts], hashes, levels[0], levels[1] if from_encoder.any() else None)
