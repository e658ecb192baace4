"""The game: dealing a player one card at a time, and taking their answer.

Choosing a card only reads, and can look at thousands of messages. Dealing it is a small write.
"""

import random
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from models.learning import Label, Player, Task, TaskReason, TaskState, Word, WordState
from models.log import Message
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.danger.flags import is_flagged, raise_to_moderators
from services.labelling import sampler
from services.labelling.verdicts import FRESH, RESTING, settle
from services.language.errors import Refusal
from services.language.varieties import UNDETERMINED
from services.questions.catalogue import (
    SPELLING,
    VARIETY,
    Question,
    all_questions,
    held_question,
    question_of,
    variety_codes,
)
from services.questions.samples import FIT_FOR_PLAYERS, VARIETY_OF_MESSAGE, in_episodes, usable

AUDIT_SHARE = 0.2
KNOWN_ANSWER_SHARE = 0.1
SPELLING_SHARE = 0.1
ROUND = 10
"""A question stays for this many cards, since changing it on every card is tiring."""
_KNOWN_ANSWERS_TRIED = 300
_WANTING_VOTES = (Task.state.in_((TaskState.OPEN, TaskState.DISPUTED)), Task.turn < RESTING)


class NextCard(NamedTuple):
    """A task that exists, or else messages to make tasks of."""

    task_id: int | None = None
    question: str = ""
    reason: TaskReason = TaskReason.DOUBT
    message_ids: Sequence[int] = ()


class Card(NamedTuple):
    task_id: int
    question: Question
    texts: Sequence[str]  # one message, or two spellings
    options: Sequence[str]


def player_of(session: Session, actor: Actor) -> Player | None:
    return session.get(Player, actor.id)


def join(session: Session, actor: Actor, varieties: Collection[str]) -> None:
    spoken = [code for code in variety_codes(session) if code in varieties]
    if not spoken:
        raise Refusal("Tick at least one variety that you read well.")
    session.merge(Player(user_id=actor.id, varieties=spoken, serving=None))


def choose(session: Session, actor: Actor) -> NextCard | None:
    player = _joined(session, actor)
    # Reloading the page brings the same card back.
    if player.serving and _card(session, player, player.serving):
        return NextCard(player.serving)
    return next(filter(None, _choices(session, player)), None)


def _choices(session: Session, player: Player) -> Iterator[NextCard | None]:
    """From the best to the last resort. Each is worked out only if those before it came to nothing."""
    asked = [question for question in reversed(all_questions(session)) if question.asked]
    first = player.answers // ROUND % len(asked)
    asked = asked[first:] + asked[:first]
    if random.random() < KNOWN_ANSWER_SHARE:
        yield _known_answer(session, player, asked[0].key)
    if random.random() < SPELLING_SHARE:
        yield _spelling(session, player)
    reasons = [TaskReason.DOUBT, TaskReason.AUDIT]
    if random.random() < AUDIT_SHARE:
        reasons.reverse()
    for question in asked:
        for reason in reasons:
            waiting = _messages_for(player).where(Task.question == question.key, Task.reason == reason)
            yield _first(session, waiting.where(*_WANTING_VOTES, in_episodes(question)))
            if drawn := sampler.draw(session, question, reason, _readable_by(player)):
                yield NextCard(None, question.key, reason, drawn)
    yield _spelling(session, player)


def _known_answer(session: Session, player: Player, question: str) -> NextCard | None:
    ids = range(1, (session.scalar(select(func.max(Task.id))) or 0) + 1)
    tried = random.sample(ids, min(len(ids), _KNOWN_ANSWERS_TRIED))
    # Filtered here, or SQLite would walk every ruled task in preference to these few.
    tasks = session.execute(select(Task.id, Task.question, Task.state).where(Task.id.in_(tried)))
    known = [task.id for task in tasks if (task.question, task.state) == (question, TaskState.RULED)]
    return _first(session, _messages_for(player).where(Task.id.in_(known)))


def _spelling(session: Session, player: Player) -> NextCard | None:
    return _first(session, _pairs_for(player).where(Task.question == SPELLING, *_WANTING_VOTES))


def _first(session: Session, tasks: Select[*tuple[Any, ...]]) -> NextCard | None:
    task_id = session.scalar(tasks.order_by(Task.turn, Task.id).limit(1))
    return NextCard(task_id) if task_id else None


def _readable_by(player: Player) -> list[str]:
    return [*player.varieties, UNDETERMINED]


