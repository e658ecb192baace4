"""The survey: reads the whole line, and stores what each word's page will show. It runs as a child."""

import logging
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import delete, func, insert, select

from models.base import now
from models.database import UNAVAILABLE, Database
from models.log import Message
from models.words import ListedLoan, ListedWord
from services.analysis.masking import finish_masking
from services.core.preferences import Profile
from services.core.processes import join_parent
from services.language.borrowing import HOST_NAMES, BorrowingMethod, measure_borrowing, stem_of
from services.language.embeddings import why_no_vectors
from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.pack import Pack
from services.language.spelling import Speller
from services.packs.live import live_pack, team_dictionary
from services.words.counts import WordCounts, trend_periods
from services.words.lookup import WordFacts
from services.words.messages import (
    AUDIENCE_MESSAGES,
    AudienceMessage,
    audience_messages,
    line_corpus,
    shared_words,
)
from services.words.state import Survey, SurveyProgress, causes, current_survey

log = logging.getLogger(__name__)

MOST_WORDS = 40_000
LATEST_MESSAGES = 300_000
"""Borrowing and neighbours read only these. They hold the new words, and bound time and memory."""
_NICENESS = 5
_ROWS_AT_ONCE = 200
_REPORT_SECONDS = 1
_NEIGHBOURS = 12
_LEAST_TEXT = 5000
# Subword vectors would mostly find look-alikes, which a word's page lists anyway as its spellings.
_VECTORS = EmbeddingOptions(EmbeddingMethod.WORD2VEC, dimensions=64, min_count=10, words_to_read=8_000_000)
_STEPS = {
    "Finding the words": (0, 0.15),
    "Measuring borrowing": (0.15, 0.35),
    "Reading the latest messages": (0.35, 0.4),
    "Learning neighbours": (0.4, 0.7),
    "Counting their uses": (0.7, 0.95),
    "Storing the results": (0.95, 1),
}

Item = TypeVar("Item")


class Loans(NamedTuple):
    hosts: dict[str, str]
    rows: list[dict[str, Any]]
    headwords: dict[str, str]
    """For an inflected word, the form under which its stem is ranked."""


