"""What must be known of a text at once, even when analysis is down: its mask, any request, any danger."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from services.contacts.keywords import ConsentRequest, Keywords
from services.danger.phrase_lists import PhraseLists
from services.language.masking.rules import masked


class Screened(NamedTuple):
    masked_text: str
    request: ConsentRequest | None
    danger: str | None


class Screen(NamedTuple):
    """The team's choices at one moment."""

    keywords: Keywords
    phrase_lists: PhraseLists

    @classmethod
    def load(cls, session: Session) -> "Screen":
        return cls(Keywords.load(session), PhraseLists.load(session))

    def read(self, text: str, *, for_danger: bool = True) -> Screened:
        text = self.keywords.without_prefix(text)
        danger = self.phrase_lists.matcher.match(text) if for_danger else None
        return Screened(masked(text), self.keywords.request_in(text), danger)
