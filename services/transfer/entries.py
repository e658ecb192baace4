"""What a row of a file means."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from time import time
from typing import NamedTuple

import orjson

from models.base import now
from models.log import Direction, Kind, Status
from services.channels import CHANNEL_NAMES, IMPORTED_LINE
from services.contacts.addresses import canonical_address
from services.contacts.field_reading import read_value
from services.contacts.fields import FieldDefinition
from services.inbox.tags import MOST_TAGS, tag_name
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import storable
from services.questions.catalogue import Question
from services.tables import DateOrder, parse_date
from services.tables.labels import tidied
from services.tables.log_columns import ADDRESS_SEPARATOR

MAX_TEXT_CHARACTERS = 10_000
MAX_NAME_CHARACTERS = 200
UNNAMED = "row:"  # before the made-up address of a row that names no sender
PSEUDONYM = re.compile(r"(?=.*[a-z])[a-z0-9]{4}-[a-z0-9]{4}-[a-z0-9]{4}")  # an export's name for a sender
_MAX_CHANNEL_CHARACTERS = 30
_CLOCK_ERROR_SECONDS = 86_400

_DIRECTIONS = {
    Direction.IN: re.compile(r"|in|inbound|incoming|received", re.IGNORECASE),
    Direction.OUT: re.compile(r"out|outbound.*|outgoing|sent", re.IGNORECASE),
}
_KINDS = {kind.value for kind in Kind}
_CHANNELS = {name.lower(): channel for channel, name in reversed(CHANNEL_NAMES.items())}
_FINAL_STATUSES = (
    Status.SENT,
    Status.DELIVERED,
    Status.READ,
    Status.FAILED,
    Status.EXPIRED,
    Status.CANCELLED,
)
_MAY_HAVE_NO_TEXT = (Kind.MEDIA, Kind.LOCATION)
_OPTED_OUT = dict.fromkeys("yes y true 1".split(), True) | dict.fromkeys("no n false 0".split(), False)
_MANGLED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_NUMBER_OR_ID = re.compile(r"[\d:]")  # which "Total" is not
_WHOLE_NUMBER = re.compile(r"^(\d+)[.,]0+$")  # as programs write a column of numbers that has gaps
_ROW_ID = re.compile(r"[0-9]{1,18}")

Pairs = Sequence[tuple[str, str]]


class ImportEntry(NamedTuple):
    """It holds plain values alone, which are quick to put aside."""

    provider_id: str
    sender: str
    other_addresses: tuple[str, ...]
    text: str
    timestamp: float | None
    exported_id: int | None
    channel: str
    kind: str  # empty for a row that gives a person, and no message
    reply_status: str | None  # None for an incoming message
    labels: Pairs
    predictions: Pairs  # answers that an export says are the model's, by `pack`
    pack: str
    tags: Sequence[str]
    values: Pairs  # of the person's fields
    opted_out: bool

    @property
    def sent_at(self) -> datetime | None:
        return None if self.timestamp is None else datetime.fromtimestamp(self.timestamp, UTC)


def date_in(row: Mapping[str, str]) -> str:
    return row["date"].strip() or row["created_at"].strip() or row["time"].strip()


@dataclass(frozen=True)
class Interpreter:
    questions: Sequence[Question]
    fields: Mapping[str, FieldDefinition]
    """By the name that each has in a row."""
    country: str
    zone: tzinfo
    order: DateOrder | None
    of_people: bool
    with_opt_outs: bool

    def entry(self, row: Mapping[str, str], left_out: list[str]) -> ImportEntry:
        """A refusal says what is wrong with the row. `left_out` is told of each cell that is only dropped."""
        text, kind = self._text(row)
        outgoing = _is_outgoing(row["direction"])
        names = _name(row, "to" if outgoing and row["to"] else "from").split(ADDRESS_SEPARATOR)
        sender, *others = [_address(name, self.country) for name in names]
        if self.of_people and not _NUMBER_OR_ID.search(sender):
            raise Refusal("it has no phone number or chat id.")
        status, moment = row["status"].strip().lower(), self._moment(row)
        reply_status = status if status in _FINAL_STATUSES else Status.UNKNOWN.value
        labels, predictions = self._labels(row, left_out) if self.questions and not outgoing else ((), ())
        return ImportEntry(
            _name(row, "provider_id"),
            sender,
            tuple(others),
            text,
            moment.timestamp() if moment else None,
            int(row["id"]) if row["id"] and _ROW_ID.fullmatch(row["id"]) else None,
            channel_called(row["channel"]),
            kind,
            reply_status if outgoing else None,
            labels,
            predictions,
            row["pack"],
            _tags(row["tags"], left_out) if row["tags"] else (),
            self._values(row, moment, left_out) if self.fields and sender else (),
            self.with_opt_outs and bool(row["opted_out"]) and _has_opted_out(row["opted_out"]),
        )

    def _text(self, row: Mapping[str, str]) -> tuple[str, str]:
        if self.of_people:
            return "", ""
        text, kind = storable(row["text"].rstrip("\0")), row["kind"] if row["kind"] in _KINDS else "text"
        if not text.strip() and kind not in _MAY_HAVE_NO_TEXT:
            raise Refusal("it has no text.")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise Refusal(f"its text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
        return text, kind

    def _moment(self, row: Mapping[str, str]) -> datetime | None:
        if not (written := date_in(row)):
            return None
        clock = row["time"].strip()
        moment = parse_date(written, self.order, self.zone, "" if clock == written else clock)
        if moment.timestamp() > time() + _CLOCK_ERROR_SECONDS:
            raise Refusal(f"its date, {moment:%-d %B %Y}, is in the future.")
        return moment

    def _labels(self, row: Mapping[str, str], left_out: list[str]) -> tuple[Pairs, Pairs]:
        """An export also holds the models' own answers, which they must not learn from."""
        labels: list[tuple[str, str]] = []
        predictions: list[tuple[str, str]] = []
        for question in self.questions:
            by_model = row[f"{question.key}_source"].strip().lower() == "model"
            try:
                if label := _label(question, row[question.key].strip()):
                    (predictions if by_model else labels).append((question.key, label))
            except Refusal as problem:
                left_out.append(str(problem))
        return labels, predictions

    def _values(self, row: Mapping[str, str], moment: datetime | None, left_out: list[str]) -> Pairs:
        values = []
        for name, field in self.fields.items():
            if cell := _WHOLE_NUMBER.sub(r"\1", storable(row[name].strip())):
                if value := read_value(field, cell, moment or now()):
                    values.append((field.key, value))
                else:
                    left_out.append(f"its {field.name} cannot be read, or is not on the line's list.")
        return values