class Surveyor:
    def __init__(self, database: Database) -> None:
        last_masked = finish_masking(database)
        self._database = database
        self._began = now()
        with database.reading() as session:
            self._causes = causes(session)
            self._last = Survey.load(session)
            self._still_shown = current_survey(session) is not None
            self._last_message_id = last_masked
            self._pack: Pack = live_pack(session)
            self._dictionary = team_dictionary(session)
            dated = (
                select(Message.created_at).where(Message.dated, Message.created_at <= self._began).limit(1)
            )
            first, last = (
                session.scalar(dated.order_by(order)) or self._began
                for order in (Message.created_at, Message.created_at.desc())
            )
            self._periods = trend_periods(first, last, Profile.load(session).zone)

    def run(self) -> None:
        self._database.transact(SurveyProgress(causes=self._causes, state="running").save)
        self._delete_all_but(self._last.number if self._still_shown else 0)
        people = dict(
            islice(shared_words(self._messages("Finding the words"), marks=False).items(), MOST_WORDS)
        )
        loans = _loans_among(people, self._messages("Measuring borrowing", latest=True), self._pack)
        neighbours = self._neighbours(people)
        # Last, because it stays in memory to the end.
        counts = WordCounts(people.keys(), self._periods, self._messages("Counting their uses"))
        varieties = {word: counts.typical_variety(word) for word in people}
        spellings = self._spellings(people, varieties, counts.marked_forms())

        number = self._last.number + 1
        rows = (
            {
                "word": word,
                "variety": varieties[word],
                "people": count,
                "messages": sum(counts.varieties(word).values()),
                "rise": counts.rise(word),
                "facts": WordFacts(
                    *spellings[word],
                    neighbours.get(word, []),
                    counts.trend(word),
                    counts.sentiments(word),
                    counts.varieties(word),
                    counts.examples(word),
                    loans.headwords.get(word, word),
                )._asdict(),
            }
            for word, count in self._watched("Storing the results", people.items(), len(people))
        )
        self._store(ListedWord, number, rows)
        self._store(ListedLoan, number, loans.rows)
        starts = [start.date() for start in self._periods.starts]
        survey = Survey(
            number=number,
            read_at=self._began,
            erasure=self._causes[1],
            last_message_id=self._last_message_id,
            messages=counts.by_variety.total(),
            people=counts.people,
            words=len(people),
            unit=self._periods.step,
            periods=starts,
            recent_from=starts[counts.first_recent],
            people_by_period=counts.people_by_period,
            sentiments={name: count for name, count in counts.by_sentiment.items() if name},
            varieties=dict(Counter(varieties.values()).most_common()),
            hosts=loans.hosts,
        )
        self._database.transact(survey.save)
        self._delete_all_but(number)
        self._database.transact(SurveyProgress(causes=self._causes, state="done").save)

    def _spellings(
        self, people: Mapping[str, int], varieties: Mapping[str, str], marked: Mapping[str, Mapping[str, int]]
    ) -> dict[str, tuple[str, dict[str, int]]]:
        """Each word's standard spelling, and the listed forms that share it, with their people."""
        speller = Speller(self._pack, self._dictionary)
        standards = {word: speller.standard(word, varieties[word]) for word in people}
        groups: dict[str, dict[str, int]] = defaultdict(dict)
        for word, standard in standards.items():
            groups[standard] |= {word: people[word], **marked.get(word, {})}
        return {word: (standard, groups[standard]) for word, standard in standards.items()}

    def _neighbours(self, listed: Collection[str]) -> dict[str, list[tuple[str, float]]]:
        if why_no_vectors():
            return {}
        # Imported this late, gensim moves into the memory that borrowing has just let go.
        from services.language.embeddings.trainer import train

        corpus = line_corpus(self._messages("Reading the latest messages", latest=True), listed, marks=False)
        common = sum(count >= _VECTORS.min_count for count in corpus.counts().values())
        if corpus.size < _LEAST_TEXT or common < 2:
            return {}
        vectors = train(corpus, _VECTORS, partial(self._watched, "Learning neighbours"))
        directions = [vectors.direction([word]) for word in vectors.words]
        found = vectors.nearest(directions, _NEIGHBOURS, [[word] for word in vectors.words])
        return dict(zip(vectors.words, map(list, found), strict=True))

    def _messages(self, step: str, *, latest: bool = False) -> Iterator[AudienceMessage]:
        after_id = self._last_message_id - LATEST_MESSAGES if latest else 0
        with self._database.reading() as session:
            total = (
                session.scalar(AUDIENCE_MESSAGES.with_only_columns(func.count()).where(Message.id > after_id))
                or 0
            )
        return self._watched(step, audience_messages(self._database, after_id, self._last_message_id), total)

    def _watched(self, step: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        (start, end), due = _STEPS[step], 0.0
        for count, item in enumerate(items):
            if (moment := time.monotonic()) >= due:
                due = moment + _REPORT_SECONDS
                share = start + (end - start) * min(count / max(total, 1), 1)
                progress = SurveyProgress(causes=self._causes, state="running", step=step, share=share)
                with suppress(*UNAVAILABLE):
                    self._database.transact(progress.save)
            yield item

    def _store(
        self, table: type[ListedWord | ListedLoan], number: int, rows: Iterable[dict[str, Any]]
    ) -> None:
        numbered = (row | {"survey": number} for row in rows)
        while batch := list(islice(numbered, _ROWS_AT_ONCE)):
            with self._database.writing() as session:
                session.connection().execute(insert(table), batch)

    def _delete_all_but(self, number: int) -> None:
        for table in (ListedWord, ListedLoan):
            with self._database.reading() as session:
                stale = iter(session.scalars(select(table.id).where(table.survey != number)).all())
            while batch := list(islice(stale, _ROWS_AT_ONCE)):
                with self._database.writing() as session:
                    session.connection().execute(delete(table).where(table.id.in_(batch)))


def _loans_among(listed: Collection[str], messages: Iterable[AudienceMessage], pack: Pack) -> Loans:
    """How borrowed each word is, in every host language.

    `listed` is commonest first, so a stem is shown in a form that five contacts have used.
    """
    borrowing = measure_borrowing(((message.text, str(message.contact)) for message in messages), pack)
    forms: dict[str, str] = {}
    headwords = {word: forms.setdefault(stem_of(word), word) for word in listed}
    rows = [
        {
            "host": host,
            "word": forms[loan.stem],
            "context_score": loan.score,
            "classic_score": borrowing.of(loan.word, host, BorrowingMethod.CLASSIC).score,
            "host_people": loan.host_people,
            "english_people": loan.english_people,
            "host_messages": loan.host_messages,
            "english_messages": loan.english_messages,
        }
        for host in borrowing.hosts
        for loan in borrowing.ranked(host)
        if loan.stem in forms
    ]
    ranked = {row["host"] for row in rows}
    return Loans(
        {host: HOST_NAMES.get(host, host) for host in borrowing.hosts if host in ranked}, rows, headwords
    )


def main() -> None:
    database, _ = join_parent(niceness=_NICENESS, durable=False)
    try:
        Surveyor(database).run()
    except Exception:
        log.exception("words.survey_failed")
        sys.exit(1)


if __name__ == "__main__":
    main()
