"""What must be known of a text at once, even when analysis is down: its mask, any keyword, any danger."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from services.channels import Wish
from services.consent import Keywords
from services.language.masking import masked
from services.urgency import Urgency


class Screened(NamedTuple):
    masked_text: str
    wish: Wish | None
    danger: str | None


class Screen(NamedTuple):
    """The team's choices at one moment."""

    keywords: Keywords
    urgency: Urgency

    @classmethod
    def load(cls, session: Session) -> "Screen":
        return cls(Keywords.load(session), Urgency.load(session))

    def read(self, text: str, *, for_danger: bool = True) -> Screened:
        text = self.keywords.without_prefix(text)
        danger = self.urgency.matcher.match(text) if for_danger else None
        return Screened(masked(text), self.keywords.wish_in(text), danger)
