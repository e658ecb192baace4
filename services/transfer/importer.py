"""An import from end to end: the whole file is read and checked, then stored, then analysed."""

import pickle
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import IO, Any
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.insights import Import, ImportState
from models.leader_lock import LeaderLock
from models.views import DEFINITIONS
from services.contacts.aliases import kept_apart
from services.core.background_jobs import HOUSEKEEPING_LOCK
from services.core.disk import DiskFull, is_disk_full
from services.core.preferences import Identity, Profile
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.questions.catalogue import all_questions
from services.tables import BadRow, Row, date_order, read_rows
from services.tables.dates import AmbiguousDate
from services.tables.log_columns import ALIASES, OPTIONAL_FIELDS, label_columns
from services.transfer.entries import ImportEntry, Interpreter, date_in
from services.transfer.fingerprints import Fingerprint
from services.transfer.records import ImportOptions
from services.transfer.storage import store_entries

MAX_ROWS = 10_000_000
MAX_BAD_ROWS = 10_000
BAD_ROWS_KEPT = 100
_BATCH_ROWS = 200
_BATCH_ROWS_BESIDE_A_SERVER = 60
_BATCH_CHARACTERS = 60_000
_PROGRESS_SECONDS = 1
_PSEUDONYM = re.compile(r"(?=.*[a-z])[a-z0-9]{4}-[a-z0-9]{4}-[a-z0-9]{4}")


