"""The starter varieties' names and relatives. A team's own varieties need no entry here."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from services.language.data import written
from services.language.errors import Refusal
from services.language.text.characters import folded

UNDETERMINED = "und"
ENGLISH = "eng"


class Variety(NamedTuple):
    name: str
    standards: tuple[str, ...] = (ENGLISH,)
    """Standard languages that its speakers read, nearest first. Never another creole."""
    other_names: tuple[str, ...] = ()


STARTER_VARIETIES = {
    code: Variety(file["name"], tuple(file["standards"]), tuple(file.get("other_names", ())))
    for code, file in written("variety.toml").items()
}


def describe(code: str) -> Variety:
    return STARTER_VARIETIES.get(code) or Variety("Unsure" if code == UNDETERMINED else code.capitalize())


def code_named(name: str, known: Collection[str] = ()) -> str:
    """The code that a person means by a name, such as `pcm` by "Pidgin". A `known` code means itself."""
    if (code := _as_code(name)) in known:
        return code
    for starter, variety in STARTER_VARIETIES.items():
        if code in map(_as_code, (variety.name, *variety.other_names)):
            return starter
    return code


def _as_code(name: str) -> str:
    return "-".join(folded(name).split())


def check_varieties(given: Iterable[str | None], known: Collection[str]) -> None:
    """An empty code names no variety, and passes."""
    if unknown := set(filter(None, given)).difference(known):
        raise Refusal(f"There is no variety named {min(unknown)}. Choose from: {', '.join(known)}.")
