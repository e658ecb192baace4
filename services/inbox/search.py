"""A moderator's search: by pseudonym, by words, and then by meaning."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Contact, Conversation
from models.search import search_index
from services import search
from services.packs.live import LiveModels
from services.vectors.index import MeaningIndex


class Findings(NamedTuple):
    conversations: list[Conversation]  # if the query is a pseudonym
    results: search.Results
    close: search.Hits = ()  # in meaning, without those that hold the words
    complete: bool = True  # false while messages are still being read for their meaning


def find(
    session: Session, models: LiveModels, meanings: MeaningIndex, query: str, before: int | None
) -> Findings:
    """Only a first page is searched by meaning."""
    theirs = select(Conversation).join(Contact).where(Contact.pseudonym == query.strip().lower())
    conversations = list(session.scalars(theirs))
    spellings = search.spellings_for(query, models.speller(session))
    results = search.messages(session, query, spellings, before)
    if not results.terms or before or conversations or search.is_exact(query):
        return Findings(conversations, results)
    recent = search_index.c.rowid > meanings.searched_after(session)
    by_words = set(session.scalars(search.ids_found(session, query, spellings).where(recent)))
    ids, complete = meanings.nearest(session, query, left_out=by_words)
    return Findings(conversations, results, search.hits_for(session, ids), complete)
