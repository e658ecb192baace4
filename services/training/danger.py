"""Teaching the danger model from the flags that moderators labelled, and the gate that it must pass."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from models.danger import DangerFlag
from models.log import Message
from services.danger.earlier import earlier_texts
from services.danger.flags import WAS_FLAGGED
from services.danger.phrase_lists import PhraseLists
from services.language.danger import Alarm
from services.language.danger.detector import alarms, opening_of
from services.language.danger.examples import danger_examples
from services.language.danger.fine_tuning import fine_tuned
from services.language.danger.model import PART, DangerModel
from services.language.pack import Pack, Part
from services.questions.samples import HELD_OUT, usable
from services.training.gate import PROBES, TRAINING, Comparison, GateResult, Trial
from services.training.learners import Learner, TrainingData

FEWEST_FLAGS = 10
MOST_FLAGS = 10_000
UNFLAGGED_MESSAGES = 3000  # to rehearse, and as many again to count false alarms on
MORE_FALSE_ALARMS = 0.005  # allowed, since some of the unflagged messages are emergencies that were missed
HELD_OUT_MESSAGES = "held-out messages"


class _Case(NamedTuple):
    text: str
    is_real: bool
    earlier: Sequence[str] = ()

    @property
    def as_read(self) -> str:
        return f"{opening_of(self.earlier)} {self.text}"


class _Unexplained(DangerModel):
    """Explaining thousands of alarms would take most of the gate's time."""

    def explain(self, text: str) -> Alarm:
        return Alarm(None, ())


class DangerLearner(Learner):
    part = subject = PART

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        super().__init__(session, inputs)
        self._phrases = PhraseLists.load(session).matcher
        self._training, self._held_out = _labelled(session, ~HELD_OUT), _labelled(session, HELD_OUT)
        self._usual = _unflagged(session, ~HELD_OUT)
        self._held_out += (_Case(text, False) for text in _unflagged(session, HELD_OUT))
        self.labels = len(self._training)
        if self.labels < FEWEST_FLAGS:
            self.shortfall = f"it has {self.labels} labelled flags to learn from. It needs {FEWEST_FLAGS}"

    def trained(self, pack: Pack) -> Part:
        texts, labels = [case.as_read for case in self._training], [case.is_real for case in self._training]
        return fine_tuned(pack.part(PART), texts, labels, self._usual)

    def tested(self, trial: Trial) -> GateResult:
        """Emergencies have no leeway: of each set, it must find as many as the live model does."""
        written = [_Case(example.text, example.urgent) for example in danger_examples()]
        models = _Unexplained(trial.live.part(PART)), _Unexplained(trial.candidate.part(PART))
        comparisons = [
            self._compared(basis, alike, *models)
            for basis, cases in {
                HELD_OUT_MESSAGES: self._held_out,
                TRAINING: self._training,
                PROBES: written,
            }.items()
            for is_real in (True, False)
            if (alike := [case for case in cases if case.is_real == is_real])
        ]
        return GateResult.of(comparisons)

    def _compared(
        self, basis: str, cases: Sequence[_Case], live: DangerModel, new: DangerModel
    ) -> Comparison:
        texts, earlier = [case.text for case in cases], [case.earlier for case in cases]
        is_real = cases[0].is_real
        before, after = (
            {
                place
                for place, alarm in enumerate(alarms(self._phrases, model, texts, earlier))
                if bool(alarm) == is_real
            }
            for model in (live, new)
        )
        leeway = 0 if is_real else max(1, MORE_FALSE_ALARMS * len(cases))
        return Comparison(
            basis,
            "finding emergencies" if is_real else "avoiding false alarms",
            variety="",
            messages=len(cases),
            right_before=len(before),
            fixed=len(after - before),
            broken=len(before - after),
            worse=len(before) - len(after) > leeway,
        )


def _labelled(session: Session, whose: ColumnElement[bool]) -> list[_Case]:
    masked = usable(Message.id, Message.text).where(whose)
    flags = masked.add_columns(DangerFlag.is_real, DangerFlag.together).join(
        DangerFlag, DangerFlag.message_id == Message.id
    )
    newest = flags.where(DangerFlag.is_real.is_not(None)).order_by(DangerFlag.message_id.desc())
    rows = session.execute(newest.limit(MOST_FLAGS)).all()
    earlier = earlier_texts(session, (row.id for row in rows if row.together), masked)
    return [_Case(row.text, row.is_real, earlier[row.id]) for row in rows]


def _unflagged(session: Session, whose: ColumnElement[bool]) -> list[str]:
    newest = usable(Message.text).where(whose, ~WAS_FLAGGED).order_by(Message.id.desc())
    return list(session.scalars(newest.limit(UNFLAGGED_MESSAGES)))
