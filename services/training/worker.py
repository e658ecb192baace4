"""The child process that works through the queue of training runs."""

import logging
import time
from collections.abc import Callable

from sqlalchemy import update

from models.database import Database
from models.leader_lock import LeaderLock
from models.learning import RunState, TrainingJob, TrainingRun
from services.analysis.masking import finish_masking
from services.core.logs import described
from services.core.processes import join_parent
from services.labelling.dictionary import store_proposals
from services.language.spelling.traffic import proposals
from services.packs.files import delete_unused_files
from services.packs.live import live_pack, team_dictionary
from services.training import data, history, runs
from services.training.candidates import train_pack
from services.training.classifiers import train_questions
from services.training.runs import Progress, RunReport

log = logging.getLogger(__name__)

NICENESS = 10
_PACK_SHARE = 0.8
_PROGRESS_SECONDS = 0.5


def train_everything(database: Database, progress: Progress) -> RunReport:
    pack = train_pack(database, lambda step, done: progress(step, done * _PACK_SHARE))
    questions = train_questions(
        database, lambda step, done: progress(step, _PACK_SHARE + done * (1 - _PACK_SHARE)), every_one=True
    )
    if (pack.state, questions.state) == (RunState.TOO_LITTLE, RunState.PASSED):
        pack = RunReport(
            state=RunState.PASSED, summary="Only the team's own questions were trained.", notes=pack.notes
        )
    pack.notes += questions.notes
    pack.comparisons += questions.comparisons
    return pack


def find_words(database: Database, progress: Progress) -> RunReport:
    progress("Looking for new words", 0.1)
    with database.reading() as session:
        traffic = data.by_variety(data.recent_traffic(session, with_held_out=True))
        pack, dictionary = live_pack(session), team_dictionary(session)
    count = store_proposals(database, proposals(traffic, pack, dictionary))
    return RunReport(state=RunState.PASSED, summary=f"Found {count:,} words and spellings to look at.")


def queue_history(database: Database, progress: Progress) -> RunReport:
    queued = history.queue_all(database, lambda done: progress("Queueing history", done))
    summary = f"{queued:,} messages were queued to be analysed again."
    return RunReport(state=RunState.PASSED, summary=summary)


JOBS: dict[str, Callable[[Database, Progress], RunReport]] = {
    TrainingJob.PACK: train_everything,
    TrainingJob.QUESTIONS: train_questions,
    TrainingJob.WORDS: find_words,
    TrainingJob.HISTORY: queue_history,
}


def work_off(database: Database) -> None:
    while run := database.transact(runs.claim):
        try:
            finish_masking(database)
            report = JOBS[run.job](database, _progress_of(database, run.id))
            delete_unused_files(database)
        except Exception as error:
            log.exception("training.failed", extra={"job": run.job})
            report = RunReport(state=RunState.FAILED, summary=f"It stopped on a fault: {described(error)}")
        with database.writing() as session:
            runs.finish(session, run.id, report)


def _progress_of(database: Database, run_id: int) -> Progress:
    shown, due = "", 0.0

    def progress(step: str, done: float) -> None:
        nonlocal shown, due
        if step != shown or time.monotonic() > due:
            shown, due = step, time.monotonic() + _PROGRESS_SECONDS
            with database.writing() as session:
                session.execute(update(TrainingRun).filter_by(id=run_id).values(step=step, progress=done))

    return progress


def main() -> None:
    database, _ = join_parent(niceness=NICENESS)
    lock = LeaderLock(database, "training")  # one for the whole line, however many machines it has
    while not lock.hold():
        time.sleep(1)
    work_off(database)


if __name__ == "__main__":
    main()
