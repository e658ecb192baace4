"""What a row of a file means."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

import orjson

from models.base import now
from models.log import Direction, Kind, Status
from services.channels import IMPORTED_LINE
from services.contacts.addresses import canonical_address
from services.inbox.tags import MOST_TAGS, tag_name
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import storable
from services.questions.catalogue import Question
from services.tables import DateOrder, parse_date
from services.tables.labels import tidied

MAX_TEXT_CHARACTERS = 10_000
MAX_NAME_CHARACTERS = 200
_MAX_CHANNEL_CHARACTERS = 30
_CLOCK_ERROR = timedelta(days=1)

_DIRECTIONS = {
    Direction.IN: re.compile(r"|in|inbound|incoming|received", re.IGNORECASE),
    Direction.OUT: re.compile(r"out|outbound.*|outgoing|sent", re.IGNORECASE),
}
_KINDS = {kind.value: kind for kind in Kind}
_FINAL_STATUSES = (
    Status.SENT,
    Status.DELIVERED,
    Status.READ,
    Status.FAILED,
    Status.EXPIRED,
    Status.CANCELLED,
)
_MAY_HAVE_NO_TEXT = (Kind.MEDIA, Kind.LOCATION)
_CLOCK_TIME = re.compile(r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\.\d+)?\s*(?:[ap]\.?m\.?)?", re.IGNORECASE)
_MANGLED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_ROW_ID = re.compile(r"[0-9]{1,18}")


class ImportEntry(NamedTuple):
    text: str
    sender: str
    sent_at: datetime | None
    provider_id: str
    exported_id: int | None
    channel: str
    kind: str
    reply_status: str | None  # None for an incoming message
    labels: list[tuple[str, str]]
    tags: list[str]


def date_in(row: dict[str, str]) -> str:
    date, time = row["date"].strip(), row["time"].strip()
    if _CLOCK_TIME.fullmatch(time):
        return f"{date} {time}" if date and ":" not in date else date
    return date or row["created_at"].strip() or time


@dataclass(frozen=True)
class Interpreter:
    questions: Sequence[Question]
    country: str
    zone: tzinfo
    order: DateOrder | None

    def entry(self, row: dict[str, str]) -> ImportEntry:
        """A refusal says what is wrong with the row."""
        text, kind = storable(row["text"].rstrip("\0")), _KINDS.get(row["kind"], Kind.TEXT)
        if not text.strip() and kind not in _MAY_HAVE_NO_TEXT:
            raise Refusal("it has no text.")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise Refusal(f"its text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
        outgoing = _direction(row["direction"]) == Direction.OUT
        status = row["status"].strip().lower()
        return ImportEntry(
            text=text,
            sender=_address(_name(row, "to" if outgoing and row["to"] else "from"), self.country),
            sent_at=self._moment(row),
            provider_id=_name(row, "provider_id"),
            exported_id=int(row["id"]) if _ROW_ID.fullmatch(row["id"]) else None,
            channel=_channel(row["channel"]),
            kind=kind.value,
            reply_status=(status if status in _FINAL_STATUSES else Status.UNKNOWN.value)
            if outgoing
            else None,
            labels=[] if outgoing else self._labels(row),
            tags=_tags(row["tags"]) if row["tags"] else [],
        )

    def _moment(self, row: dict[str, str]) -> datetime | None:
        if not (written := date_in(row)):
            return None
        zone = UTC if written == row["created_at"].strip() else self.zone  # as it is in message_log
        moment = parse_date(written, self.order, zone)
        if moment > now() + _CLOCK_ERROR:
            raise Refusal(f"its date, {moment:%-d %B %Y}, is in the future.")
        return moment

    def _labels(self, row: dict[str, str]) -> list[tuple[str, str]]:
        """An export also holds the models' own answers, which they must not learn from."""
        return [
            (question.key, _option(question, label))
            for question in self.questions
            if (label := row[question.key].strip()) and row[f"{question.key}_source"].lower() != "model"
        ]


@lru_cache(maxsize=1024)
def _option(question: Question, label: str) -> str:
    with suppress(Refusal):
        return question.option(label)
    return question.option(tidied(label))


def _name(row: dict[str, str], field: str) -> str:
    value = row[field].strip()
    if len(value) > MAX_NAME_CHARACTERS:
        raise Refusal(f"its “{field}” is over {MAX_NAME_CHARACTERS} characters. Check the column.")
    if _MANGLED_NUMBER.fullmatch(value):
        raise Refusal(
            f"its “{field}” is {value}: a spreadsheet has dropped its digits. "
            "Format that column as text, or import the .xlsx file itself."
        )
    return storable(value)


_address = lru_cache(maxsize=4096)(canonical_address)


@lru_cache(maxsize=64)
def _channel(cell: str) -> str:
    return masked(storable(cell.strip())).lower()[:_MAX_CHANNEL_CHARACTERS] or IMPORTED_LINE


@lru_cache(maxsize=64)
def _direction(cell: str) -> Direction:
    for direction, spellings in _DIRECTIONS.items():
        if spellings.fullmatch(cell.strip()):
            return direction
    raise Refusal("its direction is neither in nor out.")


def _tags(cell: str) -> list[str]:
    """A JSON list, as an export has, or names between commas or semicolons."""
    names = re.split("[,;]", cell)
    with suppress(orjson.JSONDecodeError):
        if isinstance(listed := orjson.loads(cell), list) and all(isinstance(name, str) for name in listed):
            names = listed
    if len(names) > MOST_TAGS:
        raise Refusal(f"It has more than {MOST_TAGS} tags.")
    return [tag_name(storable(name)) for name in names if name.strip()]
