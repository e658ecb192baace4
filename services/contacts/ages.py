"""Ages. What is kept is when a person was born, to the nearest year, so an age never goes stale."""

from datetime import UTC, datetime
from itertools import pairwise

from sqlalchemy import ColumnElement, and_, false

from models.base import now
from models.fields import FieldValue

YEAR = 31_556_952  # seconds
YOUNGEST, OLDEST, ADULT = 5, 110, 18
BANDS = {"under 18": 0, "18-24": ADULT, "25-34": 25, "35-44": 35, "45-54": 45, "55+": 55}
"""The age at which each begins. They are fixed: two sets of bands, compared, would tell more than either."""
_SPANS = dict(zip(BANDS, pairwise([*BANDS.values(), None]), strict=True))
_EARLIEST_YEAR = 1900


def birth(value: str, at: datetime) -> int | None:
    """From an age or a year of birth, in digits. None if nobody who writes could be that old."""
    if not (value.isascii() and value.isdecimal() and len(value) <= 4):
        return None
    if (number := int(value)) >= _EARLIEST_YEAR:
        born = int(datetime(number, 7, 2, tzinfo=UTC).timestamp())
    else:
        born = int(at.timestamp()) - number * YEAR - YEAR // 2
    return born if YOUNGEST <= age(born, at) <= OLDEST else None


def age(born: int, at: datetime) -> int:
    return (int(at.timestamp()) - born) // YEAR


def band(born: int, at: datetime) -> str:
    years = max(age(born, at), 0)
    return next(name for name, first in reversed(BANDS.items()) if years >= first)


def minor_mark(born: int | None) -> str | None:
    """A birthday is known only to half a year either way, and whoever may be a child counts as one."""
    if born is None or age(born + YEAR // 2, now()) >= ADULT:
        return None
    return f"Under {ADULT}" if age(born, now()) < ADULT else f"May be under {ADULT}"


def in_band(name: str, unix_time: ColumnElement[int] | int, since: int | None = None) -> ColumnElement[bool]:
    """At that time, or at any time from `since` up to it."""
    if name not in _SPANS:
        return false()
    first, next_first = _SPANS[name]
    old_enough = [FieldValue.born <= unix_time - first * YEAR] if first else []
    young_enough = [FieldValue.born > (since or unix_time) - next_first * YEAR] if next_first else []
    return and_(*old_enough, *young_enough)
