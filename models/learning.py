"""Questions about messages, people's labels, the team's words, and what is trained on them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Computed, ForeignKey, Index, LargeBinary, UniqueConstraint, false, true
from sqlalchemy.orm import Mapped, mapped_column

from models.accounts import User
from models.base import NEVER_REUSE_IDS, Base, Id, now, partial_index
from models.log import Message

BETWEEN_CODES = "; "
NONE_OF_THESE = "none of these"
"""Where a question allows several answers, a label is its codes in alphabetical order, or else this."""


class TaskReason(StrEnum):
    """Why a task exists."""

    AUDIT = "audit"  # drawn at random, to measure the models
    DOUBT = "doubt"  # picked because the model would learn from it
    CORRECTION = "correction"
    IMPORT = "import"
    CODING = "coding"


class TaskState(StrEnum):
    OPEN = "open"
    DISPUTED = "disputed"
    AGREED = "agreed"  # by the players
    RULED = "ruled"  # by an analyst, a moderator's correction or an imported file
    DROPPED = "dropped"  # nobody could answer it


class ChangeKind(StrEnum):
    ADDED = "added"
    RENAMED = "renamed"
    MERGED = "merged"
    REMOVED = "removed"
    RESTORED = "restored"


class WordState(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"


class TrainingJob(StrEnum):
    """What a run of the training process does."""

    PACK = "pack"  # the custom questions' models too
    QUESTIONS = "questions"
    WORDS = "words"
    HISTORY = "history"


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    REFUSED = "refused"
    TOO_LITTLE = "too_little"
    FAILED = "failed"


class CustomQuestion(Base):
    """Variety and sentiment are built in, and have no row here."""

    __tablename__ = "questions"

    key: Mapped[str] = mapped_column(primary_key=True)
    prompt: Mapped[str]
    options: Mapped[list[Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    asked: Mapped[bool] = mapped_column(server_default=true())  # in the game
    labels_tried: Mapped[int] = mapped_column(server_default="0")  # how many the last training had
    model: Mapped[str | None]  # the digest of its classifier
    data_read_at: Mapped[datetime | None]
    gain: Mapped[float | None]  # the share that it avoids of the mistakes of one fixed answer
    # The model has answered the messages whose ids lie above the first of these, up to the second.
    answered_above: Mapped[int] = mapped_column(server_default="0")
    answered_to: Mapped[int] = mapped_column(server_default="0")
    several: Mapped[bool] = mapped_column(server_default=false())
    # By name, since an episode is put right by removing it and adding it again. Empty for the whole log.
    episodes: Mapped[list[Any]] = mapped_column(server_default="[]")
    former_codes: Mapped[dict[str, Any]] = mapped_column(server_default="{}")  # each one's name now, or null


class CodeChange(Base):
    """A step in the history of a question's codes."""

    __tablename__ = "code_changes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    question: Mapped[str] = mapped_column(ForeignKey(CustomQuestion.key, ondelete="CASCADE"))
    created_at: Mapped[datetime] = mapped_column(default=now)
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    kind: Mapped[str]
    code: Mapped[str]
    successor: Mapped[str | None]
    messages: Mapped[int] = mapped_column(default=0)  # how many people had given the code
    waiting_to: Mapped[int] = mapped_column(default=0)  # messages up to this id may still hold the code


class Answer(Base):
    """A message's answer to a custom question. Analysts can read it."""

    __tablename__ = "answers"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    question: Mapped[str] = mapped_column(primary_key=True)
    predicted: Mapped[str | None]
    confidence: Mapped[float | None]
    model: Mapped[str | None]
    corrected: Mapped[str | None]  # by people
    answer: Mapped[str | None] = mapped_column(Computed("coalesce(corrected, predicted)", persisted=True))


