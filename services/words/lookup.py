"""Reading the last survey. Nothing here touches more than a few messages, however large the line."""

from datetime import date
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session, defer

from models.learning import Word, WordState
from models.log import Message
from models.words import ListedLoan, ListedWord
from services.core.errors import NotFound
from services.language.text.characters import folded
from services.words.messages import AUDIENCE_MESSAGES, AudienceMessage
from services.words.state import Survey

PAGE_SIZE = 50


class WordFacts(NamedTuple):
    standard: str
    spellings: dict[str, int]
    neighbours: list[tuple[str, float]]
    trend: list[int]
    sentiments: dict[str, int]
    varieties: dict[str, int]
    examples: list[int]
    headword: str


class ListQuery(BaseModel):
    q: str = Field("", max_length=100)
    page: int = Field(1, ge=1, le=10_000)

    @property
    def beginning(self) -> str:
        return folded(self.q.strip())


class WordQuery(ListQuery):
    variety: str = Field("", max_length=100)
    rising: bool = False


class LoanQuery(ListQuery):
    host: str = Field("", max_length=100)
    method: Literal["context", "classic"] = "context"


class TrendPoint(NamedTuple):
    start: date
    people: int
    share: float


class RankedLoan(NamedTuple):
    loan: ListedLoan
    rank: int
    out_of: int


class WordPage(NamedTuple):
    word: ListedWord
    facts: WordFacts
    trend: list[TrendPoint]
    entries: list[Word]
    """What the team's dictionary says of any of its spellings."""
    glosses: dict[str, str]
    """And of its neighbours."""
    loans: list[RankedLoan]
    examples: list[AudienceMessage]


def listed_words(session: Session, survey: Survey, query: WordQuery) -> list[ListedWord]:
    """One more than a page, if there are more. Rows are stored commonest first."""
    words = select(ListedWord).where(ListedWord.survey == survey.number).options(defer(ListedWord.facts))
    if query.beginning:
        words = words.where(ListedWord.word.startswith(query.beginning, autoescape=True))
        words = words.order_by(ListedWord.word != query.beginning)
    if query.variety:
        words = words.where(ListedWord.variety == query.variety)
    if query.rising:
        words = words.where(ListedWord.rise.is_not(None)).order_by(ListedWord.rise.desc())
    return list(session.scalars(words.order_by(ListedWord.id).offset(_skipped(query)).limit(PAGE_SIZE + 1)))


def ranked_loans(session: Session, survey: Survey, query: LoanQuery) -> list[tuple[ListedLoan, int]]:
    """Each with its rank among all the host's, and one more than a page if there are more."""
    score = ListedLoan.classic_score if query.method == "classic" else ListedLoan.context_score
    ranks = (
        select(ListedLoan.id, func.row_number().over(order_by=(score.desc(), ListedLoan.id)).label("rank"))
        .where(ListedLoan.survey == survey.number, ListedLoan.host == query.host)
        .subquery()
    )
    loans = (
        select(ListedLoan, ranks.c.rank)
        .join(ranks, ranks.c.id == ListedLoan.id)
        .where(ListedLoan.word.startswith(query.beginning, autoescape=True))
    )
    rows = session.execute(loans.order_by(ranks.c.rank).offset(_skipped(query)).limit(PAGE_SIZE + 1))
    return [(loan, rank) for loan, rank in rows]


def word_page(session: Session, survey: Survey, spelling: str) -> WordPage:
    word = session.scalar(
        select(ListedWord).where(ListedWord.survey == survey.number, ListedWord.word == folded(spelling))
    )
    if word is None:
        raise NotFound("That word has no page. A word is listed once five different contacts have used it.")
    facts = WordFacts(**word.facts)
    own = {facts.standard, *map(folded, facts.spellings)}
    entries = session.scalars(select(Word).where(Word.state == WordState.ACCEPTED, Word.gloss != "")).all()
    examples = session.execute(
        AUDIENCE_MESSAGES.where(Message.id.in_(facts.examples)).order_by(Message.id.desc())
    )
    return WordPage(
        word,
        facts,
        [
            TrendPoint(start, people, people / max(everyone, 1))
            for start, people, everyone in zip(
                survey.periods, facts.trend, survey.people_by_period, strict=True
            )
        ],
        [entry for entry in entries if folded(entry.word) in own],
        {folded(entry.word): entry.gloss for entry in entries},
        _loans_of(session, survey, facts.headword),
        list(map(AudienceMessage._make, examples)),
    )


def _loans_of(session: Session, survey: Survey, headword: str) -> list[RankedLoan]:
    surveyed = ListedLoan.survey == survey.number
    ranked = []
    for loan in session.scalars(select(ListedLoan).where(surveyed, ListedLoan.word == headword)).all():
        ahead = func.count().filter(ListedLoan.id <= loan.id)  # a host's rows are stored best first
        rank, out_of = session.execute(
            select(ahead, func.count()).where(surveyed, ListedLoan.host == loan.host)
        ).one()
        ranked.append(RankedLoan(loan, rank, out_of))
    return ranked


def _skipped(query: ListQuery) -> int:
    return (query.page - 1) * PAGE_SIZE
