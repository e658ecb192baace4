"""Search over all history, whatever the spelling.

The index holds masked text, folded, which no pack changes. Variant spellings are added to the query, so
retraining needs no new index. A text whose names were hidden is there a second time with them, and with a
mark on each word. Only a moderator's search looks for marked words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import regex
from sqlalchemy import ColumnElement, Row, Select, false, func, literal_column, select
from sqlalchemy.orm import Session

from models.base import unindexed
from models.log import Contact, Conversation, Message, latest_message_id
from models.private import Original
from models.search import search_index
from services.language.errors import Refusal
from services.language.text.characters import HOOKED, folded, normal_form, unhooked

if TYPE_CHECKING:
    from services.language.spelling import Speller

PAGE_SIZE = 30
MOST_WORDS = 12
LONGEST_QUERY = 300
_MOST_SPELLINGS = 24
_MOST_SLIPS = 40  # in a query; each costs PostgreSQL about 2 ms
_RECENT = 20_000  # messages that PostgreSQL may read one by one
_MOST_FETCHED = 10_000  # through its index, for a phrase
_STRETCH = 100_000  # what it reads for one page when a phrase would need more
_MARK = "qqq"  # letters, so that both databases take it for part of the word

# Chinese and Japanese have no spaces, so each character is a word, and a word is a phrase.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_RUN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_WORD = regex.compile(
    rf"{_UNSPACED.pattern}|[\p{{L}}\p{{N}}](?:(?!{_UNSPACED.pattern})[\p{{L}}\p{{N}}\p{{M}}])*"
)
_ARABIC_MARKS = re.compile("[\u0640\u064b-\u065f\u0670]")
_TERM = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)')
_WITH_APOSTROPHES = regex.compile(rf"{_RUN.pattern}(?:'{_RUN.pattern})*")

Phrase = tuple[str, ...]
Term = list[Phrase]
"""The spellings of one thing searched for. A message must hold one spelling of every term."""
Hits = Sequence[Row[Message, str, str]]


def _searchable(text: str) -> str:
    """As the index holds it."""
    if (text := folded(text)).isascii():
        return text
    return _UNSPACED.sub(r" \g<0> ", _without_arabic_marks(text))


def _without_arabic_marks(text: str) -> str:
    return normal_form("NFC", _ARABIC_MARKS.sub("", normal_form("NFD", text)))


def spellings_for(query: str, speller: "Speller") -> Callable[[str], set[str]]:
    """Gives a word's known spellings, and its share of the guesses at slips."""
    from services.language.spelling.slips import slips

    share = _MOST_SLIPS // max(len(query.split()), 1)

    def spellings(word: str) -> set[str]:
        return {*sorted(speller.spellings(word))[:_MOST_SPELLINGS], *slips(word, speller.english)[:share]}

    return spellings


class Results(NamedTuple):
    hits: Hits
    before: int | None  # for the next page, if there may be one
    terms: list[Term]

    @property
    def other_spellings(self) -> list[str]:
        """Those that were found. Most of the rest are guesses."""
        found = {word for _, text, _ in self.hits for word in _WORD.findall(_searchable(text))}
        others = (phrase for term in self.terms for phrase in term[1:] if found.issuperset(phrase))
        return [*map(" ".join, dict.fromkeys(others))]

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """A text in pieces, and whether each is one of the words found."""
        wanted = {word for term in self.terms for phrase in term for word in phrase}
        end = 0
        for word in _WORD.finditer(text):
            if _searchable(word[0]).strip() in wanted:
                yield text[end : word.start()], False
                yield word[0], True
                end = word.end()
        yield text[end:], False


class _Found(NamedTuple):
    ids: list[int]  # more than a page, if there are more
    unread_before: int | None = None


def indexed_words(text: str, with_names: str | None) -> str:
    words = _searchable(text)
    return " ".join([words, *_marked(_WORD.findall(_searchable(with_names)))]) if with_names else words


def _marked(words: Sequence[str]) -> Phrase:
    return tuple(_MARK + word for word in words)


def messages(
    session: Session, query: str, spellings: Callable[[str], set[str]], before: int | None = None
) -> Results:
    """The newest messages that hold every word. Words in quotation marks must stand together, as spelt."""
    terms = _terms(query, spellings)
    if not terms:
        return Results([], None, [])
    find = _find_in_sqlite if session.get_bind().dialect.name == "sqlite" else _find_in_postgresql
    with_names = [[*term, *map(_marked, term)] for term in terms]
    ids, unread_before = find(session, with_names, before or latest_message_id(session) + 1)
    following = ids[PAGE_SIZE - 1] if len(ids) > PAGE_SIZE else unread_before
    return Results(hits_for(session, ids[:PAGE_SIZE]), following, terms)


