"""The messages that a coder is shown, a screen at a time."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import delete, func, or_, select
from sqlalchemy.orm import Session

from models.base import now
from models.coding import CodingHold
from models.learning import Answer, Label, Task
from models.log import Message
from services.accounts.credentials import Actor
from services.language.varieties import UNDETERMINED, describe
from services.packs.live import LiveModels
from services.questions.answers import has_code
from services.questions.catalogue import Question, custom_question
from services.questions.codes import Codes, codes_of
from services.questions.samples import VARIETY_OF_MESSAGE, usable
from services.themes.coding.copies import latest_coders
from services.themes.coding.offers import RankedText
from services.themes.coding.sample import CODED_BY_EVERYONE, CodeDates, DrawnMessage, drawn, left_for
from services.themes.coding.scope import COPY_KEY, Scope, coded

ON_A_SCREEN, ALIKE_ON_A_SCREEN = 10, 20
HELD_FOR = timedelta(minutes=10)
_SAMPLE_CANDIDATES = 100


class CodingCard(BaseModel):
    id: int
    text: str
    variety: str
    variety_name: str
    copies: int = 1
    suggested: Sequence[str] = ()
    codes: Codes | None = None
    """What people have given it."""
    note: str = ""


class SampleLeft(BaseModel):
    size: int
    left: list[RankedText]
    shared: list[int]
    """Those that every coder is asked, and so nobody holds."""
    own: dict[int, Codes]


def deal(
    session: Session, key: str, candidates: Sequence[RankedText], actor: Actor, count: int = ON_A_SCREEN
) -> list[CodingCard]:
    """The first that are still uncoded and on no colleague's screen. It holds them for this coder."""
    question = custom_question(session, key)
    codes = codes_of(session, question, [each.message_id for each in candidates])
    return _held(
        session, key, [each for each in candidates if codes[each.message_id].people is None], actor, count
    )


def sample_left(session: Session, scope: Scope, actor: Actor) -> SampleLeft:
    """Nothing here depends on a model, or on which codes a colleague chose."""
    sample = drawn(session, scope)
    left = left_for(sample, actor.id, CodeDates(session, scope.question))
    texts: dict[str, list[DrawnMessage]] = {}
    for row in left:
        texts.setdefault(row.copy_key, []).append(row)
    own = {row.message_id: label.codes for row in left if (label := row.label_by(actor.id))}
    return SampleLeft(
        size=len(sample),
        left=[RankedText(rows[0].message_id, len(rows), []) for rows in texts.values()],
        shared=[*(row.message_id for row in sample[:CODED_BY_EVERYONE]), *own],
        own=own,
    )


def deal_sample(
    session: Session, key: str, sample: SampleLeft, actor: Actor, skipped: Collection[int]
) -> list[CodingCard]:
    candidates = [each for each in sample.left if each.message_id not in skipped][:_SAMPLE_CANDIDATES]
    cards = _held(session, key, candidates, actor, ON_A_SCREEN, sample.shared)
    for card in cards:
        if card.id in sample.own:
            card.codes, card.note = sample.own[card.id], "A code was added after you coded this. Check it."
    return cards


def coded_cards(
    session: Session, scope: Scope, actor: Actor, code: str | None, words: Sequence[str], below: int | None
) -> tuple[list[CodingCard], int | None]:
    """Newest first, with the next screen's `below`. What the coder must code blind is left out."""
    question, first = scope.question, func.min(Task.id)
    left = left_for(drawn(session, scope), actor.id, CodeDates(session, question))
    unseen = {row.copy_key for row in left if not row.label_by(actor.id)}
    query = coded(question, func.min(Message.id), func.count(), first).where(scope.among)
    query = query.where(COPY_KEY.not_in(unseen), *(COPY_KEY.contains(w, autoescape=True) for w in words))
    if code:
        query = query.where(has_code(Answer.corrected, question, question.option(code)))
    query = query.group_by(COPY_KEY, Answer.corrected).having(*([first < below] if below else []))
    rows = session.execute(query.order_by(first.desc()).limit(ALIKE_ON_A_SCREEN)).all()
    cards = _with_codes(
        session, question, _cards(session, [RankedText(n, copies, []) for n, copies, _ in rows])
    )
    coders = latest_coders(session, question.key, {card.id for card in cards})
    for card in cards:
        card.note = f"Coded by {coders[card.id].name}" if card.id in coders else ""
    return cards, rows[-1][2] if rows else below


