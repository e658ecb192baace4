"""The models of a pack that a line retrains. Each says what it learns from, and what it must pass."""

from abc import ABC, abstractmethod
from typing import ClassVar

from sqlalchemy.orm import Session

from models.database import Database
from services.core.preferences import Profile
from services.labelling.dictionary import dismissed_words
from services.labelling.verdicts import reopen_all
from services.language.analyser import Analyser
from services.language.examples import Example
from services.language.learning import sentiment_part, variety_part
from services.language.ml.linear import FineTuning
from services.language.pack import Pack, Part
from services.language.prediction import with_line_words
from services.language.spelling.traffic import updated_part
from services.language.varieties import UNDETERMINED
from services.packs.live import live_pack, team_dictionary
from services.questions.catalogue import SENTIMENT, VARIETY, TeamVarieties, find_question
from services.questions.samples import FEWEST_AUDITED
from services.training import data
from services.training.evaluation import BUILT_IN, PackEvaluation
from services.training.gate import GateResult, Trial
from services.training.runs import FEWEST_LABELS


class TrainingData:
    """What several learners share, as it stood at one moment."""

    def __init__(self, session: Session) -> None:
        self.live = live_pack(session)
        self.expected, self.dictionary = Profile.load(session).varieties, team_dictionary(session)
        self.traffic = data.recent_traffic(session) + data.variety_examples(session)
        self.splits = {key: data.labelled_split(session, find_question(session, key)) for key in BUILT_IN}
        own, known = set(TeamVarieties.load(session).codes), _taught_varieties(self.live)
        self.new_varieties, self.removed_varieties = own - known, known - own
        if self.new_varieties:
            # "None of these" may have been said of a message in a variety that was not yet on the card.
            self.splits[VARIETY] = self.splits[VARIETY].without(UNDETERMINED)
        self.evaluation = PackEvaluation(self.splits, self.expected, self.dictionary)


def _taught_varieties(pack: Pack) -> set[str]:
    part = pack.part(VARIETY)
    return set(tuning.labels) - set(part.data["labels"]) if (tuning := FineTuning.load(part)) else set()


class Learner(ABC):
    """It reads all that it needs when it is made, so that training holds no transaction open."""

    part: ClassVar[str]
    subject: ClassVar[str]
    """As in "Learning sentiment"."""
    labels = 0
    """How many it learns from. One that needs none goes live only beside one that does."""
    shortfall = ""
    """Why it cannot be trained yet."""
    outdated = False
    """Whether the live model must go, even if no new one passes."""

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        self.inputs = inputs

    @abstractmethod
    def trained(self, pack: Pack) -> Part:
        """`pack` holds the starter's model for this part, so that nothing lingers of anyone erased."""

    @abstractmethod
    def tested(self, trial: Trial) -> GateResult: ...

    def went_live(self, database: Database, pack: Pack) -> list[str]:
        """Returns notes for the report."""
        return []


class SpellingLearner(Learner):
    part, subject = "spelling", "spellings"

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        super().__init__(session, inputs)
        self._settled = [*inputs.dictionary, *dismissed_words(session)]

    def trained(self, pack: Pack) -> Part:
        return updated_part(pack, data.by_variety(self.inputs.traffic), self._settled)

    def tested(self, trial: Trial) -> GateResult:
        """Sentiment is read from the standard spellings, so it shows any harm that they do."""
        comparisons = self.inputs.evaluation.compared(SENTIMENT, trial._replace(strict=False))
        return GateResult.of([comparison for comparison in comparisons if comparison.worse])


class TypingLearner(Learner):
    part, subject = "prediction", "typing help"

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        super().__init__(session, inputs)
        self._replies = data.recent_replies(session)

    def trained(self, pack: Pack) -> Part:
        return with_line_words(pack, [*self.inputs.traffic, *self._replies])

    def tested(self, trial: Trial) -> GateResult:
        """It only offers words to a person, and has no labels to be tested on."""
        return GateResult([], [])


class _QuestionLearner(Learner):
    """Its part has the name of the built-in question that it answers."""

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        super().__init__(session, inputs)
        self.split = inputs.splits[self.part]
        self.labels, tests = len(self.split.training), len(self.split.held_out)
        if self.labels < FEWEST_LABELS or tests < FEWEST_AUDITED:
            self.shortfall = (
                f"it has {self.labels:,} labels to learn from and {tests:,} in the audit sample, "
                f"not counting repeats of those. It needs {FEWEST_LABELS} and {FEWEST_AUDITED}"
            )

    def tested(self, trial: Trial) -> GateResult:
        return self.inputs.evaluation.result(self.part, trial)


class VarietyLearner(_QuestionLearner):
    part, subject = VARIETY, "varieties"

    def __init__(self, session: Session, inputs: TrainingData) -> None:
        super().__init__(session, inputs)
        self.outdated = bool(inputs.removed_varieties)
        self._unnamed = data.unnamed_varieties(session) if inputs.new_varieties else {}

    def trained(self, pack: Pack) -> Part:
        examples = [Example(one.text, one.label) for one in self.split.training]
        return variety_part(pack, examples, self.inputs.dictionary, self.inputs.expected)

    def went_live(self, database: Database, pack: Pack) -> list[str]:
        if not self._unnamed:
            return []
        answers = Analyser(pack, self.inputs.expected, self.inputs.dictionary).analyse(
            [*self._unnamed.values()]
        )
        named = zip(self._unnamed, answers, strict=True)
        tasks = [task for task, answer in named if answer.variety in self.inputs.new_varieties]
        reopen_all(database, tasks, UNDETERMINED)
        note = f"Labels of “None of these” that seem to be in a new variety are asked again: {len(tasks):,}."
        return [note] if tasks else []


class SentimentLearner(_QuestionLearner):
    part = subject = SENTIMENT

    def trained(self, pack: Pack) -> Part:
        examples = [Example(one.text, sentiment=one.label) for one in self.split.training]
        return sentiment_part(pack, examples, self.inputs.dictionary)
