"""What an import would do. It quotes the file unmasked, so it goes only to whoever gave the file."""

from datetime import tzinfo
from typing import NamedTuple, Self

from pydantic import BaseModel

from models.insights import Import
from services.language.errors import Refusal
from services.tables.rows import Heading, MissingColumn
from services.transfer.entries import ImportEntry

_LONGEST_SHOWN = 200
_COUNTS = ("rows", "added", "repeats", "corrected", "people", "bad_rows", "problems", "notes")


class SampleRow(NamedTuple):
    time: str
    person: str
    direction: str
    text: str
    more: str

    @classmethod
    def of(cls, entry: ImportEntry, zone: tzinfo) -> Self:
        more = [f"{key}: {value}" for key, value in (*entry.labels, *entry.values)]
        more += [*(f"tag: {tag}" for tag in entry.tags), *["opted out"] * entry.opted_out]
        return cls(
            f"{entry.sent_at.astimezone(zone):%-d %b %Y, %H:%M}" if entry.sent_at else "",
            entry.sender,
            "reply" if entry.reply_status else "in" if entry.kind else "",
            entry.text[:_LONGEST_SHOWN] or (entry.kind and f"({entry.kind})"),
            ", ".join(more),
        )


class ImportPreview(BaseModel):
    refusal: str = ""
    columns: list[str]
    read: dict[str, str]
    writers: list[str]
    staff: list[str]
    sample: list[SampleRow]
    rows: int
    added: int
    repeats: int
    corrected: int
    people: int
    bad_rows: int
    problems: list[tuple[int, str]]
    notes: list[str]

    @classmethod
    def of(cls, record: Import, heading: Heading, sample: list[SampleRow]) -> Self:
        layout = {name: getattr(heading, name) for name in ("columns", "read", "writers", "staff")}
        return cls(sample=sample, **layout, **{name: getattr(record, name) for name in _COUNTS})

    @classmethod
    def refused(cls, record: Import, heading: Heading, refusal: Refusal) -> Self:
        columns = refusal.columns if isinstance(refusal, MissingColumn) else heading.columns
        changes = {"refusal": str(refusal), "columns": list(columns), "notes": []}
        return cls.of(record, heading, []).model_copy(update=changes)

    @property
    def forecast(self) -> str:
        if self.people:
            return f"People: {self.people:,}."
        return f"New: {self.added:,}. Already known: {self.repeats:,}. To be corrected: {self.corrected:,}."
