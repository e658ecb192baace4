"""Analysing what was imported, when no server is there to do it."""

from collections.abc import Iterator

from models.database import Database
from services.transfer.pace import line_is_running


def analyse_backlog(database: Database) -> Iterator[int]:
    """Yields how many are done so far. It leaves the rest to a server as soon as one starts."""
    from services.analysis.batches import Batches  # the models are slow to import

    batches, done = Batches(database), 0
    while not line_is_running(database) and (count := batches.analyse_next()):
        yield (done := done + count)


def mask_backlog(database: Database) -> Iterator[int]:
    """Likewise, for hiding names."""
    from services.analysis.masking import Masker
    from services.packs.live import LiveModels

    masker, done = Masker(database, LiveModels()), 0
    while not line_is_running(database) and (count := masker.mask_next()):
        yield (done := done + count)
