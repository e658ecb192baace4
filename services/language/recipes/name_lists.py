"""The names, places and sentence frames that the name recogniser's examples are made from."""

from dataclasses import dataclass
from importlib import import_module

from services.language.data import written


@dataclass(frozen=True)
class NameLists:
    given: list[str]
    family: list[str]
    places: list[str]
    slots: dict[str, list[str]]
    """Other things that a frame may ask for by name, such as `{title}`. They may have slots themselves."""
    frames: list[str]


def name_lists() -> dict[str, NameLists]:
    """By variety. Each also has the slots of English, which every variety borrows from."""
    files = written("names.toml")
    lists = {}
    for variety, file in files.items():
        sources = [file, *(files[other] for other in file.get("shares", ()))]
        locales = [locale for source in sources for locale in source.get("faker", ())]
        given, family, places = (
            [item for source in sources for item in _items(source.get(key, ""))]
            for key in ("given", "family", "places")
        )
        slots: dict[str, list[str]] = {}
        for source in (files["eng"], *sources):
            for name, items in source.get("slots", {}).items():
                slots.setdefault(name, []).extend(_items(items))
        lists[variety] = NameLists(
            given + _from_faker(locales, "first_names"),
            family + _from_faker(locales, "last_names"),
            places,
            slots,
            _items(file["frames"], "|"),
        )
    return lists


def _items(text: str, separator: str = ",") -> list[str]:
    return [item.strip() for line in text.splitlines() for item in line.split(separator) if item.strip()]


def _from_faker(locales: list[str], attribute: str) -> list[str]:
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
    return sorted({name for provider in providers for name in getattr(provider, attribute) if name.isalpha()})
