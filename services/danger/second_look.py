"""The line's phrases and its live model together, on arriving messages and on an admin's trial."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy.orm import Session

from services.contacts.keywords import Keywords
from services.danger.phrase_lists import PhraseLists
from services.danger.screen import Screen
from services.language.danger import Alarm
from services.packs.live import LiveModels


class TrialResult(NamedTuple):
    alarm: Alarm
    varieties: list[str]  # whose lists hold its phrase


def second_look(
    session: Session, models: LiveModels, texts: Sequence[str], earlier: Sequence[Sequence[str]]
) -> list[Alarm | None]:
    from services.language.danger.detector import alarms

    without_prefix = Keywords.load(session).without_prefix
    earlier = [[*map(without_prefix, before)] for before in earlier]
    return alarms(PhraseLists.load(session).matcher, models.danger(session), texts, earlier)


def try_on(session: Session, models: LiveModels, text: str, earlier: Sequence[str]) -> TrialResult | None:
    [alarm] = second_look(session, models, [Screen.load(session).read(text).masked_text], [earlier])
    lists = PhraseLists.load(session).phrases
    return alarm and TrialResult(alarm, [code for code, phrases in lists.items() if alarm.phrase in phrases])
