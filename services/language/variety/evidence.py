"""A contact's variety, gathered over the conversation and not from one "ok".

A message's evidence maps its variety to a weight: about 1 for a clear message, and near 0 for
one that anybody might have sent.
"""

from collections.abc import Mapping

from services.language.varieties import ENGLISH, UNDETERMINED

MAX_ENTRIES = 4
ENOUGH = 0.3
_KEPT_AFTER_A_CLEAR_MESSAGE = 0.8
_NEGLIGIBLE = 0.01
_ENGLISH_WEIGHT = 0.45
"""Speakers of every variety write plain English at times, so it says less about who is writing."""


def of_message(variety: str, confidence: float, words: float) -> dict[str, float]:
    if variety == UNDETERMINED:
        return {}
    weight = confidence**2 * (1 - 0.5**words)
    return {variety: round(weight * _ENGLISH_WEIGHT if variety == ENGLISH else weight, 3)}


def added(total: Mapping[str, float], new: Mapping[str, float]) -> dict[str, float]:
    """Older evidence fades only as far as new evidence arrives, so no run of "ok" wears it away."""
    kept = _KEPT_AFTER_A_CLEAR_MESSAGE ** sum(new.values())
    weights = {variety: weight * kept for variety, weight in total.items()}
    for variety, weight in new.items():
        weights[variety] = weights.get(variety, 0) + weight
    heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_ENTRIES]
    return {variety: round(weights[variety], 3) for variety in heaviest if weights[variety] >= _NEGLIGIBLE}


def corrected(total: Mapping[str, float], variety: str) -> dict[str, float]:
    """A person outweighs all that the model has gathered, though later messages can still move it."""
    return added(total, {} if variety == UNDETERMINED else {variety: 1 + max(total.values(), default=0)})


def likeliest(total: Mapping[str, float]) -> str:
    best = max(sorted(total), key=total.__getitem__, default=UNDETERMINED)
    return best if total.get(best, 0) >= ENOUGH else UNDETERMINED
