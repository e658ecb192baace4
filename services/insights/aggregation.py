"""Every figure of the dashboard, from one pass over the facts, a few blocks at a time."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
from sqlalchemy.orm import Session

from models.saved_replies import Use
from services.contacts.fields import AGE, find_field
from services.core.periods import Periods, Step, periods_covering
from services.core.preferences import Profile
from services.insights.blocks import NO_WAIT, UNDATED, Blocks
from services.insights.code_shares import share_counter
from services.insights.episodes import all_episodes
from services.insights.facts import Facts, Filter, Join
from services.insights.field_columns import FieldColumn, Numbers
from services.insights.figures import (
    MOST_GROUPS,
    Band,
    Breakdown,
    Period,
    ReplyTimes,
    RisingWords,
    Span,
    Statistics,
    StatisticsQuery,
    Timeline,
)
from services.insights.headcount import Headcount
from services.insights.rising_words import MessageSample, rising_words
from services.insights.selection import DIMENSIONS, FIELDS, FILTERS, REPLY_FILTERS
from services.language.text.anonymity import FEWEST_PEOPLE
from services.questions.catalogue import VARIETY, find_question

USUAL_BARS, MOST_BARS, USUAL_PERIODS = 72, 400, 16
LATELY, BEFORE_THAT = timedelta(days=7), timedelta(days=28)
_SLOT_SECONDS = 900  # every time zone is a whole number of these from UTC
_NEVER = 2**32 - 1
WAITS = (0, 60, 5 * 60, 15 * 60, 3600, 4 * 3600, 24 * 3600)
_USES = [use.value for use in Use]


class Aggregation:
    """A message's bucket in a headcount is its slot of time, or the number of its group, or else 0."""

    def __init__(self, session: Session, query: StatisticsQuery) -> None:
        self._session, self._query = session, query
        self._question = find_question(session, query.question)
        self._zone = Profile.load(session).zone
        self._blocks, self._filter = Blocks(session), Filter(session, query, self._zone)
        by = DIMENSIONS.get(query.by)
        self._join = Join(session, by) if by and by.owner_id is not None else None
        self._buckets = {name: n for n, name in enumerate(self._join.values if self._join else [], 1)}
        self._field = None
        if query.by_field is not None:
            self._field = FieldColumn(session, find_field(session, query.by_field, counted=True))
            self._buckets = {name: n for n, name in enumerate(self._field.groups, 1)}
        most_on_one = self._join.most_on_one if self._join else 0
        # A message that is in several groups counts once overall, so it is put in bucket 0 as well.
        self._groups_overlap = most_on_one > 1
        most_rows = self._blocks.most_rows
        self._shares = share_counter(session, self._question, most_rows * (1 + most_on_one))
        self._sent, self._replies = Headcount(most_rows), ReplyCounter()
        self._first, self._last, self._any_undated = _NEVER, UNDATED, False
        for batch in self._blocks.batches():
            self._add(Facts(batch, "incoming"))
            replies = Facts(batch, "replies")
            self._replies.add(replies, self._filter.in_window(replies, REPLY_FILTERS))

    def _add(self, facts: Facts) -> None:
        rows = np.flatnonzero(self._filter.in_window(facts, set(FILTERS) - {FIELDS}))
        times = facts["at"].take(rows)
        # Whatever the fields: the hour of a group's first message would tell who is in it.
        self._first = int(times.min(where=times != UNDATED, initial=self._first))
        self._last = int(times.max(initial=self._last))
        self._any_undated |= UNDATED in times
        if self._query.field:
            times = facts["at"].take(rows := self._filter.in_fields(facts, rows))
        slots = times // _SLOT_SECONDS + (times != UNDATED)
        self._sent.add(facts["contact"].take(rows), slots)
        rows, buckets = (rows, slots) if self._query.by == "period" else self._grouped(facts, rows)
        self._shares.add(facts, rows, buckets, self._filter.at_any_time(facts, [VARIETY]))

    def _grouped(self, facts: Facts, rows: Numbers) -> tuple[Numbers, Numbers]:
        if self._field:
            return rows, self._field.at(facts["contact"].take(rows), facts["at"].take(rows))
        if not self._join:
            return rows, facts.dimension(self._query.by, self._bucket).take(rows)
        (having, values), buckets = self._join.pairs(facts, rows), np.zeros_like(rows)
        if self._groups_overlap:
            return np.concatenate([rows, rows[having]]), np.concatenate([buckets, values + 1])
        buckets[having] = values + 1
        return rows, buckets

    def _bucket(self, name: str) -> int:
        return self._buckets.setdefault(name, len(self._buckets) + 1)

    def statistics(self) -> Statistics:
        [people], [messages], _ = self._sent.count()
        return Statistics(
            time_zone=self._zone.key,
            up_to_date=self._blocks.up_to_date,
            messages=None if self._are_few(people) else int(messages),
            people=None if self._are_few(people) else int(people),
            timeline=self._timeline(),
            breakdown=self._breakdown(),
            rising=self._rising(),
            reply_times=self._replies.times(),
            suggestions=self._replies.suggestions(),
        )

    def _are_few(self, people: int) -> bool:
        """In a field's group, none must look like a few: else a narrow filter would test one person."""
        return people < FEWEST_PEOPLE and bool(people or self._query.field)

    def _periods(self, usual: int, most: int) -> tuple[Periods, list[int]]:
        """The periods that the messages span, and the first bucket of the undated and then of each period."""
        step = self._query.step
        if self._last == UNDATED:
            return Periods(step or Step.DAY, []), [0]
        found = periods_covering(
            self._first, self._last, self._zone, most if step else usual, step or Step.HOUR
        )
        return found, [0, *(max(int(edge.timestamp()), 0) // _SLOT_SECONDS + 1 for edge in found.starts)]

    def _timeline(self) -> Timeline:
        found, firsts = self._periods(USUAL_BARS, MOST_BARS)
        people, messages, _ = self._sent.count(firsts)
        hidden = self._sent.hidden(firsts, people, range(len(firsts)))

        def shown(figures: Numbers, group: int) -> int | None:
            return None if group in hidden or self._are_few(people[group]) else int(figures[group])

        return Timeline(
            step=found.step,
            undated=shown(messages, 0) if self._any_undated else 0,
            periods=[
                Period(**vars(span), messages=shown(messages, group), people=shown(people, group))
                for group, span in enumerate(_spans(found), 1)
            ],
        )

    def _breakdown(self) -> Breakdown:
        by, per_person = self._query.by, self._query.count == "people"
        everyone = [0, 1] if self._groups_overlap else [0]
        overall = self._shares.by_group(everyone, {0: "all"}, per_person, may_borrow=True)
        found = None
        if by == "period":
            found, firsts = self._periods(USUAL_PERIODS, MOST_GROUPS)
            names = [start.isoformat() for start in found.starts]
        else:
            names, firsts = list(self._buckets), list(range(len(self._buckets) + 1))
        # A model errs differently in each variety, so no variety borrows from the others.
        may_borrow = by != "variety" or bool(self._query.variety)
        shown = self._shares.by_group(
            firsts,
            dict(enumerate(names, 1)),
            per_person,
            may_borrow=may_borrow,
            others=[] if self._groups_overlap else [0],
            overall=overall.groups.get(0),
        )
        groups = list(shown.groups.values())
        if found:
            spans = _spans(found)
            groups = [shown.groups[n].model_copy(update={"span": spans[n - 1]}) for n in sorted(shown.groups)]
        elif by == "episode":
            newest_first = {episode.name: rank for rank, episode in enumerate(all_episodes(self._session))}
            groups.sort(key=lambda group: -newest_first.get(group.name, 0))
        elif self._query.by_field == AGE:
            groups.sort(key=lambda group: self._buckets[group.name])
        return Breakdown(
            question=self._question.key,
            by=by,
            count=self._query.count,
            overall=overall.groups.get(0),
            groups=groups,
            step=found.step if found else None,
            hidden=0 if self._query.field and not overall.groups else shown.hidden,
            left_off=shown.left_off,
        )

    def _rising(self) -> RisingWords | None:
        """The last week of the selection, or the whole of an episode, against the four weeks before."""
        if self._last == UNDATED:
            return None
        last = datetime.fromtimestamp(self._last, self._zone)
        week_start = int((last.replace(hour=0, minute=0, second=0) + timedelta(days=1) - LATELY).timestamp())
        start = self._first if self._query.episode else max(week_start, self._first)
        earliest = max(start - int(BEFORE_THAT.total_seconds()), UNDATED + 1)
        lately, earlier = MessageSample(), MessageSample()
        for batch in self._blocks.batches((datetime.fromtimestamp(earliest, UTC), last)):
            facts = Facts(batch, "incoming")
            lately.add(facts, self._filter.in_window(facts, FILTERS) & (facts["at"] >= start))
            alike = self._filter.at_any_time(facts, set(FILTERS) - {"episode"})
            earlier.add(facts, alike & (facts["at"] < start) & (facts["at"] >= earliest))
        now, before = lately.word_use(self._session), earlier.word_use(self._session)
        if min(now.people, before.people) < FEWEST_PEOPLE:
            return None
        return RisingWords(
            first_day=datetime.fromtimestamp(start, self._zone).date(),
            last_day=last.date(),
            people=now.people,
            people_before=before.people,
            words=rising_words(now, before),
        )


class ReplyCounter:
    """How long people waited for replies, and what became of the suggestions."""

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


def _spans(periods: Periods) -> list[Span]:
    return [
        Span(start=start, first_day=start.date(), last_day=(end - timedelta(seconds=1)).date())
        for start, end in pairwise(periods.edges)
    ]