def differences(session: Session, scope: Scope, actor: Actor, skipped: Collection[int]) -> list[CodingCard]:
    """Where this coder and a colleague coded the sample differently, until someone settles it."""
    notes: dict[str, tuple[int, str]] = {}
    sample = drawn(session, scope)
    latest = select(Task.message_id, func.max(Label.created_at)).join(Label, Label.task_id == Task.id)
    latest = latest.where(Task.question == scope.question.key, ~Label.played).group_by(Task.message_id)
    decided_at = dict(session.execute(latest.where(Task.message_id.in_(r.message_id for r in sample))).all())
    for row in sample:
        if (own := row.label_by(actor.id)) and decided_at[row.message_id] == row.labels[-1].created_at:
            others = sorted({_listed(label.codes) for label in row.labels if label.codes != own.codes})
            if others:
                note = f"You chose: {_listed(own.codes)}. A colleague chose: {' / '.join(others)}."
                notes.setdefault(row.copy_key, (row.message_id, note))
    by_id = {number: note for number, note in notes.values() if number not in skipped}
    cards = _cards(session, [RankedText(number, 1, []) for number in by_id][:ALIKE_ON_A_SCREEN])
    for card in cards:
        card.note = by_id[card.id]
    return _with_codes(session, scope.question, cards)


def in_english(session: Session, models: LiveModels, message_ids: Collection[int]) -> dict[int, str]:
    """Word for word, from the masked text."""
    from services.language.glosses.glossary import in_a_line

    glossary = models.glossary(session)
    rows = usable(Message.id, Message.text, VARIETY_OF_MESSAGE).where(Message.id.in_(message_ids))
    return {
        number: in_a_line(glossary.gloss(text, variety or UNDETERMINED))
        for number, text, variety in session.execute(rows)
    }


def _held(
    session: Session,
    key: str,
    candidates: Sequence[RankedText],
    actor: Actor,
    count: int,
    shared: Collection[int] = (),
) -> list[CodingCard]:
    session.execute(delete(CodingHold).where(or_(CodingHold.user_id == actor.id, CodingHold.until < now())))
    taken = set(session.scalars(select(CodingHold.message_id).where(CodingHold.question == key)))
    free = [each for each in candidates if each.message_id in shared or each.message_id not in taken]
    cards = _cards(session, free[: 2 * count])[:count]  # some may have been erased or withdrawn
    session.add_all(
        CodingHold(message_id=card.id, question=key, user_id=actor.id, until=now() + HELD_FOR)
        for card in cards
        if card.id not in shared
    )
    return cards


def _cards(session: Session, candidates: Sequence[RankedText]) -> list[CodingCard]:
    query = usable(Message.id, Message.text, func.coalesce(VARIETY_OF_MESSAGE, UNDETERMINED))
    rows = session.execute(query.where(Message.id.in_([each.message_id for each in candidates])))
    found = {
        number: {"text": text, "variety": variety, "variety_name": describe(variety).name}
        for number, text, variety in rows
    }
    return [
        CodingCard(id=number, copies=copies, suggested=suggested, **found[number])
        for number, copies, suggested in candidates
        if number in found
    ]


def _with_codes(session: Session, question: Question, cards: list[CodingCard]) -> list[CodingCard]:
    codes = codes_of(session, question, [card.id for card in cards])
    for card in cards:
        card.codes = codes[card.id].people
    return cards


def _listed(codes: Codes) -> str:
    return ", ".join(codes) or "no code"
