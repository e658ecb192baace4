"""The team's dictionary, and the words and spellings that are proposed for it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import delete, func, or_, select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import Task, TaskReason, TaskState, Word, WordState
from services.core.errors import Conflict, NotFound, Overwrite
from services.language.dictionary import DictionaryEntry
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.packs.live import DictionaryEdition
from services.questions.catalogue import SAME_WORD, SPELLING, VARIETY, find_question

if TYPE_CHECKING:
    from services.language.spelling.traffic import WordProposal

PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "pronoun", "interjection", "negator", "other")
MOST_PROPOSALS = 500
MOST_ENTRIES = 20_000
LONGEST_WORD = 40
LONGEST_GLOSS = 100
SHOWN = 30
_WORDS_AT_ONCE = 50


class Variant(NamedTuple):
    word: Word
    same: bool | None  # what the players made of the pair


class WordGroup(NamedTuple):
    standard: str
    variety: str
    variants: list[Variant]


def store_proposals(database: Database, found: Sequence["WordProposal"]) -> int:
    """They replace the earlier ones, but for moderators'. A proposal that is made again keeps its votes."""
    with database.reading() as session:
        words = session.scalars(select(Word)).all()
    decided = {(word.word, word.variety) for word in words if word.state != WordState.PROPOSED}
    earlier = {(word.word, word.variety): word for word in words if word.state == WordState.PROPOSED}
    undecided = [one for one in found if (one.word, one.variety) not in decided][:MOST_PROPOSALS]
    wanted = {(one.word, one.variety): one for one in undecided}
    stale = [word.id for key, word in earlier.items() if key not in wanted and not word.gloss]
    with database.writing() as session:
        session.execute(delete(Word).where(Word.id.in_(stale), Word.state == WordState.PROPOSED))
    new = [one for key, one in wanted.items() if key not in earlier]
    for start in range(0, len(new), _WORDS_AT_ONCE):
        with database.writing() as session:
            _propose(session, new[start : start + _WORDS_AT_ONCE])
    return len(wanted)


def _propose(session: Session, found: Iterable["WordProposal"]) -> None:
    words = [Word(**one._asdict(), state=WordState.PROPOSED) for one in found]
    session.add_all(words)
    session.flush()
    session.add_all(
        Task(question=SPELLING, word_id=word.id, reason=TaskReason.DOUBT, state=TaskState.OPEN)
        for word in words
        if word.standard
    )


def propose_meaning(session: Session, entry: DictionaryEntry) -> None:
    """A moderator's proposal. It waits among the new words, and changes nothing until it is accepted."""
    entry = _checked(session, entry)
    if not entry.gloss:
        raise Refusal("Say what the word means in English.")
    if masked(text := f"{entry.word} {entry.gloss}") != text:
        raise Refusal("A word or its meaning cannot hold a name, number, link or address.")
    word = session.scalar(select(Word).filter_by(word=entry.word, variety=entry.variety))
    if word and word.state == WordState.ACCEPTED:
        raise Conflict("The dictionary has this word already. Ask an analyst or an admin to change it.")
    if word and word.state == WordState.PROPOSED and word.gloss not in ("", entry.gloss):
        raise Conflict(f"This word has been proposed already, as “{word.gloss}”.")
    waiting = select(func.count()).where(Word.state == WordState.PROPOSED, Word.gloss != "")
    if session.execute(waiting).scalar_one() >= MOST_PROPOSALS:
        raise Conflict(f"{MOST_PROPOSALS} words are waiting. Ask an analyst or an admin to decide on some.")
    word = word or Word(word=entry.word, variety=entry.variety)
    word.state, word.standard, word.gloss = WordState.PROPOSED, "", entry.gloss
    session.add(word)
    session.flush()
    session.execute(delete(Task).where(Task.word_id == word.id))


def proposed_groups(session: Session) -> list[WordGroup]:
    pairs = (
        select(Word, Task.label).outerjoin(Task).where(Word.state == WordState.PROPOSED, Word.standard != "")
    )
    groups = defaultdict(list)
    for word, verdict in session.execute(pairs.order_by(Word.people.desc(), Word.id)):
        same = verdict == SAME_WORD.options[0] if verdict else None
        groups[word.standard, word.variety].append(Variant(word, same))
    return [WordGroup(*key, variants) for key, variants in groups.items()]


def proposed_words(session: Session) -> Sequence[Word]:
    new = select(Word).where(Word.state == WordState.PROPOSED, Word.standard == "")
    return session.scalars(new.order_by(Word.gloss == "", Word.people.desc(), Word.id)).all()


def accepted_words(session: Session, containing: str = "") -> Sequence[Word]:
    query = select(Word).where(Word.state == WordState.ACCEPTED)
    if containing:
        fields = (Word.word, Word.standard, Word.gloss)
        query = query.where(or_(*(field.icontains(containing.lower(), autoescape=True) for field in fields)))
    return session.scalars(query.order_by(Word.id.desc()).limit(SHOWN)).all()


def count_words(session: Session, state: WordState) -> int:
    return session.scalar(select(func.count()).where(Word.state == state)) or 0


