"""Labelled messages, and the model-written ones that come with each variety."""

from collections.abc import Mapping
from typing import NamedTuple

from services.language.data import written

# Training is seeded, so another order would give slightly different models.
_TRAINING_ORDER = ("pcm", "swa", "sheng", "hinglish", "yor", "hau", "ibo", "trf", "jam", "gyn", "hat", "eng")


class Example(NamedTuple):
    """An empty label means that the text is not labelled for that question."""

    text: str
    variety: str = ""
    sentiment: str = ""


def written_examples() -> list[Example]:
    """The starter pack is trained on these, and retraining rehearses them."""
    return _examples(written("messages.toml", _TRAINING_ORDER))


def probes() -> list[Example]:
    """No pack is trained on these. They check the varieties that a line's own audit sample lacks."""
    return _examples(written("probes.toml"))


def _examples(files: Mapping[str, Mapping[str, str]]) -> list[Example]:
    return [
        Example(text, variety, sentiment)
        for variety, groups in files.items()
        for sentiment, lines in groups.items()
        for text in lines.splitlines()
    ]
