"""The starter varieties' names and relatives. A team's own varieties need no entry here."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from services.language.data import written
from services.language.errors import Refusal

UNDETERMINED = "und"
ENGLISH = "eng"


class Variety(NamedTuple):
    name: str
    standards: tuple[str, ...] = (ENGLISH,)
    """Standard languages that its speakers read, nearest first. Never another creole."""


STARTER_VARIETIES = {
    code: Variety(file["name"], tuple(file["standards"])) for code, file in written("variety.toml").items()
}


def describe(code: str) -> Variety:
    return STARTER_VARIETIES.get(code) or Variety("Unsure" if code == UNDETERMINED else code.capitalize())


def check_varieties(given: Iterable[str | None], known: Collection[str]) -> None:
    """An empty code names no variety, and passes."""
    if unknown := set(filter(None, given)).difference(known):
        raise Refusal(f"There is no variety named {min(unknown)}. Choose from: {', '.join(known)}.")
