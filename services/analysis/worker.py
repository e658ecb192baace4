"""The child process that analyses messages, hides their names and answers custom questions."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from services.analysis.answers import QuestionAnswerer
from services.analysis.batches import BATCH_SIZE, Batches
from services.analysis.masking import Masker
from services.core.processes import collect_garbage_less, join_parent

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
ANSWERING_IDLE_SECONDS = 1
FAULT_SECONDS = 2
RUSH_BATCH = 100  # analysis meets batches this large only when messages come by the hundred each second
RUSH_SECONDS = 0.5
MASKING_REST_SECONDS = 5  # between its turns in a rush
NICENESS = 5  # acknowledging a message matters more than analysing it


@dataclass
class _Job:
    """Each has its own turn, so a fault in one never holds up another."""

    work: Callable[[], bool]  # returns whether more is waiting
    idle_seconds: float
    due: float = 0
    behind: bool = False

    def step(self) -> None:
        if time.monotonic() < self.due:
            return
        try:
            self.behind = self.work()
            wait = 0 if self.behind else self.idle_seconds
        except Exception:
            log.exception("analysis.fault")
            wait = FAULT_SECONDS
        self.due = time.monotonic() + wait


class _Turns:
    """Masking takes several times as long as analysis, so it stands back in a rush and catches up after."""

    def __init__(self, batches: Batches, masker: Masker) -> None:
        self._batches, self._masker = batches, masker
        self._rushed_at = -math.inf
        self._masked_at = time.monotonic()

    def analyse(self) -> bool:
        if (count := self._batches.analyse_next()) >= RUSH_BATCH:
            self._rushed_at = time.monotonic()
        return count == BATCH_SIZE

    def mask(self) -> bool:
        in_a_rush = time.monotonic() < self._rushed_at + RUSH_SECONDS
        if in_a_rush and time.monotonic() < self._masked_at + MASKING_REST_SECONDS:
            return False
        self._masked_at = time.monotonic()
        return self._masker.mask_next() > 0


def main() -> None:
    database, _ = join_parent(niceness=NICENESS, durable=False)
    batches = Batches(database)
    answerer = QuestionAnswerer(database, batches.models)
    turns = _Turns(batches, Masker(database, batches.models))
    analysis = _Job(turns.analyse, IDLE_SECONDS)
    # While analysis has work waiting, custom questions take only one turn a second.
    answering = _Job(lambda: answerer.answer_next() and not analysis.behind, ANSWERING_IDLE_SECONDS)
    jobs = [analysis, _Job(turns.mask, IDLE_SECONDS), answering]
    collect_garbage_less()
    while True:
        time.sleep(max(0, min(job.due for job in jobs) - time.monotonic()))
        for job in jobs:
            job.step()


if __name__ == "__main__":
    main()
