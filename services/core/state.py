"""Small values that are kept in the database, so that every process sees them.

There are three kinds: the team's `Preferences`, a `JobState` and a `CacheToken`. They share one table.
"""

import secrets
from functools import lru_cache
from typing import ClassVar, Self, cast

from pydantic import BaseModel, ConfigDict
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.private import Preference

_ALL = select(Preference.name, Preference.value)


class StoredValue(BaseModel):
    """Kept as JSON under `key`. Until it is saved, its defaults apply."""

    model_config = ConfigDict(frozen=True)
    key: ClassVar[str]

    @classmethod
    def load(cls, session: Session) -> Self:
        # One query serves a whole transaction, however many values it asks for.
        if "stored_values" not in session.info:
            session.info["stored_values"] = dict(session.connection().execute(_ALL).all())
        return cast(Self, _parsed(cls, session.info["stored_values"].get(cls.key, "{}")))

    def save(self, session: Session) -> None:
        session.merge(Preference(name=self.key, value=self.model_dump_json()))
        session.flush()
        session.info.pop("stored_values", None)


@lru_cache(maxsize=64)
def _parsed(kind: type[StoredValue], stored: str) -> StoredValue:
    """Loading an unchanged value gives the same object, so its cached properties last."""
    return kind.model_validate_json(stored)


class JobState(StoredValue):
    """What a background job has to do, how far it has got, or what it found."""


class CacheToken(StoredValue):
    """Changes with some data, which tells every process to drop what it has built from that data."""

    token: str = ""

    @classmethod
    def renew(cls, session: Session) -> None:
        cls(token=secrets.token_hex(8)).save(session)
