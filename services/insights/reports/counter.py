"""A report's figures, from one pass over the dashboard's facts, with the dashboard's own counters."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.insights import Episode
from models.log import Contact
from services.contacts.fields import AGE, counted_fields
from services.core.preferences import Profile
from services.insights.aggregation import ReplyCounter
from services.insights.blocks import BY_MODEL, BY_PERSON, OF_NO_TEXT, Blocks, answers_column
from services.insights.code_shares import share_counter
from services.insights.episodes import all_episodes
from services.insights.facts import Facts
from services.insights.field_columns import FieldColumn, Numbers
from services.insights.figures import MOST_GROUPS, Group, is_counted_by_code
from services.insights.headcount import Headcount
from services.insights.reports.contents import (
    EPISODE,
    Estimate,
    GroupComparison,
    GroupFigures,
    Outline,
    QuestionFigures,
    ReportFigures,
    Turnout,
)
from services.insights.reports.notes import coding_notes
from services.insights.selection import FIELDS, answers_of
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.varieties import describe
from services.questions.catalogue import SENTIMENT, VARIETY, Question, all_questions, variety_codes

_ENOUGH_ANSWERED = 0.95
_NEVER = 2**32 - 1
_SOURCES = {BY_MODEL: 1, BY_PERSON: 2}


class _Split:
    """A way to divide the messages into groups. A group's number is its place in `names`, from 1."""

    def __init__(
        self, key: str, title: str, names: Sequence[str], groups_in: Callable[[Facts], Numbers]
    ) -> None:
        self.key, self.title, self.groups_in = key, title, groups_in
        self.names, self.firsts = dict(enumerate(names, 1)), list(range(len(names) + 1))
        self.headcount = Headcount(0)

    def shown(self) -> dict[int, GroupFigures]:
        """Every table of a report hides the same groups, or one would give away what another hides."""
        people = self.headcount.count(self.firsts).people
        # Those in no group are never listed, but the total less the groups would tell of a few.
        unknown_are_few = people[0] < FEWEST_PEOPLE
        named = [group for group in self.firsts if people[group] and (group or unknown_are_few)]
        hidden = self.headcount.hidden(self.firsts, people, named, [0])
        shown = sorted(set(named) - hidden, key=lambda group: (-people[group], group))[:MOST_GROUPS]
        in_order = sorted(shown) if self.key in (EPISODE, f"{FIELDS}:{AGE}") else shown
        return {group: GroupFigures(name=self.names[group], people=people[group]) for group in in_order}

    def comparison(self, groups: Sequence[GroupFigures], out_of: int) -> GroupComparison:
        return GroupComparison(
            by=self.title, groups=[*groups], is_whole=sum(g.people for g in groups) >= out_of
        )


class _Newcomers:
    """A person is new in their first of these episodes, unless they wrote before it began."""

    def __init__(self, session: Session) -> None:
        size = (session.scalar(select(func.max(Contact.id))) or 0) + 1
        self._first_ever = np.full(size, _NEVER, np.uint32)
        self._first_here = np.full(size, _NEVER << 16, np.uint64)  # the time, and then the episode's number

    def add(self, facts: Facts, episodes: Numbers) -> None:
        # On PostgreSQL someone may have written since the size was read. They count as returning.
        known = facts["contact"] < len(self._first_ever)
        contacts, times, episodes = facts["contact"][known], facts["at"][known], episodes[known]
        np.minimum.at(self._first_ever, contacts, times)
        here = episodes > 0
        np.minimum.at(self._first_here, contacts[here], times[here].astype(np.uint64) << 16 | episodes[here])

    def by_episode(self, episodes: Sequence[Episode]) -> Numbers:
        starts = np.array([0, *(int(episode.starts_at.timestamp()) for episode in episodes)])
        wrote = self._first_here >> 16 < _NEVER
        first = (self._first_here[wrote] & 0xFFFF).astype(int)
        return np.bincount(first[self._first_ever[wrote] >= starts[first]], minlength=len(starts))


