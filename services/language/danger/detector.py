"""The phrases and the model together, on a message and on those that came just before it."""

from collections.abc import Sequence

from services.language.danger.kinds import Alarm
from services.language.danger.model import DangerModel
from services.language.danger.phrases import DangerPhrases

_EARLIER_WORDS = 20
_JOINED_MARGIN = 1.0  # joining gives chance more tries, so the model must be surer


def alarms(
    phrases: DangerPhrases, model: DangerModel, texts: Sequence[str], earlier: Sequence[Sequence[str]] = ()
) -> list[Alarm | None]:
    """`earlier` has, for each text, what the same person sent just before it, oldest first.

    What those raise by themselves is not raised again.
    """
    found = _alarms(phrases, model, texts)
    openings = {
        number: opening_of(before) for number, before in enumerate(earlier) if before and not found[number]
    }
    joined = [f"{opening} {texts[number]}" for number, opening in openings.items()]
    together = _alarms(phrases, model, joined, _JOINED_MARGIN)
    for (number, opening), alarm in zip(openings.items(), together, strict=True):
        if alarm and not any(_alarms(phrases, model, [opening, *earlier[number]])):
            found[number] = alarm._replace(together=True)
    return found


def opening_of(earlier: Sequence[str]) -> str:
    """As much of the earlier messages as is read in front of a new one."""
    return " ".join(" ".join(earlier).rsplit(maxsplit=_EARLIER_WORDS)[-_EARLIER_WORDS:])


def _alarms(
    phrases: DangerPhrases, model: DangerModel, texts: Sequence[str], least_margin: float = 0
) -> list[Alarm | None]:
    found = []
    for text, margin in zip(texts, model.margins(texts).tolist(), strict=True):
        alarm = phrases.alarm(text)
        if alarm and not alarm.kind:
            alarm = alarm._replace(kind=model.explain(text).kind)
        elif not alarm and margin > least_margin and not phrases.has_idiom(text):
            alarm = model.explain(text)
        found.append(alarm)
    return found
