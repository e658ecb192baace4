"""What the server asks of the process that ranks messages, and what it is told."""

from typing import NamedTuple

from pydantic import BaseModel

MOST_MESSAGES = 50_000
"""Of a larger episode, only the latest are offered."""


class OfferRequest(BaseModel):
    question: str
    episode: str
    like: int | None = None
    words: list[str] = []
    skipped: list[int] = []
    has_coded: bool = False
    """Only tells that there is something to learn. It gets no offer."""


class RankedText(NamedTuple):
    message_id: int
    copies: int
    suggested: list[str]


class CodingProgress(BaseModel):
    messages: int
    coded: int
    texts_left: int
    by_code: dict[str, int]
    is_reading: bool


class CodingOffer(BaseModel):
    candidates: list[RankedText]
    progress: CodingProgress