class Importer:
    def __init__(
        self,
        database: Database,
        record: Import,
        options: ImportOptions,
        on_progress: Callable[[Import], None] = lambda record: None,
        on_bad_row: Callable[[BadRow], None] = lambda row: None,
    ) -> None:
        self._database = database
        self._record = record
        self._options = options
        self._on_progress = on_progress
        self._on_bad_row = on_bad_row
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        with database.reading() as session:
            self._identity, self._profile = Identity.load(session), Profile.load(session)
            self._questions = all_questions(session)

    def run(self, source: str) -> None:
        """The record holds the outcome, whether this returns or raises."""
        self._record.state = ImportState.READING
        try:
            with ExitStack() as cleanup:
                rows, entries = (cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(2))
                fingerprint = Fingerprint(self._identity)
                _put_aside(self._read(source), rows)
                _put_aside(self._checked(rows, fingerprint), entries)
                if not self._options.check_only:
                    self._store(_taken_back(entries), fingerprint)
            self._record.state = ImportState.DONE
        except Refusal as refusal:
            self._note(masked(str(refusal)))
            raise
        except Exception as error:
            fault = "The import stopped on a fault. Try again, or run `oletalk import` to see why."
            self._note(str(DiskFull()) if is_disk_full(error) else fault)
            raise
        finally:
            if self._record.state != ImportState.DONE:
                self._record.state = ImportState.FAILED
            self._save()

    def _read(self, source: str) -> Iterator[tuple[int, dict[str, str]]]:
        fields = [*OPTIONAL_FIELDS, *(name for one in self._questions for name in label_columns(one.key))]
        name, columns = self._record.name, self._options.columns
        rows = read_rows(
            source, ["text"], fields, columns, on_bad_row=self._reject, name=name, aliases=ALIASES
        )
        for count, row in enumerate(rows, 1):
            if count == 1:
                self._note_unused_columns(row)
            if count > MAX_ROWS:
                raise Refusal(f"{name} has over {MAX_ROWS:,} rows. Split it into several files.")
            self._record.rows = count
            self._show_progress()
            yield row.number, row.fields

    def _checked(self, rows: IO[bytes], fingerprint: Fingerprint) -> Iterator[ImportEntry]:
        order = self._options.date_order or date_order(date_in(row) for _, row in _taken_back(rows))
        zone = ZoneInfo(self._options.time_zone or self._profile.time_zone)
        interpreter = Interpreter(self._questions, self._profile.country, zone, order)
        good = undated = 0
        for number, row in _taken_back(rows):
            try:
                entry = interpreter.entry(row)
            except AmbiguousDate as doubt:
                advice = "Or say which with --date-order dmy or mdy."
                raise BadRow(self._record.name, number, f"{doubt} {advice}") from None
            except Refusal as problem:
                self._reject(BadRow(self._record.name, number, str(problem)))
            else:
                good, undated = good + 1, undated + (not entry.sent_at)
                fingerprint.add(entry)
                self._show_progress()
                yield entry
        self._record.rows = good
        if not good:
            raise Refusal(f"{self._record.name} has no row that can be imported.")
        if undated:
            self._note(f"Rows with no date, which stay out of charts of time: {undated:,}.")

    def _store(self, entries: Iterable[ImportEntry], fingerprint: Fingerprint) -> None:
        record = self._record
        record.file_key, record.fingerprint = self._file_key(fingerprint), fingerprint.summary()
        record.state = ImportState.STORING
        self._save()
        keyed = (self._keyed(entry, key) for entry, key in zip(entries, fingerprint.row_keys(), strict=True))
        # SQLite has one writer. Beside a server, writes are short and leave it free for half of the time.
        shared = self._database.file and line_is_running(self._database)
        for batch in _batches(keyed, _BATCH_ROWS_BESIDE_A_SERVER if shared else _BATCH_ROWS):
            began = time.monotonic()
            added, labels = self._database.transact(partial(store_entries, entries=batch))
            record.added += added
            record.repeats += len(batch) - added
            record.labels += labels
            if shared:
                time.sleep(time.monotonic() - began)
            self._show_progress()

    def _file_key(self, fingerprint: Fingerprint) -> str:
        if self._options.as_new:
            return secrets.token_hex(4)
        known = select(Import.name, Import.file_key, Import.fingerprint).where(
            Import.fingerprint.is_not(None)
        )
        with self._database.reading() as session:
            earlier = session.execute(known.order_by(Import.id.desc())).all()
        digest = fingerprint.digest()
        for name, key, summary in sorted(earlier, key=lambda row: row.fingerprint["digest"] != digest):
            if summary and fingerprint.continues(summary, same_name=name == self._record.name):
                self._note(f"This file was imported before, as {name}. Its rows are not added twice.")
                return str(key)
        return digest[:8]

    def _keyed(self, entry: ImportEntry, row_key: str) -> ImportEntry:
        """A row that names no sender is a person of its own."""
        provider_id = entry.provider_id or f"import-{self._record.file_key}-{row_key}"
        sender = entry.sender or f"row:{provider_id}"
        if self._options.keep_apart and entry.sender and not _PSEUDONYM.fullmatch(sender):
            sender = kept_apart(self._identity, sender)
        return entry._replace(provider_id=provider_id, sender=sender)

    def _reject(self, row: BadRow) -> None:
        self._record.bad_rows += 1
        self._on_bad_row(row)
        if self._record.bad_rows <= BAD_ROWS_KEPT:
            self._record.problems = [*self._record.problems, (row.number, masked(row.problem))]
        if self._record.bad_rows >= MAX_BAD_ROWS:
            raise Refusal(
                f"{MAX_BAD_ROWS:,} rows are bad, so nothing was imported. Check the file's columns."
            )

    def _note_unused_columns(self, row: Row) -> None:
        if unused := [name[:40] for name in row.unread if name not in DEFINITIONS["message_log"].fields][:20]:
            self._note(f"Columns that were not read: {masked(', '.join(unused))}.")

    def _note(self, note: str) -> None:
        self._record.notes = [*self._record.notes, note]

    def _show_progress(self) -> None:
        if time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            self._save()
            self._on_progress(self._record)

    def _save(self) -> None:
        def save(session: Session) -> None:
            self._record.updated_at = now()
            session.merge(self._record)

        if not self._options.check_only:
            self._database.transact(save)


def line_is_running(database: Database) -> bool:
    lock = LeaderLock(database, HOUSEKEEPING_LOCK)
    try:
        return not lock.hold()
    finally:
        lock.leave()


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


def _put_aside(items: Iterator[Any], file: IO[bytes]) -> None:
    """The file has no name, so nothing but this process writes what `_taken_back` unpickles."""
    while batch := list(islice(items, _BATCH_ROWS)):
        pickle.dump(batch, file)


def _taken_back(file: IO[bytes]) -> Iterator[Any]:
    end = file.seek(0, 2)
    file.seek(0)
    while file.tell() < end:
        yield from pickle.load(file)


def _batches(entries: Iterable[ImportEntry], size: int) -> Iterator[list[ImportEntry]]:
    batch: list[ImportEntry] = []
    characters = 0
    for entry in entries:
        batch.append(entry)
        characters += len(entry.text)
        if len(batch) == size or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
