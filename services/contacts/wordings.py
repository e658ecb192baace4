"""Which of a reply's wordings a contact gets. The wrong dialect reads as mockery."""

from collections.abc import Mapping

from services.language.varieties import UNDETERMINED, describe
from services.language.variety import evidence

FOR_ANYONE = UNDETERMINED
SWAHILI = "swa"
_CLOSE_RIVAL = 0.67


def wording_for(wordings: Mapping[str, str], variety: str) -> tuple[str, str] | None:
    """The variety and text: their own, else its standard language, and never another creole."""
    last_resorts = (FOR_ANYONE, SWAHILI) if variety == UNDETERMINED else (FOR_ANYONE,)
    choices = (variety, *describe(variety).standards, *last_resorts)
    return next(((choice, wordings[choice]) for choice in choices if wordings.get(choice)), None)


def next_best_wording(wordings: Mapping[str, str], variety: str) -> str:
    """For a text that no person picks: any of the team's wordings is better than silence."""
    _, text = (
        wording_for(wordings, variety) or wording_for(wordings, UNDETERMINED) or next(iter(wordings.items()))
    )
    return text


def variety_to_write_in(weights: dict[str, float]) -> str:
    """Where the evidence is thin or split, the standard language that it leans to."""
    leaning = max(weights, key=weights.__getitem__, default=UNDETERMINED)
    standards = describe(leaning).standards
    if evidence.likeliest(weights) == UNDETERMINED:
        return SWAHILI if SWAHILI in (leaning, *standards) else UNDETERMINED
    rival = max((weights[variety] for variety in weights.keys() - {leaning, *standards}), default=0)
    return standards[0] if leaning != SWAHILI and rival > _CLOSE_RIVAL * weights[leaning] else leaning
