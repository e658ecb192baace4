"""The team's choices, of which each service declares its own, and the line's identity."""

import hmac
import secrets
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from models.base import now
from services.core.state import StoredValue


class Preferences(StoredValue):
    """One group of choices that the team makes."""


class Identity(StoredValue):
    """Made once, when the line is first opened."""

    key = "identity"
    secret: str = Field(default_factory=secrets.token_urlsafe, repr=False)
    created_at: datetime = Field(default_factory=now)

    def hashed(self, *parts: object) -> str:
        """A name for something that cannot be traced back to it without the line's secret."""
        keyed = self._keyed.copy()  # `hmac.digest` would hand over the interpreter for every message
        keyed.update(" ".join(map(str, parts)).encode())
        return keyed.hexdigest()[:32]

    @cached_property
    def _keyed(self) -> hmac.HMAC:
        return hmac.new(self.secret.encode(), digestmod="sha256")


class Profile(Preferences):
    key = "profile"
    name: str = Field("Oletalk", min_length=1, max_length=60)
    country: str = ""
    time_zone: str = "UTC"
    varieties: tuple[str, ...] = ()  # those that the line expects; empty for all
    retention_days: int | None = Field(None, ge=1, le=36_500)
    welcome: str = Field(
        "Welcome. Write in your own words, and a person will answer. "
        "Send PRIVACY to learn how your texts are used.",
        max_length=1000,
    )

    @field_validator("country")
    @classmethod
    def _known_country(cls, code: str) -> str:
        from phonenumbers import SUPPORTED_REGIONS

        if code and code.upper() not in SUPPORTED_REGIONS:
            raise ValueError(f"{code} is not a two-letter country code, such as KE or TT")
        return code.upper()

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name} is not a time zone, such as Africa/Nairobi") from None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)
