"""Which of a contact's values analysts may see beside the contact's pseudonym.

Common values can make a rare mix: many women write, and many people in Lamu, but one woman over 55 there.
So the fields are taken in order, and a value is disclosed only if five contacts share it and every value
before it. Once one is hidden so are the rest, or an analyst could piece together what different days show.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import func, not_, select
from sqlalchemy.orm import Session

from models.fields import IS_UNJUDGED, FieldValue
from models.log import Contact
from models.private import Address
from services.contacts.aliases import KEPT_APART
from services.contacts.fields import counted_fields
from services.insights.field_columns import FieldColumn, Numbers, gathered, holders, numbers_in
from services.language.text.anonymity import FEWEST_PEOPLE

_CONTACTS_AT_ONCE = 1000

Verdict = tuple[int, str, str | None, int | None, str | None]
"""The contact, the field, the value and time of birth that were judged, and what is disclosed."""


def common_enough(columns: Sequence[Numbers], apart: Numbers) -> Iterator[Numbers]:
    """Each column of group numbers, with 0 for those that must be hidden. Having no value is a group too."""
    alike = apart.astype(np.int64)
    for groups in columns:
        _, alike, sizes = np.unique(alike << 16 | groups, return_inverse=True, return_counts=True)
        yield np.where(sizes[alike] >= FEWEST_PEOPLE, groups, 0)


class Verdicts:
    def __init__(self, session: Session) -> None:
        self._fields = counted_fields(session)
        new = select(FieldValue.field, gathered(FieldValue.contact_id)).where(IS_UNJUDGED)
        unjudged = dict(session.execute(new.group_by(FieldValue.field)).all())
        self._columns = [FieldColumn(session, field) for field in self._fields]
        consenting = numbers_in(session.scalar(select(gathered(Contact.id)).where(not_(Contact.withdrawn))))
        everyone = np.arange((session.scalar(select(func.max(Contact.id))) or 0) + 1)
        counted = np.isin(everyone, consenting)
        # Or an analyst could import four made-up people with a rare mix, to see who else has it.
        theirs = select(gathered(Address.contact_id)).where(Address.address.startswith(KEPT_APART))
        apart = np.isin(everyone, numbers_in(session.scalar(theirs)))
        self._due = list(common_enough([column.today(everyone) * counted for column in self._columns], apart))
        self._changed = []
        for field, due in zip(self._fields, self._due, strict=True):
            which = FieldValue.field == field.key, FieldValue.disclosed.is_not(None)
            contacts, groups = holders(session, FieldValue.disclosed, field.groups, *which)
            shown = np.zeros_like(due)
            shown[contacts[contacts < len(shown)]] = groups[contacts < len(shown)]
            self._changed.append((shown != due) | np.isin(everyone, numbers_in(unjudged.get(field.key))))

    def changes(self) -> Iterator[list[Verdict]]:
        """Some contacts at a time, each with all of theirs."""
        changed = np.flatnonzero(np.any(self._changed, axis=0))
        for start in range(0, len(changed), _CONTACTS_AT_ONCE):
            some, verdicts = changed[start : start + _CONTACTS_AT_ONCE], list[Verdict]()
            for field, column, due, is_changed in zip(
                self._fields, self._columns, self._due, self._changed, strict=True
            ):
                names = [None, *field.groups]
                verdicts += [
                    (contact, field.key, *column.stored(contact), names[due[contact]])
                    for contact in some[is_changed[some]].tolist()
                ]
            yield sorted(verdicts)
