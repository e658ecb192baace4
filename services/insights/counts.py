"""Working out every figure of the dashboard, in one pass over the facts, a few blocks at a time."""

from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy.orm import Session

from services.core.preferences import Profile
from services.insights.blocks import Blocks
from services.insights.columns import UNDATED, answers_column
from services.insights.episodes import all_episodes
from services.insights.facts import Facts, Numbers
from services.insights.figures import (
    MOST_GROUPS,
    Breakdown,
    Period,
    RisingWords,
    Statistics,
    StatisticsQuery,
    Step,
    Timeline,
)
from services.insights.filters import Filter, Tags
from services.insights.periods import Periods, periods
from services.insights.replies import Replies
from services.insights.rising_words import Draw, rising_words
from services.insights.roll import Roll
from services.insights.selection import COMMONEST_TAGS
from services.insights.shares import Answers
from services.language.text.anonymity import FEWEST_PEOPLE
from services.questions.catalogue import VARIETY, find_question

USUAL_BARS, MOST_BARS, USUAL_PERIODS = 72, 400, 16
LATELY, BEFORE_THAT = timedelta(days=7), timedelta(days=28)
_SLOT_SECONDS = 900  # every time zone is a whole number of these from UTC
_NEVER = 2**32 - 1


class Counting:
    """A message's place in a roll is its slot of time, or the number of its group. Place 0 is for neither."""

    def __init__(self, session: Session, query: StatisticsQuery) -> None:
        self._session, self._query = session, query
        self._question = find_question(session, query.question)
        self._zone = Profile.load(session).zone
        self._blocks, self._filter = Blocks(session), Filter(session, query, self._zone)
        tags = session.scalars(COMMONEST_TAGS).all() if query.by == "tag" else []
        self._tags = Tags(session, tags)
        self._places = {name: place for place, name in enumerate(tags, 1)}
        self._first, self._last = _NEVER, UNDATED
        self._sent, self._replies = Roll(self._blocks.most_rows), Replies()
        self._answers = Answers(
            session, self._question, self._blocks.most_rows * (1 + self._tags.most_on_one)
        )
        for batch in self._blocks.batches():
            self._add(Facts(batch, "incoming"))
            self._replies.add(replies := Facts(batch, "replies"), self._filter.replies(replies))

    def _add(self, facts: Facts) -> None:
        rows = np.flatnonzero(self._filter.incoming(facts))
        times = facts["at"].take(rows)
        self._first = int(times.min(where=times != UNDATED, initial=self._first))
        self._last = int(times.max(initial=self._last))
        slots = times // _SLOT_SECONDS + (times != UNDATED)
        self._sent.add(facts["contact"].take(rows), slots)
        self._answers.add(facts, *self._placed(facts, rows, slots), self._filter.of_variety(facts))

    def _placed(self, facts: Facts, rows: Numbers, slots: Numbers) -> tuple[Numbers, Numbers]:
        """A tagged message is in place 0 too, since it may have several tags and counts once overall."""
        match self._query.by:
            case "period":
                return rows, slots
            case "tag":
                tagged, tags = self._tags.on(facts["conversation"].take(rows))
                return np.concatenate([rows, rows[tagged]]), np.concatenate([np.zeros_like(rows), tags + 1])
            case "variety":
                places = facts.coded(answers_column(VARIETY), lambda answer: self._place(answer[1:]))
            case by:
                places = facts.coded(by, self._place)
        return rows, places.take(rows)

    def _place(self, name: str) -> int:
        return self._places.setdefault(name, len(self._places) + 1)

    def statistics(self) -> Statistics:
        [people], [messages], _ = self._sent.count()
        return Statistics(
            time_zone=self._zone.key,
            up_to_date=self._blocks.up_to_date,
            messages=_unless_few(messages, people),
            people=_unless_few(people, people),
            timeline=self._timeline(),
            breakdown=self._breakdown(),
            rising=self._rising(),
            reply_times=self._replies.times(),
            suggestions=self._replies.suggestions(),
        )

    def _periods(self, usual: int, most: int) -> tuple[Periods, list[int]]:
        """The periods that the messages span, and the first place of the undated and then of each period."""
        step = self._query.step
        if self._last == UNDATED:
            return Periods(step or Step.DAY, []), [0]
        found = periods(self._first, self._last, self._zone, step or Step.HOUR, most if step else usual)
        return found, [0, *(max(int(edge.timestamp()), 0) // _SLOT_SECONDS + 1 for edge in found.edges[:-1])]

    def _timeline(self) -> Timeline:
        found, firsts = self._periods(USUAL_BARS, MOST_BARS)
        people, messages, _ = self._sent.count(firsts)
        return Timeline(
            step=found.step,
            undated=_unless_few(messages[0], people[0]),
            periods=[
                Period(
                    **vars(span), messages=_unless_few(sent, senders), people=_unless_few(senders, senders)
                )
                for span, sent, senders in zip(found.spans, messages[1:], people[1:], strict=True)
            ],
        )

    def _breakdown(self) -> Breakdown:
        by, per_person = self._query.by, self._query.count == "people"
        overall = self._answers.tally([0, 1] if by == "tag" else [0], {0: "all"}, per_person, may_borrow=True)
        found = None
        if by == "period":
            found, firsts = self._periods(USUAL_PERIODS, MOST_GROUPS)
            names = [span.start.isoformat() for span in found.spans]
        else:
            names, firsts = list(self._places), list(range(len(self._places) + 1))
        # A model errs differently in each variety, so no variety borrows from the others.
        may_borrow = by != "variety" or bool(self._query.variety)
        tally = self._answers.tally(firsts, dict(enumerate(names, 1)), per_person, may_borrow=may_borrow)
        groups = list(tally.groups.values())
        if found:
            spans = found.spans
            groups = [tally.groups[n].model_copy(update={"span": spans[n - 1]}) for n in sorted(tally.groups)]
        elif by == "episode":
            newest_first = {episode.name: place for place, episode in enumerate(all_episodes(self._session))}
            groups.sort(key=lambda group: -newest_first.get(group.name, 0))
        return Breakdown(
            question=self._question.key,
            by=by,
            count=self._query.count,
            overall=overall.groups.get(0),
            groups=groups,
            step=found.step if found else None,
            hidden=tally.hidden,
            left_off=tally.left_off,
        )

    def _rising(self) -> RisingWords | None:
        """The last week of the selection, or the whole of an episode, against the four weeks before."""
        if self._last == UNDATED:
            return None
        last = datetime.fromtimestamp(self._last, self._zone)
        week_start = int((last.replace(hour=0, minute=0, second=0) + timedelta(days=1) - LATELY).timestamp())
        start = self._first if self._query.episode else max(week_start, self._first)
        earliest = max(start - int(BEFORE_THAT.total_seconds()), UNDATED + 1)
        lately, earlier = Draw(), Draw()
        for batch in self._blocks.batches((datetime.fromtimestamp(earliest, UTC), last)):
            facts = Facts(batch, "incoming")
            lately.add(facts, self._filter.incoming(facts) & (facts["at"] >= start))
            earlier.add(facts, self._filter.alike(facts) & (facts["at"] < start) & (facts["at"] >= earliest))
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


def _unless_few(figure: int, people: int) -> int | None:
    return None if 0 < people < FEWEST_PEOPLE else int(figure)