class Word(Base):
    """An entry of the team's dictionary, or a proposal for one."""

    __tablename__ = "words"
    __table_args__ = (UniqueConstraint("word", "variety"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    word: Mapped[str]
    variety: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    standard: Mapped[str] = mapped_column(default="")
    gloss: Mapped[str] = mapped_column(default="")
    part_of_speech: Mapped[str] = mapped_column(default="")
    people: Mapped[int] = mapped_column(default=0)  # how many contacts had used it when it was proposed


class Task(Base):
    """One question about one message or one pair of spellings, and what people have made of it."""

    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("message_id", "question"),
        Index("ix_tasks_queue", "state", "question", "reason", "turn"),
        partial_index("ix_tasks_word", "word_id", where="word_id IS NOT NULL"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    question: Mapped[str]
    message_id: Mapped[int | None] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"))
    word_id: Mapped[int | None] = mapped_column(ForeignKey(Word.id, ondelete="CASCADE"))
    reason: Mapped[str]
    state: Mapped[str]
    turn: Mapped[float] = mapped_column(server_default="0")  # the lowest is served first
    label: Mapped[str | None]  # null until it is agreed or ruled
    confidence: Mapped[float | None]


class LostCode(Base):
    """A task whose label held a code until that was merged or removed."""

    __tablename__ = "lost_codes"

    change_id: Mapped[int] = mapped_column(ForeignKey(CodeChange.id, ondelete="CASCADE"), primary_key=True)
    task_id: Mapped[int] = mapped_column(
        ForeignKey(Task.id, ondelete="CASCADE"), primary_key=True, index=True
    )
    had_successor: Mapped[bool]  # it held the code that this one was merged into, too


class Label(Base):
    """One person's answer to a task."""

    __tablename__ = "labels"
    __table_args__ = (
        UniqueConstraint("task_id", "user_id", "played", "blind"),
        Index("ix_labels_player", "user_id", "id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    task_id: Mapped[int] = mapped_column(ForeignKey(Task.id, ondelete="CASCADE"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    played: Mapped[bool]  # in the game, as against a correction or a ruling
    label: Mapped[str | None]  # null for a skip, or for setting the task aside
    created_at: Mapped[datetime] = mapped_column(default=now)
    blind: Mapped[bool] = mapped_column(server_default=false())  # coded with the suggestions hidden


class Player(Base):
    __tablename__ = "players"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    varieties: Mapped[list[Any]]
    serving: Mapped[int | None]  # the task on their screen
    undoable: Mapped[int | None]  # the task that they answered last
    answers: Mapped[int] = mapped_column(default=0)
    points: Mapped[int] = mapped_column(default=0)
    checked: Mapped[int] = mapped_column(default=0)  # answers that could be compared with someone else's
    matched: Mapped[int] = mapped_column(default=0)
    skill: Mapped[float | None]  # 0 for guessing, 1 for never wrong


class VarietyExample(Base):
    """A masked line from the file that a team's own variety was added from."""

    __tablename__ = "variety_examples"

    id: Mapped[Id]
    variety: Mapped[str] = mapped_column(index=True)
    text: Mapped[str]


class TrainingRun(Base):
    __tablename__ = "training_runs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    created_at: Mapped[datetime] = mapped_column(default=now)
    job: Mapped[str]
    state: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    step: Mapped[str] = mapped_column(default="Waiting to start")
    progress: Mapped[float] = mapped_column(default=0)
    finished_at: Mapped[datetime | None]
    report: Mapped[dict[str, Any] | None]


class StoredPack(Base):
    __tablename__ = "packs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    version: Mapped[str]
    entries: Mapped[dict[str, Any]]  # the manifest's entries for the parts that were retrained
    data_read_at: Mapped[datetime]
    replaced_id: Mapped[int | None]  # the pack that a rollback returns to; null for the starter pack
    labels: Mapped[int]
    gain: Mapped[float]  # the share that it avoids of the starter pack's mistakes on the audit sample
    retired: Mapped[bool] = mapped_column(server_default=false())


class Chunk(Base):
    """A piece of a trained model's file. Packs that share a model share its chunks."""

    __tablename__ = "model_chunks"

    digest: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    content: Mapped[bytes] = mapped_column(LargeBinary)
