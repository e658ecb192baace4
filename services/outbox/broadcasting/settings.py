"""What an admin sets for every broadcast."""

from datetime import datetime, time
from decimal import Decimal
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from services.core.preferences import Preferences, Profile

Price = Annotated[Decimal, Field(ge=0, le=100_000, decimal_places=6)]


class BroadcastSettings(Preferences):
    key = "broadcasts"
    approval_over: int = Field(100, ge=0, le=10_000_000)  # people
    quiet_from: time = time(21)
    quiet_until: time = time(8)  # the same time for both means no quiet hours
    currency: str = Field("", max_length=8)
    sms_price: Price | None = None  # of one part
    template_price: Price | None = None

    def is_quiet(self, clock: time) -> bool:
        if self.quiet_from <= self.quiet_until:
            return self.quiet_from <= clock < self.quiet_until
        return clock >= self.quiet_from or clock < self.quiet_until


def is_quiet_at(session: Session, moment: datetime) -> bool:
    return BroadcastSettings.load(session).is_quiet(moment.astimezone(Profile.load(session).zone).time())
