"""The kinds of emergency that a line gets, after the triage lists of crisis, child and maternity lines."""

from typing import NamedTuple

KINDS = {
    "suicide": "Suicide",
    "self_harm": "Self-harm",
    "poisoning": "Overdose or poison",
    "sexual_violence": "Sexual violence or blackmail",
    "abuse": "Violence or abuse at home",
    "child": "A child at risk",
    "captivity": "Kidnapping or trafficking",
    "attack": "Shooting or attack",
    "harm_to_others": "May harm someone else",
    "psychosis": "Hearing voices, or out of touch",
    "medical": "Medical emergency",
    "maternity": "Pregnancy, birth or a newborn",
    "accident": "Fire, flood or accident",
    "plea": "A call for help",
}


class Alarm(NamedTuple):
    kind: str | None
    """A key of KINDS, or None if it cannot be told."""
    words: tuple[str, ...]
    """Those that raised it, in lower case and without marks. They may hold a name: for moderators only."""
    phrase: str | None = None
    """None if the model raised it."""
    together: bool = False
    """Whether it took the messages before this one too."""
