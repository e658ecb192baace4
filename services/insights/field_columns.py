"""Every contact's value in a field, as a NumPy column that is kept between requests.

A column is read whole only when `FieldsToken` changes. Values that have been set since are laid over it.
"""

import time
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast, func, select
from sqlalchemy.orm import Session

from models.fields import IS_UNJUDGED, FieldKind, FieldValue
from models.log import HAS_WITHDRAWN, Contact
from services.contacts import ages
from services.contacts.fields import FieldDefinition, FieldsToken
from services.insights.blocks import UNDATED
from services.language.text.anonymity import FEWEST_PEOPLE

Numbers = NDArray[Any]

_NEVER_BORN = -1000 * ages.YEAR
_BAND_AT = np.append(np.searchsorted([*ages.BANDS.values()], np.arange(200), "right"), 0).astype(np.uint16)

_kept: WeakKeyDictionary[object, dict[str, tuple[object, Numbers]]] = WeakKeyDictionary()


class FieldColumn:
    """A group's number is its place in `groups`, from 1. It is 0 for a contact with no value."""

    def __init__(self, session: Session, field: FieldDefinition) -> None:
        self.groups, self._now = field.groups, int(time.time())
        self._is_age = field.kind == FieldKind.AGE
        self._none = np.int64(_NEVER_BORN) if self._is_age else np.uint16(0)
        kept, version = _kept.setdefault(session.get_bind(), {}), (FieldsToken.load(session), self.groups)
        if field.key not in kept or kept[field.key][0] != version:
            kept[field.key] = (
                version,
                self._overlaid(session, np.array([self._none]), FieldValue.field == field.key),
            )
        unindexed = FieldValue.field + ""  # or SQLite would walk the whole field, and not the few new values
        self._values = self._overlaid(session, kept[field.key][1], IS_UNJUDGED, unindexed == field.key)

    def _overlaid(self, session: Session, under: Numbers, *which: ColumnElement[bool]) -> Numbers:
        """The last entry is for any later contact."""
        if self._is_age:
            pairs = select(gathered(FieldValue.contact_id), gathered(FieldValue.born)).where(*which)
            contacts, values = map(numbers_in, session.execute(pairs).one())
        else:
            contacts, values = holders(session, FieldValue.value, self.groups, *which)
        if not len(contacts):
            return under
        column = np.full(max(len(under), contacts.max() + 2), self._none)
        column[: len(under)], column[contacts] = under, values
        return column

    def at(self, contacts: Numbers, times: Numbers) -> Numbers:
        """Each contact's group at a time. An undated message takes today's age."""
        values: Numbers = self._values.take(contacts, mode="clip")
        if not self._is_age:
            return values
        years = (np.where(times == UNDATED, self._now, times) - values) // ages.YEAR
        bands: Numbers = _BAND_AT.take(years, mode="clip")
        return bands

    def today(self, contacts: Numbers) -> Numbers:
        return self.at(contacts, np.array(UNDATED))

    def common_groups(self, withdrawn: Numbers) -> list[str]:
        """To name any other would tell that it is rare."""
        counted = np.delete(np.arange(len(self._values)), withdrawn[withdrawn < len(self._values)])
        sizes = np.bincount(self.today(counted), minlength=len(self.groups) + 1)
        return [group for group, size in zip(self.groups, sizes[1:], strict=True) if size >= FEWEST_PEOPLE]

    def stored(self, contact: int) -> tuple[str | None, int | None]:
        """The choice or the time of birth that was read."""
        value = int(self._values.take(contact, mode="clip"))
        return (None, value) if self._is_age else (self.groups[value - 1] if value else None, None)


def holders(
    session: Session, name: SQLColumnExpression[str | None], groups: list[str], *which: ColumnElement[bool]
) -> tuple[Numbers, Numbers]:
    """The contacts of these rows, and the number of the group that each names."""
    numbers = {group: number for number, group in enumerate(groups, 1)}
    found = session.execute(select(name, gathered(FieldValue.contact_id)).where(*which).group_by(name)).all()
    each = [numbers_in(contacts) for _, contacts in found]
    named = np.array([numbers.get(group or "", 0) for group, _ in found], np.uint16)
    return np.concatenate([numbers_in(None), *each]), named.repeat(list(map(len, each)))


def withdrawn_contacts(session: Session) -> Numbers:
    return numbers_in(session.scalar(select(gathered(Contact.id)).where(HAS_WITHDRAWN)))


def gathered(column: SQLColumnExpression[int | None]) -> ColumnElement[str]:
    """As one text, so that Python takes its lock once and not once for each row."""
    return func.aggregate_strings(cast(column, Text), " ")


def numbers_in(text: str | None) -> Numbers:
    return np.fromstring(text or "", np.int64, sep=" ")