class _Answers:
    """One question's shares in each split, and who gave its answers."""

    def __init__(self, session: Session, question: Question, splits: Sequence[_Split]) -> None:
        self._question, self._sources = question, np.zeros(1 + len(_SOURCES), int)
        self._counters = {split: share_counter(session, question, 0) for split in splits}

    def add(self, facts: Facts, rows: Numbers, groups: dict[_Split, Numbers]) -> None:
        whole_line = np.ones(len(facts["at"]), bool)
        for split, counter in self._counters.items():
            counter.add(facts, rows, groups[split], whole_line)
        if len(rows):
            no_text = facts.coded(answers_column(SENTIMENT), lambda answer: answer[0] == OF_NO_TEXT)
            sources = facts.coded(
                answers_column(self._question.key), lambda answer: _SOURCES.get(answer[0], 0)
            )
            asked = rows[(facts.is_asked(self._question) & (no_text == 0)).take(rows)]
            self._sources += np.bincount(sources.take(asked), minlength=len(self._sources))

    def figures(self, shown: dict[_Split, dict[int, GroupFigures]]) -> QuestionFigures:
        question, (_, by_model, by_people) = self._question, self._sources.tolist()
        answered = (by_model + by_people) / max(self._sources.sum(), 1)
        is_partial = answered < _ENOUGH_ANSWERED
        any_counter = next(iter(self._counters.values()))
        overall = any_counter.by_group([0], {0: "Everyone"}, True, may_borrow=True).groups.get(0)
        order = list(range(len(answers_of(question))))
        if overall and is_counted_by_code(question):
            order.sort(key=lambda n: (n >= len(question.options), -overall.shares[n].share))
        in_percent = partial(_in_percent, order=order, with_intervals=not is_partial)
        comparisons = [
            split.comparison([*map(in_percent, self._groups(split, groups, overall))], overall.people)
            for split, groups in shown.items()
            if overall
        ]
        return QuestionFigures(
            key=question.key,
            name=question.key.replace("_", " ").capitalize(),
            prompt=question.prompt,
            several=question.several,
            answers=[question.name_of(answers_of(question)[n]) for n in order],
            overall=overall and in_percent(overall),
            comparisons=[table for table in comparisons if _adds_anything(table)],
            from_model=round(100 * by_model / max(by_model + by_people, 1)),
            answered=int(100 * answered),
            is_partial=is_partial,
        )

    def _groups(self, split: _Split, shown: dict[int, GroupFigures], overall: Group) -> list[Group]:
        found = self._counters[split].by_group(
            split.firsts,
            {number: group.name for number, group in shown.items()},
            per_person=True,
            may_borrow=split.key != VARIETY,
            others=[number for number in split.firsts if number not in shown],
            overall=overall,
        )
        groups = [found.groups[number] for number in shown if number in found.groups]
        # The groups that are left out may hold enough people, but too few who have an answer.
        if groups and 0 < overall.people - sum(group.people for group in groups) < FEWEST_PEOPLE:
            groups.remove(min(groups, key=lambda group: group.people))
        return groups


def _adds_anything(table: GroupComparison) -> bool:
    """One whose only group is everyone does not."""
    return len(table.groups) > 1 if table.is_whole else bool(table.groups)


def counted(session: Session, outline: Outline) -> ReportFigures:
    profile, blocks = Profile.load(session), Blocks(session)
    episodes = [episode for episode in reversed(all_episodes(session)) if episode.name in outline.episodes]
    by_episode = _by_dimension(EPISODE, [episode.name for episode in episodes])
    others = _other_splits(session, outline.by)
    questions = [
        question for question in reversed(all_questions(session)) if question.key in outline.questions
    ]
    answers = [_Answers(session, question, [by_episode, *others]) for question in questions]
    newcomers, replies = _Newcomers(session), ReplyCounter()
    for batch in blocks.batches():
        facts = Facts(batch, "incoming")
        newcomers.add(facts, in_episodes := by_episode.groups_in(facts))
        rows = np.flatnonzero(in_episodes)
        groups = {
            split: split.groups_in(facts).take(rows) if len(rows) else rows for split in (by_episode, *others)
        }
        for split, numbers in groups.items():
            split.headcount.add(facts["contact"].take(rows), numbers)
        for tally in answers:
            tally.add(facts, rows, groups)
        sent = Facts(batch, "replies")
        replies.add(sent, _during(episodes, sent["at"].astype(np.int64) - sent["waited"]))

    present = {*by_episode.names.values(), *(q.key for q in questions), *(split.key for split in others)}
    figures = ReportFigures(
        line=profile.name,
        counted_at=now().astimezone(profile.zone),
        up_to_date=blocks.up_to_date,
        gone=[name for name in (*outline.episodes, *outline.questions, *outline.by) if name not in present],
    )
    [people] = by_episode.headcount.count().people
    if people < FEWEST_PEOPLE:
        return figures
    *each, figures.total = _turnouts(episodes, by_episode, newcomers.by_episode(episodes), profile.zone)
    figures.episodes = each
    compared = [by_episode, *others] if len(episodes) > 1 else others
    shown = {split: split.shown() for split in compared}
    figures.audience = [split.comparison([*shown[split].values()], people) for split in others]
    figures.questions = [question.figures(shown) for question in answers]
    for question, its_figures in zip(questions, figures.questions, strict=True):
        its_figures.notes = [*coding_notes(session, question, outline.episodes)]
        asked_in = [episode.name for episode in episodes if episode.name in question.episodes]
        its_figures.asked_in = asked_in if len(asked_in) < len(episodes) else []
    figures.reply_times = replies.times()
    return figures