def dismissed_words(session: Session) -> list[DictionaryEntry]:
    """Retraining must not make these into spellings of something else."""
    alone = or_(Word.state == WordState.DISMISSED, (Word.state == WordState.PROPOSED) & (Word.standard == ""))
    return [
        DictionaryEntry(*row)
        for row in session.execute(select(Word.word, Word.variety).where(alone).order_by(Word.id))
    ]


def decide_group(session: Session, offered: Collection[int], kept: Collection[int], standard: str) -> None:
    """Accept the kept spellings. The rest are split off, and proposed again as words of their own.

    If another standard is given, the one that was proposed becomes a spelling of it too.
    """
    proposed = select(Word).where(Word.id.in_(offered), Word.state == WordState.PROPOSED)
    words = session.scalars(proposed.where(Word.standard != "").with_for_update()).all()
    if len(words) < len(set(offered)):
        raise Conflict("These spellings were decided after you opened the page. Reload it to see how.")
    for word in words:
        if word.id in kept:
            commonest, chosen = word.standard, _spelt(standard) or word.standard
            accept(session, DictionaryEntry(word.word, word.variety, chosen))
            if chosen != commonest and len(commonest.split()) == 1:
                _respell(session, commonest, word.variety, chosen)
        else:
            word.standard = ""
            session.execute(delete(Task).where(Task.word_id == word.id))


def _respell(session: Session, spelling: str, variety: str, standard: str) -> None:
    """Any meaning that it has in the dictionary stays."""
    known = select(Word.gloss, Word.part_of_speech).filter_by(word=spelling, variety=variety)
    meaning = session.execute(known.where(Word.state == WordState.ACCEPTED)).first() or ()
    accept(session, DictionaryEntry(spelling, variety, standard, *meaning))


def add(session: Session, entry: DictionaryEntry, overwrite: str = "") -> None:
    """An entry for the same word is replaced only by someone who has seen it, and gives it as `overwrite`."""
    entry = _checked(session, entry)
    known = _word_for(session, entry)
    if known.state == WordState.ACCEPTED and (theirs := _in_words(known)) not in (
        _in_words(entry),
        overwrite,
    ):
        raise Overwrite(f"“{entry.word}” is already in the dictionary.", theirs)
    accept(session, entry)


def _in_words(entry: Word | DictionaryEntry) -> str:
    parts = (
        entry.standard and f"→ {entry.standard}",
        entry.gloss and f"“{entry.gloss}”",
        entry.part_of_speech,
    )
    return " ".join(filter(None, (entry.word, *parts)))


def _word_for(session: Session, entry: DictionaryEntry) -> Word:
    same = select(Word).where(Word.word.in_((entry.word, entry.word.replace("'", "’"))))
    return session.scalar(same.filter_by(variety=entry.variety).order_by(Word.word.contains("’"))) or Word()


def accept(session: Session, entry: DictionaryEntry) -> None:
    """Add a word, or change it."""
    entry = _checked(session, entry)
    word = _word_for(session, entry)
    if word.state != WordState.ACCEPTED and count_words(session, WordState.ACCEPTED) >= MOST_ENTRIES:
        raise Conflict(f"The dictionary is full at {MOST_ENTRIES:,} words. Remove some first.")
    _break_circle(session, entry)
    for field, value in entry._asdict().items():
        setattr(word, field, value)
    word.state = WordState.ACCEPTED
    session.add(word)
    DictionaryEdition.renew(session)


def _break_circle(session: Session, entry: DictionaryEntry) -> None:
    """If the standard was itself a spelling of this word, the newer choice holds."""
    accepted = select(Word).where(Word.state == WordState.ACCEPTED, Word.standard != "")
    if entry.variety:
        accepted = accepted.where(Word.variety.in_((entry.variety, "")))
    chain: list[Word] = []
    spelling = entry.standard
    while spelling != entry.word:
        link = session.scalar(accepted.filter_by(word=spelling).order_by(Word.variety.desc()))
        if not link or link in chain:
            return
        chain.append(link)
        spelling = link.standard
    chain[0].standard = ""


def dismiss(session: Session, word_id: int) -> None:
    """Take a word out of the dictionary or the proposals. It is not proposed again."""
    if not (word := session.get(Word, word_id)) or word.state == WordState.DISMISSED:
        raise NotFound("That word is no longer listed. Reload the page.")
    if word.state == WordState.ACCEPTED:
        DictionaryEdition.renew(session)
    word.state = WordState.DISMISSED


def _spelt(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _checked(session: Session, entry: DictionaryEntry) -> DictionaryEntry:
    word, standard = _spelt(entry.word), _spelt(entry.standard)
    if len(word.split()) != 1 or max(len(word), len(standard)) > LONGEST_WORD:
        raise Refusal(f"Give one word, with no spaces, in at most {LONGEST_WORD} characters.")
    if len(gloss := " ".join(entry.gloss.split())) > LONGEST_GLOSS:
        raise Refusal(f"Keep the meaning to {LONGEST_GLOSS} characters.")
    if entry.part_of_speech not in ("", *PARTS_OF_SPEECH):
        raise Refusal(f"Choose the part of speech from: {', '.join(PARTS_OF_SPEECH)}.")
    if masked(standard) != standard:
        raise Refusal("A standard spelling cannot be a number, link or address.")
    variety = entry.variety and find_question(session, VARIETY).option(entry.variety)
    return DictionaryEntry(word, variety, "" if standard == word else standard, gloss, entry.part_of_speech)
