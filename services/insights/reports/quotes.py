"""Quotes. A person reads each one and clears it, for one report."""

import re
from itertools import starmap

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from models.log import Contact, Message
from models.reports import Quote
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.insights.reports.catalogue import find_report, held_draft
from services.insights.selection import OWNER_IDS, MessageSelection, Name, log, selected
from services.language.errors import Refusal
from services.language.varieties import UNDETERMINED, describe
from services.packs.live import LiveModels
from services.questions.samples import FIT_FOR_PLAYERS, usable
from services.themes.groups import Contribution

MOST_QUOTES = 100
LONGEST_QUOTE = 2000
_ON_A_PAGE = 20
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_NOT_QUOTABLE = "That message cannot be quoted. It may have been erased, withdrawn or marked as danger."


class QuoteSearch(BaseModel):
    code: str | None = None  # a question's key and an answer, as in `themes:water`
    word: Name | None = None
    cursor: int | None = Field(None, ge=1, le=2**62)


class Clearance(BaseModel):
    message: int = Field(ge=1, le=2**62)
    wording: str = Field(max_length=LONGEST_QUOTE)
    translation: str = Field("", max_length=LONGEST_QUOTE)
    heading: str = Field("", max_length=100)


def candidates(
    session: Session, number: int, search: QuoteSearch, models: LiveModels | None = None
) -> tuple[list[Contribution], int | None]:
    """A page of the messages that could be quoted, newest first, and the cursor for the next."""
    quoted = [quote.message_id for quote in quotes_in(session, number)]
    wanted = [
        log.id.not_in(quoted),
        func.length(log.text) <= LONGEST_QUOTE,
        log.id < (search.cursor or 2**62),
    ]
    selection = MessageSelection(word=search.word, code=search.code)
    found = _quotable(session, number, selection, wanted, models)
    return found[:_ON_A_PAGE], found[_ON_A_PAGE - 1].id if len(found) > _ON_A_PAGE else None


def _quotable(
    session: Session,
    number: int,
    selection: MessageSelection,
    wanted: list[ColumnElement[bool]],
    models: LiveModels | None = None,
) -> list[Contribution]:
    """Nobody who has been in danger is quoted."""
    is_safe = usable(Message.id).where(Message.id == log.id, FIT_FOR_PLAYERS).exists()
    variety, found = func.coalesce(log.variety, UNDETERMINED), list[Contribution]()
    for episode in {*find_report(session, number).outline.episodes}:
        within = selection.model_copy(update={"episode": episode})
        query = selected(session, within, log.id, log.text, variety, OWNER_IDS["contact"], models=models)
        latest = query.where(*wanted, is_safe).order_by(log.id.desc()).limit(_ON_A_PAGE + 1)
        found += starmap(Contribution, session.execute(latest))
    return sorted(found, reverse=True)


def clear_quote(session: Session, number: int, clearance: Clearance, actor: Actor | None) -> None:
    """Clearing a message again replaces its quote."""
    held_draft(session, number)
    # Locked, so that a withdrawal either comes first or finds the quote.
    writer = usable(Contact.id).where(Message.id == clearance.message)
    session.execute(writer.with_for_update(read=True, of=Contact))
    if not (found := _quotable(session, number, MessageSelection(), [log.id == clearance.message])):
        raise NotFound(_NOT_QUOTABLE)
    [message] = found
    if not _is_cut_from(clearance.wording, message.text):
        raise Refusal(
            "A quote must keep the writer's words. Show a cut as […], and put your own words in brackets."
        )
    session.execute(delete(Quote).filter_by(report_id=number, message_id=message.id))
    if len(quotes_in(session, number)) >= MOST_QUOTES:
        raise Conflict(f"A report can have {MOST_QUOTES} quotes. Take one out first.")
    variety = describe(message.variety).name if message.variety != UNDETERMINED else None
    episode = session.scalar(select(log.episode).where(log.id == message.id))
    quote = Quote(
        report_id=number,
        message_id=message.id,
        cleared_text=message.text,
        wording=clearance.wording.strip(),
        translation=clearance.translation.strip(),
        heading=" ".join(clearance.heading.split()),
        source=", ".join(filter(None, [variety, episode])),
    )
    session.add(quote)
    audit(session, actor, "cleared a quote", f"message {message.id}, for report {number}")


def _is_cut_from(wording: str, text: str) -> bool:
    """The start and the end may be left off unmarked."""
    text, place = " ".join(text.split()), 0
    pieces = [" ".join(piece.split()) for piece in _BRACKETED.split(wording)]
    for piece in pieces:
        if (place := text.find(piece, place)) < 0:
            return False
        place += len(piece)
    return any(pieces)


def remove_quote(session: Session, number: int, quote_id: int, actor: Actor | None) -> None:
    """From a frozen report too, since someone may turn out to be known from it."""
    removed = delete(Quote).filter_by(id=quote_id, report_id=number).returning(Quote.message_id)
    if message := session.scalar(removed):
        audit(session, actor, "took out a quote", f"message {message}, from report {number}")


def quotes_in(session: Session, number: int) -> list[Quote]:
    """Those that still stand, by heading."""
    standing = usable(Quote).join(Quote, Quote.message_id == Message.id).where(Quote.report_id == number)
    standing = standing.where(Quote.cleared_text == Message.text, FIT_FOR_PLAYERS)
    return sorted(session.scalars(standing), key=lambda quote: (quote.heading.lower(), quote.id))
