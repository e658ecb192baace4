"""How long people waited for replies, and what became of the suggestions."""

from itertools import pairwise

import numpy as np

from models.saved_replies import Use
from services.insights.columns import NO_WAIT
from services.insights.facts import Facts, Numbers
from services.insights.figures import Band, ReplyTimes
from services.language.text.anonymity import FEWEST_PEOPLE

WAITS = (0, 60, 5 * 60, 15 * 60, 3600, 4 * 3600, 24 * 3600)
_USES = [use.value for use in Use]


class Replies:
    def __init__(self) -> None:
        self._waits: list[Numbers] = []
        self._uses = np.zeros(1 + len(_USES), int)
        # Only as many as it takes to know that the figures may be shown.
        self._waited_for: set[int] = set()
        self._suggested_for: set[int] = set()

    def add(self, facts: Facts, wanted: Numbers) -> None:
        waited = wanted & (facts["waited"] != NO_WAIT)
        self._waits.append(facts["waited"][waited])
        uses = facts.coded("suggestion", lambda use: 1 + _USES.index(use)) * wanted
        self._uses += np.bincount(uses, minlength=len(self._uses))
        for people, rows in ((self._waited_for, waited), (self._suggested_for, uses > 0)):
            if len(people) < FEWEST_PEOPLE:
                people.update(facts["contact"][rows].tolist())

    def times(self) -> ReplyTimes | None:
        if len(self._waited_for) < FEWEST_PEOPLE:
            return None
        waits = np.concatenate(self._waits)
        waits.sort()
        counts = np.diff([*np.searchsorted(waits, np.array(WAITS, np.uint32)), len(waits)]).tolist()
        return ReplyTimes(
            replies=len(waits),
            median_seconds=int(waits[[(len(waits) - 1) // 2, len(waits) // 2]].mean()),
            nine_in_ten_seconds=int(waits[(9 * len(waits) - 1) // 10]),
            bands=[
                Band(seconds_from=least or 0, seconds_under=under, replies=count)
                for (least, under), count in zip(pairwise([*WAITS, None]), counts, strict=True)
            ],
        )

    def suggestions(self) -> dict[str, int] | None:
        enough = len(self._suggested_for) >= FEWEST_PEOPLE
        return dict(zip(_USES, self._uses[1:].tolist(), strict=True)) if enough else None
