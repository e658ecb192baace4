"""What groups are made of, their limits, and what one is called until a person names it."""

from collections.abc import Sequence
from typing import NamedTuple

SET_APART = "Greetings and noise"
MOST_GROUPS = 100
MOST_MESSAGES = 50_000
MOST_WORDS = 8
_WORDS_IN_A_NAME = 3


class Contribution(NamedTuple):
    id: int
    text: str
    variety: str
    person: int


def name_from(words: Sequence[str], number: int) -> str:
    return ", ".join(words[:_WORDS_IN_A_NAME]) or f"Group {number}"
