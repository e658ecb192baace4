"""What a saved reply holds, and its limits."""

import hashlib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from services.errors import explained
from services.language.errors import Refusal

LONGEST_TITLE = 200
LONGEST_WORDING = 4096  # Telegram's limit, the highest of any channel
MOST_EXAMPLES = 5000

Wording = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_WORDING)]


class Purpose(StrEnum):
    ANSWER = "answer"  # offered when it fits the message
    NEUTRAL = "neutral"  # also offered when nothing fits
    HELPLINE = "helpline"  # also offered first in an urgent thread


class Content(BaseModel, from_attributes=True):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TITLE)]
    purpose: Purpose = Purpose.ANSWER
    cheerful: bool = False
    examples: list[Wording] = Field([], max_length=MOST_EXAMPLES)
    wordings: dict[Annotated[str, Field(max_length=40)], Wording]
    unchecked: list[str] = []

    @classmethod
    def checked(cls, fields: dict[str, Any]) -> Self:
        if not fields["wordings"]:
            raise Refusal("The reply has no wording. Write it in at least one variety.")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise Refusal(explained(error)) from None


def questions_of(replies: Iterable[tuple[int, str, list[str]]]) -> Iterator[tuple[int, str]]:
    """What each numbered reply is matched by: its examples or, with none, its title."""
    return ((number, text) for number, title, examples in replies for text in examples or [title])


def title_for(wording: str) -> str:
    """A title for a reply that was given none. Different wordings get different titles."""
    title = " ".join(wording.split())
    if len(title) <= LONGEST_TITLE:
        return title
    return f"{title[: LONGEST_TITLE - 10]}… {hashlib.sha256(title.encode()).hexdigest()[:8]}"
