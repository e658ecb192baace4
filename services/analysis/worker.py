"""The child process that analyses messages and answers custom questions."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from services.analysis.answers import QuestionAnswerer
from services.analysis.batches import BATCH_SIZE, Batches
from services.core.processes import join_parent

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
ANSWERING_IDLE_SECONDS = 1
FAULT_SECONDS = 2
NICENESS = 5  # acknowledging a message matters more than analysing it


@dataclass
class _Job:
    """Each has its own turn, so a fault in one never holds up the other."""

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


def main() -> None:
    database, _ = join_parent(niceness=NICENESS, durable=False)
    batches = Batches(database)
    answerer = QuestionAnswerer(database, batches.models)
    analysis = _Job(lambda: batches.analyse_next() == BATCH_SIZE, IDLE_SECONDS)
    # While analysis has work waiting, custom questions take only one turn a second.
    answering = _Job(lambda: answerer.answer_next() and not analysis.behind, ANSWERING_IDLE_SECONDS)
    jobs = [analysis, answering]
    while True:
        time.sleep(max(0, min(job.due for job in jobs) - time.monotonic()))
        for job in jobs:
            job.step()


if __name__ == "__main__":
    main()
