"""The blind sample: random messages of an episode, which are coded with the suggestions hidden.

It is drawn from the contacts that no model learns from, by a hash of each message's number. So it needs no
storing, any beginning of it is a random sample too, and late messages have the same chance as early ones.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.learning import ChangeKind, CodeChange
from models.log import Conversation, Message
from services.questions.catalogue import Question
from services.questions.codes import CoderLabel, Codes, coder_labels, codes_of
from services.questions.samples import HELD_OUT
from services.themes.coding.scope import COPY_KEY, Scope, episodes_of, scope_of

SAMPLE_SIZE = 200
CODED_BY_EVERYONE = 50
"""The first of the sample, from which agreement is measured. The coders share out the rest."""
_TURN = Message.id * 1_779_033_703 % 2**32


class DrawnMessage(NamedTuple):
    message_id: int
    contact_id: int
    copy_key: str
    labels: list[CoderLabel]
    """The blind ones, oldest first."""

    def label_by(self, user_id: int) -> CoderLabel | None:
        return next((label for label in self.labels if label.user_id == user_id), None)


class SampledMessage(NamedTuple):
    message_id: int
    contact_id: int
    episode: str
    people: Codes
    """What its latest blind coder said."""
    model: Codes | None
    """The answer in the log, or None if the line's model has not yet given one."""
    unasked: frozenset[str]
    """Codes that were added after it was coded. It tells nothing about them."""
    labels: list[CoderLabel]


class CodeDates:
    """When codes were added to a question."""

    def __init__(self, session: Session, question: Question) -> None:
        added = select(CodeChange.code, CodeChange.created_at).filter_by(
            question=question.key, kind=ChangeKind.ADDED
        )
        self._added = [(question.former_codes.get(code, code), at) for code, at in session.execute(added)]

    def added_after(self, moment: datetime) -> frozenset[str]:
        return frozenset(code for code, at in self._added if code and at > moment)


def drawn(session: Session, scope: Scope) -> list[DrawnMessage]:
    """The whole sample in its order, coded or not."""
    return [*_drawn(session, scope, _blind_labels(session, scope.question))]


def blind_sample(
    session: Session, question: Question, episodes: Sequence[str] | None = None
) -> list[SampledMessage]:
    """What has been coded of these episodes' samples, or of all the question's.

    Each episode has a sample of its own, so a large episode has a smaller share of its messages here.
    """
    if not (labels := _blind_labels(session, question)):
        return []
    dates, found = CodeDates(session, question), []
    for episode in episodes_of(session, question):
        if episodes is None or episode in episodes:
            rows = [
                row for row in _drawn(session, scope_of(session, question, episode), labels) if row.labels
            ]
            answers = codes_of(session, question, [row.message_id for row in rows])
            for number, contact, _, theirs in rows:
                latest, model = theirs[-1], answers[number].model
                unasked = dates.added_after(latest.created_at)
                found.append(SampledMessage(number, contact, episode, latest.codes, model, unasked, theirs))
    return found


def left_for(sample: Sequence[DrawnMessage], user_id: int, dates: CodeDates) -> list[DrawnMessage]:
    """What this coder has still to code, and then what they coded before one of the codes was added."""
    new, outdated = [], []
    for place, row in enumerate(sample):
        if own := row.label_by(user_id):
            if dates.added_after(own.created_at):
                outdated.append(row)
        elif place < CODED_BY_EVERYONE or not row.labels:
            new.append(row)
    return new + outdated


def _blind_labels(session: Session, question: Question) -> dict[int, list[CoderLabel]]:
    by_message = defaultdict(list)
    for label in coder_labels(session, question, only_blind=True):
        by_message[label.message_id].append(label)
    return by_message


def _drawn(session: Session, scope: Scope, labels: dict[int, list[CoderLabel]]) -> Iterator[DrawnMessage]:
    query = scope.messages(Message.id, Conversation.contact_id, COPY_KEY).where(HELD_OUT)
    for number, contact, key in session.execute(query.order_by(_TURN).limit(SAMPLE_SIZE)):
        yield DrawnMessage(number, contact, key, labels.get(number, []))
