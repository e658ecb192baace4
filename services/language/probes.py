"""A fixed check on a pack, which covers the varieties that a line's own audit sample does not."""

from pathlib import Path

from services.language.examples import Example, read_examples


def probes() -> list[Example]:
    """Model-written messages that no pack is trained on."""
    return read_examples(Path(__file__).with_name("probes.toml"))
