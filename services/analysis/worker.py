"""The child process. It reads the database's URL from its input, and stops when that input closes."""

import gc
import logging
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from services.analysis.answers import Answerer
from services.analysis.batches import BATCH_SIZE, Batches
from services.core.logs import set_up_logging
from services.core.processes import parents_database, return_freed_memory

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
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
    return_freed_memory()
    gc.freeze()
    set_up_logging("info")
    database = parents_database(durable=False)
    batches = Batches(database)
    answerer = Answerer(database, batches.models)
    analysis = _Job(lambda: batches.analyse_next() == BATCH_SIZE, IDLE_SECONDS)
    # While analysis has work waiting, custom questions take only one turn a second.
    answering = _Job(lambda: answerer.answer_next() and not analysis.behind, ANSWERING_IDLE_SECONDS)
    jobs = [analysis, answering]
    while not select.select([sys.stdin], [], [], max(0, min(job.due for job in jobs) - time.monotonic()))[0]:
        for job in jobs:
            job.step()


if __name__ == "__main__":
    main()