@lru_cache(maxsize=1024)
def _label(question: Question, cell: str) -> str | None:
    with suppress(Refusal):
        return question.read_cell(cell)
    return question.read_cell(tidied(cell))


def _name(row: Mapping[str, str], field: str) -> str:
    if not (value := row[field].strip()):
        return ""
    if len(value) > MAX_NAME_CHARACTERS:
        raise Refusal(f"its “{field}” is over {MAX_NAME_CHARACTERS} characters. Check the column.")
    if "+" in value[1:] and any(
        map(_MANGLED_NUMBER.fullmatch, value.replace(":", ADDRESS_SEPARATOR).split(ADDRESS_SEPARATOR))
    ):
        raise Refusal(
            f"its “{field}” is {value}: a spreadsheet has dropped its digits. "
            "Format that column as text, or import the .xlsx file itself."
        )
    return storable(value)


_address = lru_cache(maxsize=16_384)(canonical_address)


@lru_cache(maxsize=64)
def channel_called(cell: str) -> str:
    """By its key, or by the name that the console shows."""
    name = masked(storable(cell.strip())).lower()[:_MAX_CHANNEL_CHARACTERS]
    return name if name in CHANNEL_NAMES else _CHANNELS.get(name, name or IMPORTED_LINE)


@lru_cache(maxsize=64)
def _is_outgoing(cell: str) -> bool:
    for direction, spellings in _DIRECTIONS.items():
        if spellings.fullmatch(cell.strip()):
            return direction == Direction.OUT
    raise Refusal("its direction is neither in nor out.")


def _has_opted_out(cell: str) -> bool:
    if (answer := cell.strip().lower() or "no") not in _OPTED_OUT:
        raise Refusal("its “opted_out” is neither yes nor no.")
    return _OPTED_OUT[answer]


def _tags(cell: str, left_out: list[str]) -> list[str]:
    """A JSON list, as an export has, or names between commas or semicolons."""
    names = re.split("[,;]", cell)
    with suppress(orjson.JSONDecodeError):
        if isinstance(listed := orjson.loads(cell), list) and all(isinstance(name, str) for name in listed):
            names = listed
    if len(names) > MOST_TAGS:
        left_out.append(f"it has more than {MOST_TAGS} tags.")
    tags = []
    for name in filter(str.strip, names[:MOST_TAGS]):
        try:
            tags.append(tag_name(storable(name)))
        except Refusal as problem:
            left_out.append(str(problem))
    return tags
