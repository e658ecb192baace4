"""An import from end to end: the whole file is read and checked, then matched, then stored."""

import gc
import marshal
import math
import secrets
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from hashlib import file_digest
from operator import attrgetter
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.insights import Import, ImportedMessage, ImportState
from services.contacts.aliases import kept_apart
from services.contacts.keywords import Keywords
from services.core.disk import DiskFull, is_disk_full
from services.core.preferences import Identity, Profile
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.tables import BadRow, DateOrder, date_order, read_rows
from services.tables.dates import AmbiguousDate
from services.tables.reader import WINDOWS_1252
from services.tables.rows import Heading
from services.transfer import matching
from services.transfer.annotations import OVERRULED, UNCERTAIN
from services.transfer.columns import Columns, is_export, unread_columns
from services.transfer.entries import PSEUDONYM, UNNAMED, ImportEntry, Interpreter, date_in
from services.transfer.pace import PacedWriter
from services.transfer.previews import ImportPreview, SampleRow
from services.transfer.records import ImportOptions, turn_to_import
from services.transfer.staging import StagedRow, Staging
from services.transfer.storage import ImportBatch, foreseen, store_rows

MAX_ROWS = 10_000_000
MAX_BAD_ROWS = 10_000
BAD_ROWS_KEPT = 100
SAMPLE_ROWS = 8
_ROWS_AT_ONCE = 500
_CHARACTERS_IN_A_ROW = 300  # a longer text counts as several rows of a batch
_PROGRESS_SECONDS = 1
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # more than a batch makes, or each is searched for cycles many times
_COUNTED = ("added", "corrected", "labels", "people")
_NOTES = {
    "undated": "Rows with no date, which stay out of charts of time: {:,}.",
    "too old": "Messages older than the line keeps, which it will soon delete: {:,}. To keep them, an admin "
    "must raise “Days to keep messages”, under Settings → Privacy.",
    "unnamed": "Rows that name no sender, and so each count as a person: {:,}.",
    "local": "Rows whose number has no country code, and cannot be given one: {:,}. They will not be matched "
    "with people who text the line. Check the line's country, under Settings.",
    "dropped": "Cells that cannot be read, and are left out of their rows: {:,}.",
    "opted out": "People who have opted out: {:,}.",
    UNCERTAIN: "Answers marked “model” that differ from the line's: {:,}. They were not applied, since the "
    "model may have changed. If they are yours, empty their source cells and import the file again.",
    OVERRULED: "Labels that were not applied, since people are deciding or have decided them here: {:,}.",
}


