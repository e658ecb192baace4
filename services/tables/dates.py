"""Dates as people and spreadsheets spell them. An ambiguous one is refused, never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from enum import StrEnum
from functools import partial

from services.language.errors import Refusal

_MAX_LENGTH = 80
_YEARS = range(1970, 2100)
_MONTHS_IN_YEAR = 12
EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_SECONDS_IN_DAY = 86_400

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([/.\- ])(\d{1,2})\2(\d{4}|\d{2})(?![\d:])")
_ANY_DATE = re.compile(r"^\d{1,4}([/.-])\d\d?\1\d{1,4}(?=,?[ T]\d),?")
_SHORT_HOUR = re.compile(r" (?=\d:\d\d(:\d\d)?$)")  # with a zero before it, the quick parser will do
_EXCEL_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3}|\d{6}|\.\d+)?")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")  # dateutil would read GMT+3 as POSIX does: west
_DOTTED_TIME = re.compile(r"(?<=\s)(\d{1,2})\.(\d\d)(?:\.(\d\d))?(?=\s*(?:[ap]\.?m\.?)?$)", re.IGNORECASE)
_HOURS_WORD = re.compile(r"(?<=\d)\s?(?:hrs?|hours|h)\b\.?", re.IGNORECASE)
_FRENCH_TIME = re.compile(r"(?<=\s\d)\s?h\s?(?=\d\d\b)|(?<=\s\d\d)\s?h\s?(?=\d\d\b)", re.IGNORECASE)
_PART_OF_A_DAY = re.compile(r"0[.,]\d{3,}")  # a spreadsheet's time, in a cell that has lost its format
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3}


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class AmbiguousDate(Refusal):
    """Nothing says whether the day or the month comes first."""


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a column settles, by holding a date such as 25/01/2024. None if it does not."""
    examples: dict[DateOrder, str] = {}
    for text in texts:
        if (found := _YEAR_LAST.search(text[:_MAX_LENGTH])) and (order := _only_order(found)):
            examples.setdefault(order, found[0])
    if len(examples) > 1:
        raise Refusal(
            f"The file has both {' and '.join(examples.values())}, so day and month cannot be told apart. "
            "Write its dates like 2024-01-25. Or say which is right with --date-order dmy or mdy."
        )
    return next(iter(examples), None)


def parse_date(text: str, order: DateOrder | None = None, zone: tzinfo = UTC, time: str = "") -> datetime:
    """The moment in UTC. `zone` and `time` are for a date that has none of its own."""
    text = " ".join(text.split())
    try:
        moment = _moment(text, order, zone)
        if time and not moment.tzinfo and moment.time() == datetime.min.time():
            text = f"{moment.date()} {_time_of_day(time)}"
            moment = _moment(text, order, zone)
        if moment.year not in _YEARS:
            raise ValueError(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, ArithmeticError) as error:
        raise Refusal(
            f"{text[:_MAX_LENGTH]!r} is not a whole date. Write it like 2024-01-25 or 2024-01-25 14:30."
        ) from error


def _time_of_day(cell: str) -> str:
    if _PART_OF_A_DAY.fullmatch(cell):
        return str(timedelta(seconds=round(float(cell.replace(",", ".")) * _SECONDS_IN_DAY)))
    return " ".join(_ANY_DATE.sub("", cell[:_MAX_LENGTH]).split()).lstrip("T")


def _moment(text: str, order: DateOrder | None, zone: tzinfo) -> datetime:
    if len(text) > _MAX_LENGTH:
        raise ValueError(text)
    if _EXCEL_SERIAL.fullmatch(text):
        return EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * _SECONDS_IN_DAY))
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    text = _YEAR_LAST.sub(lambda found: _year_first(found, order), text, count=1)
    if "h" in text or "H" in text:
        text = _HOURS_WORD.sub(_whole_hour, _FRENCH_TIME.sub(":", text))
    if "." in text:
        text = _DOTTED_TIME.sub(lambda time: ":".join(filter(None, time.groups())), text)
    try:
        return datetime.fromisoformat(_SHORT_HOUR.sub(" 0", text))
    except ValueError:
        return _spelled(text, zone)


def _whole_hour(word: re.Match[str]) -> str:
    """“19h” is 19:00, and “19:05 hrs” and “1905hrs” need nothing more."""
    return ":00" if len(word.string[: word.start()].rpartition(" ")[2]) <= 2 else ""


def _only_order(found: re.Match[str]) -> DateOrder | None:
    first, second = int(found[1]), int(found[3])
    if first > _MONTHS_IN_YEAR >= second:
        return DateOrder.DAY_FIRST
    return DateOrder.MONTH_FIRST if second > _MONTHS_IN_YEAR >= first else None


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(found[1]), int(found[3]), found[4]
    order = order or _only_order(found)
    if order is None and first != second and max(first, second) <= _MONTHS_IN_YEAR:
        raise AmbiguousDate(f"{found[0]!r} could be day first or month first. Write it like 2024-01-25.")
    day, month = (second, first) if order is DateOrder.MONTH_FIRST else (first, second)
    century = "" if len(year) == 4 else "19" if int(year) >= _YEARS.start % 100 else "20"
    return date(int(century + year), month, day).isoformat()


def _spelled(text: str, zone: tzinfo) -> datetime:
    from dateutil import parser

    text, offset = _NAMED_OFFSET.sub("", text), partial(_offset, zone)
    # dateutil fills what is missing from a default, so a whole date is one that no default changes.
    one, other = (
        parser.parse(text, default=datetime(year, month, month), tzinfos=offset)  # noqa: DTZ001
        for year, month in ((2000, 1), (2004, 3))
    )
    if one != other:
        raise ValueError(text)
    return one


def _offset(zone: tzinfo, name: str | None, seconds: int | None) -> int | None:
    """A name such as IST or AST has several meanings, but only one in the line's own zone."""
    if seconds is not None or name is None:
        return seconds
    for season in (datetime.now(zone).replace(month=month, day=15) for month in (1, 7)):
        if season.tzname() == name and (offset := season.utcoffset()) is not None:
            return int(offset.total_seconds())
    if name not in _ZONE_HOURS:
        raise Refusal(
            f"The time zone {name} is unknown or has several meanings. "
            "Write it like +03:00. Or name the zone with --time-zone, such as Asia/Kolkata."
        )
    return _ZONE_HOURS[name] * 3600
