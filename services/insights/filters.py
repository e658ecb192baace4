"""Which rows of the facts a selection takes. `selection.py` says the same in SQL."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from models.desk import Tag
from services.insights.columns import BY_MODEL, BY_PERSON, UNDATED, answers_column
from services.insights.facts import Facts, IdSet, Numbers
from services.insights.selection import Selection
from services.language.ml.features import runs
from services.questions.catalogue import VARIETY


class Filter:
    def __init__(self, session: Session, selection: Selection, zone: ZoneInfo) -> None:
        self._selection = selection
        self._start, self._end = selection.window(zone)
        self._tagged = IdSet(_tagged(session, selection.tag)) if selection.tag else None

    def of_variety(self, facts: Facts) -> Numbers:
        if not (variety := self._selection.variety):
            return np.ones(len(facts["at"]), bool)
        return facts.holds(answers_column(VARIETY), BY_MODEL + variety, BY_PERSON + variety)

    def alike(self, facts: Facts) -> Numbers:
        """The incoming messages that would be taken, were they sent at another time."""
        return self._by_conversation(facts, self.of_variety(facts))

    def incoming(self, facts: Facts) -> Numbers:
        wanted = self._in_window(facts, self.alike(facts))
        return wanted & facts.holds("episode", episode) if (episode := self._selection.episode) else wanted

    def replies(self, facts: Facts) -> Numbers:
        return self._in_window(facts, self._by_conversation(facts, np.ones(len(facts["at"]), bool)))

    def _by_conversation(self, facts: Facts, wanted: Numbers) -> Numbers:
        if self._selection.channel:
            wanted &= facts.holds("channel", self._selection.channel)
        if self._tagged:
            wanted &= self._tagged.holds(facts["conversation"])
        return wanted

    def _in_window(self, facts: Facts, wanted: Numbers) -> Numbers:
        if self._start or self._end:
            wanted &= facts["at"] >= (int(self._start.timestamp()) if self._start else UNDATED + 1)
        if self._end:
            wanted &= facts["at"] < int(self._end.timestamp())
        return wanted


class Tags:
    """The conversations that have each of these tags."""

    def __init__(self, session: Session, names: Sequence[str]) -> None:
        each = [_tagged(session, name) for name in names]
        conversations = np.concatenate([np.zeros(0, np.uint32), *each])
        order = conversations.argsort()
        self._conversations, self._with_any = conversations[order], IdSet(conversations)
        self._tags = np.repeat(np.arange(len(each)), list(map(len, each)))[order]
        self.most_on_one = int(np.bincount(conversations).max(initial=0))

    def on(self, conversations: Numbers) -> tuple[Numbers, Numbers]:
        """For each tag on each of these: the conversation's position, and the tag's."""
        rows = np.flatnonzero(self._with_any.holds(conversations))
        starts, ends = (self._conversations.searchsorted(conversations[rows] + n) for n in (0, 1))
        counts = ends - starts
        return np.repeat(rows, counts), self._tags[runs(starts, counts)]


def _tagged(session: Session, name: str) -> Numbers:
    joined = select(func.aggregate_strings(cast(Tag.conversation_id, Text), " ")).where(Tag.name == name)
    return np.fromstring(session.scalar(joined) or "", np.uint32, sep=" ")