def _new_to(player: Player) -> Any:
    return ~select(Label.id).where(Label.task_id == Task.id, Label.user_id == player.user_id).exists()


def _messages_for(player: Player) -> Select[*tuple[Any, ...]]:
    return (
        usable(Task.id, Message.text)
        .join(Task, Task.message_id == Message.id)
        .where(FIT_FOR_PLAYERS, VARIETY_OF_MESSAGE.in_(_readable_by(player)), _new_to(player))
    )


def _pairs_for(player: Player) -> Select[*tuple[Any, ...]]:
    return (
        select(Task.id, Word.word, Word.standard)
        .join(Word, Word.id == Task.word_id)
        .where(Word.state == WordState.PROPOSED, Word.variety.in_(player.varieties), _new_to(player))
    )


def deal(session: Session, actor: Actor, choice: NextCard | None) -> Card | None:
    player = _joined(session, actor)
    player.serving = choice and (choice.task_id or _made_tasks(session, choice))
    return _card(session, player, player.serving) if player.serving else None


def _made_tasks(session: Session, choice: NextCard) -> int | None:
    """Returns the first. Another player may have drawn the same messages in the meantime."""
    among = select(Task).where(Task.question == choice.question, Task.message_id.in_(choice.message_ids))
    tasks = {task.message_id: task for task in session.scalars(among)}
    for number in session.scalars(select(Message.id).where(Message.id.in_(choice.message_ids))):
        task = tasks.setdefault(number, Task(message_id=number, question=choice.question))
        if not task.reason or (task.reason, choice.reason) == (TaskReason.CORRECTION, TaskReason.AUDIT):
            task.reason, task.state, task.label, task.turn = choice.reason, TaskState.OPEN, None, FRESH
    in_order = [tasks[number] for number in choice.message_ids if number in tasks]
    session.add_all(in_order)
    session.flush()
    return in_order[0].id if in_order else None


def _card(session: Session, player: Player, task_id: int) -> Card | None:
    """Checked afresh each time, since a thread can turn urgent and a contact can withdraw."""
    if not (task := session.get(Task, task_id)):
        return None
    shown = _pairs_for(player) if task.word_id else _messages_for(player)
    if not (row := session.execute(shown.where(Task.id == task_id)).first()):
        return None
    question = question_of(session, task)
    options = list(question.options)
    if question.key == VARIETY:
        expected = Profile.load(session).varieties or options
        others = [code for code in options if code in expected and code != UNDETERMINED]
        spoken = [code for code in player.varieties if code in options]
        options = list(dict.fromkeys([*spoken, *others, UNDETERMINED]))
    return Card(task_id, question, row[1:], options)


def answer(session: Session, actor: Actor, task_id: int, label: str | None) -> None:
    """None skips the card. Only the card that was dealt counts, so a repeated tap does nothing."""
    player = _joined(session, actor, lock=True)
    if player.serving != task_id or not (card := _card(session, player, task_id)):
        return
    # An answer that was removed while the card was on the screen counts as a skip.
    label = label and held_question(session, card.question.key).read_cell(label)
    session.add(Label(task_id=task_id, user_id=actor.id, played=True, label=label))
    player.serving, player.undoable = None, task_id
    player.answers += 1
    session.flush()
    settle(session, task_id)


def raise_card(session: Session, actor: Actor, task_id: int) -> None:
    """Send a card's message to the moderators. That also takes its thread out of the game."""
    player = _joined(session, actor)
    if not (message_id := session.scalar(select(Task.message_id).filter_by(id=task_id))):
        raise NotFound("That message has been erased.")
    answered = session.scalar(select(Label.id).filter_by(task_id=task_id, user_id=actor.id).limit(1))
    if not (player.serving == task_id or answered or is_flagged(session, message_id)):
        raise Conflict("That card is no longer yours. Tell a moderator what it said.")
    raise_to_moderators(session, message_id, actor)


def undo(session: Session, actor: Actor) -> None:
    """Take back the last answer, and deal its card again."""
    player = _joined(session, actor, lock=True)
    if not (task_id := player.undoable):
        raise Conflict("Only your last answer can be taken back.")
    session.execute(delete(Label).where(Label.task_id == task_id, Label.user_id == actor.id, Label.played))
    player.serving, player.undoable = task_id, None
    player.answers -= 1
    settle(session, task_id)


def _joined(session: Session, actor: Actor, *, lock: bool = False) -> Player:
    if player := session.get(Player, actor.id, with_for_update=lock):
        return player
    raise Conflict("Choose the varieties that you read first.")
