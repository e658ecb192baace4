"""The dashboard's figures, each chart's numbers as a table, and what its filters can be set to."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from sqlalchemy.orm import Session

from services.contacts.fields import FieldDefinition, fields_by_key
from services.insights.figures import Statistics, StatisticsQuery
from services.insights.selection import DIMENSIONS, FIELDS
from services.questions.catalogue import Question, all_questions

Table = tuple[list[str], Sequence[Sequence[object]]]
Figures = TypeVar("Figures")

# One count at a time, so that many analysts take no more memory than one.
_counter = ThreadPoolExecutor(1, "counting")


class FilterChoices(NamedTuple):
    questions: dict[str, Question]
    dimensions: dict[str, Sequence[str]]
    fields: dict[str, FieldDefinition]
    groups: dict[str, list[str]]  # of each field, those that enough people are in


def statistics(session: Session, query: StatisticsQuery) -> Statistics:
    from services.insights.aggregation import Aggregation  # NumPy would slow the server's start

    return in_its_turn(lambda: Aggregation(session, query).statistics())


def in_its_turn(count: Callable[[], Figures]) -> Figures:
    return _counter.submit(count).result()


def choices(session: Session) -> FilterChoices:
    from services.insights.field_columns import FieldColumn, withdrawn_contacts

    fields = fields_by_key(session, counted=True)
    withdrawn = withdrawn_contacts(session)
    return FilterChoices(
        questions={question.key: question for question in all_questions(session)},
        dimensions={name: dimension.choices(session) for name, dimension in DIMENSIONS.items()},
        fields=fields,
        groups={key: FieldColumn(session, field).common_groups(withdrawn) for key, field in fields.items()},
    )


def _timeline(figures: Statistics) -> Table:
    rows = [(period.start.isoformat(), period.messages, period.people) for period in figures.timeline.periods]
    return [f"{figures.timeline.step}_starting", "messages", "people"], rows


def _shares(figures: Statistics) -> Table:
    found = figures.breakdown
    rows = [
        (group.name, *vars(share).values(), group.people, group.messages, group.basis.value, group.audited)
        for group in filter(None, [found.overall, *found.groups])
        for share in group.shares
    ]
    shares = [f"share_of_{found.count}", "low", "high", "uncorrected"]
    return [
        found.by.removeprefix(f"{FIELDS}:"),
        found.question,
        *shares,
        "people",
        "messages",
        "basis",
        "audited",
    ], rows


def _words(figures: Statistics) -> Table:
    header = ["word", "people", "out_of", "people_before", "out_of_before"]
    if not (found := figures.rising):
        return header, []
    return header, [
        (w.word, w.people, found.people, w.people_before, found.people_before) for w in found.words
    ]


def _reply_times(figures: Statistics) -> Table:
    bands = figures.reply_times.bands if figures.reply_times else []
    return ["seconds_from", "seconds_under", "replies"], [tuple(vars(band).values()) for band in bands]


def _suggestions(figures: Statistics) -> Table:
    return ["suggestion", "replies"], list((figures.suggestions or {}).items())


TABLES: dict[str, Callable[[Statistics], Table]] = {
    "timeline": _timeline,
    "shares": _shares,
    "rising-words": _words,
    "reply-times": _reply_times,
    "suggestions": _suggestions,
}