def hits_for(session: Session, ids: list[int]) -> Hits:
    """These messages in this order, as written and with their contacts' pseudonyms."""
    hits = (
        select(Message, Original.text, Contact.pseudonym.label("contact"))
        .join_from(Message, Original)
        .join(Conversation, Conversation.id == Message.conversation_id)
        .join(Contact)
        .where(Message.id.in_(ids))
    )
    return sorted(session.execute(hits), key=lambda hit: ids.index(hit.Message.id))


def is_exact(query: str) -> bool:
    """Whether it has words in quotation marks."""
    return any(quoted for quoted, _ in _TERM.findall(query))


def ids_found(session: Session, query: str, spellings: Callable[[str], set[str]]) -> Select[int]:
    """For analysts, inside another query: as `messages`, but a hidden name finds nothing.

    That query must leave out the messages that are not yet masked, whose names are still unmarked.
    """
    ids, terms = select(search_index.c.rowid), _terms(query, spellings)
    if not terms or any(word.startswith(_MARK) for term in terms for phrase in term for word in phrase):
        return ids.where(false())
    return ids.where(_matching(terms) if session.get_bind().dialect.name == "sqlite" else _holding(terms))


def _terms(query: str, spellings: Callable[[str], set[str]]) -> list[Term]:
    if len(query) > LONGEST_QUERY or len(_RUN.findall(query)) > MOST_WORDS:
        raise Refusal(f"Search for {MOST_WORDS} words, or {LONGEST_QUERY} characters, at most.")
    terms = []
    for quoted, bare in _TERM.findall(_without_arabic_marks(folded(query))):
        if phrase := tuple(_WORD.findall(quoted)):
            terms.append([phrase])
        whole = "-" in bare and len(spellings(bare)) > 1  # a word of the team's, such as m-pesa
        for word in [bare] if whole else _WITH_APOSTROPHES.findall(bare):
            forms = dict.fromkeys(
                [word, *sorted(spellings(word))[: _MOST_SPELLINGS + _MOST_SLIPS], *_hooks(word)]
            )
            terms.append([phrase for form in forms if (phrase := tuple(_WORD.findall(form)))])
    return terms


def _hooks(word: str) -> Iterator[str]:
    """The word with no hooked letter, and with each in turn."""
    yield (plain := unhooked(word))
    for letter in HOOKED.keys() & set(plain):
        yield plain.replace(letter, HOOKED[letter])
        yield plain.replace(letter, HOOKED[letter], 1)


def _matching(terms: list[Term]) -> ColumnElement[bool]:
    wanted = " AND ".join("({})".format(" OR ".join(f'"{" ".join(p)}"' for p in term)) for term in terms)
    return search_index.c.words.match(wanted)


def _find_in_sqlite(session: Session, terms: list[Term], before: int) -> _Found:
    number = search_index.c.rowid
    query = select(number).where(_matching(terms), number < before)
    return _Found(list(session.scalars(query.order_by(number.desc()).limit(PAGE_SIZE + 1))))


def _find_in_postgresql(session: Session, terms: list[Term], before: int) -> _Found:
    """A common word fills the page from the latest messages, and a rare one is found through the index.

    The planner cannot tell which it has, and a wrong guess reads every message; so each way is tried in turn.
    """
    number, older = search_index.c.rowid, before - _RECENT
    recent = number < before, number >= older

    def newest(*where: ColumnElement[bool], by: ColumnElement[int] = number) -> list[int]:
        return list(session.scalars(select(number).where(*where).order_by(by.desc()).limit(PAGE_SIZE + 1)))

    has_phrase = any(len(term[0]) > 1 for term in terms)
    in_turn = _holding(terms).is_(True)  # which the index cannot answer
    ids = newest(in_turn if has_phrase else _holding(terms), *recent)
    if len(ids) > PAGE_SIZE:
        return _Found(ids)
    if has_phrase:
        # The index knows no word's place, so it fetches every message that has a phrase's words apart.
        apart = select(number).where(_holding(terms, joint="&").is_(True), *recent)
        if len(session.scalars(apart).all()) * older > _MOST_FETCHED * _RECENT:
            edge = older - _STRETCH
            return _Found(ids + newest(in_turn, number < older, number >= edge), edge if edge > 1 else None)
    return _Found(ids + newest(_holding(terms), unindexed(number) < older, by=unindexed(number)))


def _holding(terms: list[Term], joint: str = "<->") -> ColumnElement[bool]:
    wanted = " & ".join("({})".format(" | ".join(f" {joint} ".join(p) for p in term)) for term in terms)
    return search_index.c.vector.bool_op("@@")(func.to_tsquery(literal_column("'simple'"), wanted))