class Importer(ExitStack):
    """Call `read`, then `preview` or `store` or both. The record holds the outcome, even if one raises."""

    def __init__(
        self,
        database: Database,
        record: Import,
        options: ImportOptions,
        on_progress: Callable[[Import], None] = lambda record: None,
        on_bad_row: Callable[[BadRow], None] = lambda row: None,
    ) -> None:
        super().__init__()
        self.record, self.heading = record, Heading()
        self._database, self._options = database, options
        self._on_progress, self._on_bad_row = on_progress, on_bad_row
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        self._counts: Counter[str] = Counter()
        self._read: set[str] = set()  # the fields that the file has
        self._messages_done = 0
        with database.reading() as session:
            self._identity, self._profile = Identity.load(session), Profile.load(session)
            self._columns, self._keywords = Columns.load(session), Keywords.load(session)
        self._staging = Staging(self._identity)
        self.callback(self._staging.close)
        self.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def read(self, source: str) -> None:
        self.record.state = ImportState.READING
        with self._recorded(), tempfile.TemporaryFile() as aside:
            dates = map(date_in, _put_aside(self._rows(source), aside))
            order = self._options.date_order or date_order(dates)
            for _ in dates:
                pass
            self._staging.fill(self._entries(_taken_back(aside), self._interpreter(order)))
            if not self.record.rows:
                raise Refusal(f"{self.record.name} has no row that can be imported.")
        self.record.fingerprint = {
            "texts": self._staging.texts_digest,
            "bytes": _contents_digest(source, self._identity),
        }
        if unread := unread_columns(self.heading):
            self._note(f"Columns that were not read: {masked(', '.join(unread))}.")
        if self.heading.product:
            self._note(f"Read as {self.heading.product}.")
        if self.heading.writers and not self._options.staff:
            guess = "One writer is" if self.heading.staff else "No writer is"
            self._note(f"{guess} taken to be staff. Or name the staff with --staff NAME.")
        for reason, number in self.heading.left_out.items():
            self._note(f"{reason}, which are left out: {number:,}.")
        self._note_counts()

    def preview(self) -> ImportPreview:
        """What storing would do."""
        self._match()
        rows = self._staged()
        while batch := _batch(rows, _ROWS_AT_ONCE):
            with self._database.reading() as session:
                self._count(batch, foreseen(session, ImportBatch.of(batch, None)))
            self._show_progress()
        sample = [SampleRow.of(entry, self._profile.zone) for entry in self._staging.first(SAMPLE_ROWS)]
        return ImportPreview.of(self.record, self.heading, sample)

    def store(self) -> None:
        for name in (*_COUNTED, "repeats"):
            setattr(self.record, name, 0)
        self.record.state = ImportState.WAITING
        with self._recorded(), turn_to_import(self._database, self._show_progress):
            self.record.state = ImportState.STORING
            self._save()
            if unfinished := matching.unfinished(self._match(), self.record.user_id):
                self._carry_on(unfinished)
            self._save()
            rows, writer = self._staged(), PacedWriter(self._database)
            while batch := _batch(rows, writer.rows):
                prepared = ImportBatch.of(batch, self._keywords)
                write = partial(store_rows, import_id=self.record.id, batch=prepared)
                self._count(batch, writer.transact(write))
                self._show_progress()
            self._note_counts()
            self.record.state = ImportState.DONE
            self._save()

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(error, Refusal):
                self._note(masked(str(error)))
            elif isinstance(error, Exception):
                fault = "The import stopped on a fault. Try again, or run `oletalk import` to see why."
                self._note(str(DiskFull()) if is_disk_full(error) else fault)
            self.record.state = ImportState.FAILED
            self._save()
            raise

    def _rows(self, source: str) -> Iterator[tuple[int, dict[str, str]]]:
        options, name, heading = self._options, self.record.name, None
        rows = read_rows(
            source,
            ["from" if options.of_people else "text"],
            self._columns.names,
            options.columns,
            on_bad_row=self._reject,
            name=options.file_name or name,
            aliases=self._columns.aliases,
            staff=options.staff,
            on_encoding=self._note_encoding,
        )
        for number, row in enumerate(rows, 1):
            if row.heading is not heading:
                self.heading = row.heading if number == 1 else self.heading
                self._read |= (heading := row.heading).read.keys()
            if number > MAX_ROWS:
                raise Refusal(f"{name} has over {MAX_ROWS:,} rows. Split it into several files.")
            if number % _ROWS_AT_ONCE == 0:
                self.record.rows = number
                self._show_progress()
            yield row.number, row.fields

    def _interpreter(self, order: DateOrder | None) -> Interpreter:
        of_people = self._options.of_people or self.heading.of_people
        if self._options.keep_apart and (of_people or "opted_out" in self._read):
            raise Refusal("Only an admin can import a list of people, or their opt-outs.")
        zone = "UTC" if is_export(self.heading) else self._options.time_zone or self._profile.time_zone
        return Interpreter(
            [question for question in self._columns.questions if question.key in self._read],
            {name: field for name, field in self._columns.fields.items() if name in self._read},
            self._profile.country,
            ZoneInfo(zone),
            order,
            of_people,
            with_opt_outs=self._columns.has_opt_outs,
        )

    def _entries(self, rows: Iterable[Any], interpreter: Interpreter) -> Iterator[ImportEntry]:
        counts, good = self._counts, 0
        days = self._profile.retention_days
        oldest_kept = (now() - timedelta(days)).timestamp() if days else -math.inf
        for number, row in rows:
            left_out: list[str] = []
            try:
                entry = interpreter.entry(row, left_out)
            except AmbiguousDate as doubt:
                advice = "Or say which with --date-order dmy or mdy."
                raise BadRow(self.record.name, number, f"{doubt} {advice}") from None
            except Refusal as problem:
                self._reject(BadRow(self.record.name, number, str(problem)))
                continue
            for reason in left_out:
                counts["dropped"] += 1
                self._report(BadRow(self.record.name, number, f"{reason} The rest of the row is kept."))
            if entry.kind and entry.timestamp is None:
                counts["undated"] += 1
            elif entry.kind and entry.timestamp is not None and entry.timestamp < oldest_kept:
                counts["too old"] += 1
            if not entry.sender:
                counts["unnamed"] += 1
            elif entry.sender[0] == "0":
                counts["local"] += 1
            if entry.opted_out:
                counts["opted out"] += 1
            if (good := good + 1) % _ROWS_AT_ONCE == 0:
                self._show_progress()
            yield entry
        self.record.rows = good

    def _match(self) -> list[matching.EarlierImport]:
        matcher = matching.RowMatcher(
            self._database, self._staging, self._options.keep_apart, self._show_progress
        )
        matcher.by_id()
        earlier = []
        if not self._options.as_new:
            with self._database.reading() as session:
                earlier = matching.earlier_imports(session, self._staging, self.record)
            matcher.by_content(earlier)
            matcher.mark_correctable()
        self.record.file_key, self._messages_done = matching.file_key(earlier), 0
        standing = [each for each in earlier if each.record.state != ImportState.UNDONE]
        if standing and matcher.found_in_the_same_file():
            self._note(
                f"This is taken as a new copy of {standing[0].record.name}, which was imported before."
            )
        copies = [each.record for each in standing if each.unchanged or each.same_texts]
        if copies and matcher.left_some_of_the_same_file():
            self._note(
                f"It is much like {copies[0].name}, but some rows differ in text, time or sender, and so are "
                "new messages. If they are corrections, undo that earlier import."
            )
        return earlier

    def _carry_on(self, unfinished: Import) -> None:
        def take_over(session: Session) -> None:
            session.execute(delete(Import).where(Import.id == self.record.id))
            its = ImportedMessage.import_id == unfinished.id, ImportedMessage.added
            self.record.added = session.scalar(select(func.count()).where(*its)) or 0
            self.record.people = unfinished.people

        self._database.transact(take_over)
        self.record.id = unfinished.id

    def _staged(self) -> Iterator[StagedRow]:
        """Each with an id and a sender. A row that names no sender is a person of its own."""
        prefix, run = f"{matching.MADE_UP}{self.record.file_key}", secrets.token_hex(8)
        for position, (entry, message_id, correctable, key) in enumerate(self._staging.by_date()):
            provider_id = entry.provider_id or (f"{prefix}-{key}" if key else f"{prefix}-{run}-{position}")
            sender = entry.sender or UNNAMED + provider_id
            if self._options.keep_apart and entry.sender and not PSEUDONYM.fullmatch(sender):
                sender = kept_apart(self._identity, sender)
            yield StagedRow(ImportEntry(provider_id, sender, *entry[2:]), message_id, correctable, key)

    def _count(self, batch: list[StagedRow], counts: Counter[str]) -> None:
        for name in _COUNTED:
            setattr(self.record, name, getattr(self.record, name) + counts.pop(name, 0))
        self._counts += counts
        self._messages_done += len(batch) if batch[0].entry.kind else 0
        self.record.repeats = max(0, self._messages_done - self.record.added)

    def _reject(self, row: BadRow) -> None:
        self.record.bad_rows += 1
        self._report(row)
        if self.record.bad_rows >= MAX_BAD_ROWS:
            raise Refusal(
                f"{MAX_BAD_ROWS:,} rows are bad, so nothing was imported. Check the file's columns."
            )

    def _report(self, row: BadRow) -> None:
        if self._counts["dropped"] <= MAX_BAD_ROWS:
            self._on_bad_row(row)
        if len(self.record.problems) < BAD_ROWS_KEPT:
            self.record.problems = [*self.record.problems, (row.number, masked(row.problem))]

    def _note_encoding(self, encoding: str) -> None:
        if encoding == WINDOWS_1252:
            self._note(
                "The file is not UTF-8, so it is read as Excel's plain CSV. If letters or emoji look wrong, "
                "or have become “?”, save it again as “CSV UTF-8”."
            )

    def _note_counts(self) -> None:
        for name, note in _NOTES.items():
            if number := self._counts.pop(name, 0):
                self._note(note.format(number))

    def _note(self, note: str) -> None:
        if note not in self.record.notes:
            self.record.notes = [*self.record.notes, note]

    def _show_progress(self) -> None:
        if time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            self._save()
            self._on_progress(self.record)

    def _save(self) -> None:
        if self.record.id:
            self.record.updated_at = now()
            values = {column: getattr(self.record, column.key) for column in Import.__table__.c}
            save = update(Import).where(Import.id == self.record.id).values(values)
            self._database.transact(lambda session: session.connection().execute(save))


def _contents_digest(source: str, identity: Identity) -> str:
    """A pipe can be read only once, so it is never known as the very same file."""
    if source == "-" or not Path(source).is_file():
        return secrets.token_hex(16)
    with Path(source).open("rb") as file:
        file.seek(0)
        return identity.hashed("imports", file_digest(file, "sha256").hexdigest())


def _put_aside(rows: Iterator[tuple[int, dict[str, str]]], file: IO[bytes]) -> Iterator[dict[str, str]]:
    """No date can be read until the whole column has shown the order of day and month."""
    while batch := _batch(rows, _ROWS_AT_ONCE, lambda row: row[1]["text"]):
        marshal.dump(marshal.dumps(batch), file)
        yield from (fields for _, fields in batch)


def _taken_back(file: IO[bytes]) -> Iterator[Any]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield from marshal.loads(marshal.load(file))


def _batch(
    rows: Iterator[Any], size: int, text: Callable[[Any], str] = attrgetter("entry.text")
) -> list[Any]:
    batch, room = [], size
    for row in rows:
        batch.append(row)
        if (room := room - 1 - len(text(row)) // _CHARACTERS_IN_A_ROW) <= 0:
            break
    return batch
