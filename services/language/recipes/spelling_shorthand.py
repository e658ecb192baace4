"""Texting shorthand that the labelled pairs miss."""

from services.language.data import written
from services.language.spelling.sounds import host_of
from services.language.varieties import ENGLISH

_WRITTEN = written("shorthand.toml")
SHORTHAND: dict[str, dict[str, str]] = {
    host_of(variety): {
        variant: standard.replace("_", " ")
        for standard, *variants in map(str.split, file["groups"].split(";"))
        for variant in variants
    }
    for variety, file in _WRITTEN.items()
}
READINGS: dict[str, list[str]] = _WRITTEN[ENGLISH]["readings"]
BRITISH: dict[str, str] = _WRITTEN[ENGLISH]["british"]
EVERYWHERE = frozenset(_WRITTEN[ENGLISH]["everywhere"])
