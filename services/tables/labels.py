"""Labels as people type them into a column."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from services.language.text.characters import folded, normal_form


def tidied(label: str) -> str:
    """Without stray spaces, a closing full stop or full-width letters."""
    plain = " ".join(normal_form("NFKC", label).split())
    return plain.removesuffix(".") or plain


def label_key(label: str) -> str:
    """The same for labels that differ only in those ways, or in capitals or marks."""
    return folded(tidied(label))


def unified(labels: Iterable[str]) -> list[str]:
    """Labels that are the same once tidied, but for letter case, all take their commonest spelling."""
    given = list(labels)
    commonest: dict[str, str] = {}
    spelling = {
        label: commonest.setdefault(tidied(label).casefold(), label.strip())
        for label, _ in Counter(given).most_common()
    }
    return [spelling[label] for label in given]


def split_labels(cell: str) -> list[str]:
    """The labels in a cell such as `fees; health`."""
    return [label.strip() for label in cell.split(";") if label.strip()]


def unified_lists(cells: Iterable[str]) -> list[set[str]]:
    """The same, for cells that each hold any number of labels, between semicolons."""
    lists = list(map(split_labels, cells))
    spellings = iter(unified(chain.from_iterable(lists)))
    return [{*islice(spellings, len(labels))} for labels in lists]