def _by_dimension(key: str, values: Sequence[str], name_of: Callable[[str], str] = str) -> _Split:
    numbers = {value: number for number, value in enumerate(values, 1)}
    return _Split(
        key,
        key.capitalize(),
        [*map(name_of, values)],
        lambda facts: facts.dimension(key, lambda value: numbers.get(value, 0)),
    )


def _other_splits(session: Session, wanted: Sequence[str]) -> list[_Split]:
    def groups_in(column: FieldColumn, facts: Facts) -> Numbers:
        return column.at(facts["contact"], facts["at"])

    splits = [
        _Split(key, field.name, field.groups, partial(groups_in, FieldColumn(session, field)))
        for field in counted_fields(session)
        if (key := f"{FIELDS}:{field.key}") in wanted
    ]
    if VARIETY in wanted:
        splits.append(_by_dimension(VARIETY, variety_codes(session), lambda code: describe(code).name))
    return splits


def _during(episodes: Sequence[Episode], times: Numbers) -> Numbers:
    within = np.zeros(len(times), bool)
    for episode in episodes:
        within |= (times >= int(episode.starts_at.timestamp())) & (times < episode.ends_at.timestamp())
    return within


def _turnouts(episodes: Sequence[Episode], split: _Split, new: Numbers, zone: ZoneInfo) -> list[Turnout]:
    """Each episode's, and then the total. New people add up, so theirs is hidden if any episode's is."""

    def turnout(name: str, some: Sequence[Episode], people: int, messages: int, new: int | None) -> Turnout:
        last = max(episode.ends_at for episode in some) - timedelta(seconds=1)
        days = {
            "first_day": some[0].starts_at.astimezone(zone).date(),
            "last_day": last.astimezone(zone).date(),
        }
        if new is None or any(0 < part < FEWEST_PEOPLE for part in (new, people - new)):
            return Turnout(name=name, **days, people=people, messages=messages)
        return Turnout(name=name, **days, people=people, messages=messages, new=new, returning=people - new)

    (people, messages, _), shown = split.headcount.count(split.firsts), split.shown()
    each = [turnout(e.name, [e], people[n], messages[n], new[n]) for n, e in enumerate(episodes, 1)]
    for number, one in enumerate(each, 1):
        if one.people and number not in shown:
            one.people = one.messages = one.new = one.returning = None
    [everyone], [all_messages], _ = split.headcount.count()
    all_new = None if any(one.new is None for one in each) else new.sum()
    return [*each, turnout("All", episodes, everyone, all_messages, all_new)]


def _in_percent(group: Group, order: Sequence[int], with_intervals: bool) -> GroupFigures:
    def percent(share: float | None) -> int | None:
        return round(100 * share) if share is not None and with_intervals else None

    estimates = [
        Estimate(share=round(100 * found.share), low=percent(found.low), high=percent(found.high))
        for found in map(group.shares.__getitem__, order)
    ]
    return GroupFigures(
        name=group.name, people=group.people, basis=group.basis, checked=group.audited, estimates=estimates
    )
