"""Training a candidate pack, and putting it through the gate.

Each starts from the starter pack and not from the live one, so nothing lingers of a person who was erased.
"""

from functools import cached_property

from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.learning import RunState, StoredPack
from services.core.erasures import latest_erasure
from services.core.preferences import Profile
from services.labelling.dictionary import dismissed_words
from services.language.examples import Example
from services.language.learning import retrained
from services.language.pack import Pack
from services.language.prediction import with_line_words
from services.language.spelling.traffic import updated_part
from services.packs.files import store_file
from services.packs.live import LivePack, live_pack, live_row, team_dictionary
from services.questions.catalogue import find_question
from services.questions.samples import FEWEST_AUDITED
from services.training import data
from services.training.data import LabelledSplit
from services.training.evaluation import BUILT_IN, PackEvaluation
from services.training.runs import FEWEST_LABELS, Progress, RunReport
from services.training.versions import fall_back_to_the_starter, go_live, predates_an_erasure


class TrainingData:
    """What a candidate is made from and tested on, as it stood at one moment."""

    def __init__(self, session: Session) -> None:
        self.read_at = max(now(), latest_erasure(session) or now())  # the clock may have been put back
        self.live_id, self.live = LivePack.load(session).id, live_pack(session)
        self.expected = Profile.load(session).varieties
        self.dictionary, self.dismissed = team_dictionary(session), dismissed_words(session)
        self.splits = {key: data.labelled_split(session, find_question(session, key)) for key in BUILT_IN}
        self.traffic = data.recent_traffic(session) + data.variety_examples(session)
        self.replies = data.recent_replies(session)
        self.must_forget = predates_an_erasure(session, live_row(session))

    @cached_property
    def trainable(self) -> dict[str, LabelledSplit]:
        """The questions that have enough labels both to learn from and to be tested on."""
        return {key: found for key, found in self.splits.items() if not shortfall(found)}


def shortfall(found: LabelledSplit) -> str:
    if len(found.training) >= FEWEST_LABELS and len(found.audit) >= FEWEST_AUDITED:
        return ""
    return (
        f"it has {len(found.training):,} labels to learn from and {len(found.audit):,} in the audit sample, "
        f"not counting repeats of those. It needs {FEWEST_LABELS} and {FEWEST_AUDITED}"
    )


def train_pack(database: Database, progress: Progress) -> RunReport:
    progress("Reading the labels", 0)
    with database.reading() as session:
        inputs = TrainingData(session)
    notes = [
        f"{key.capitalize()} was not trained: {lack}."
        for key, found in inputs.splits.items()
        if (lack := shortfall(found))
    ]
    if not inputs.trainable:
        summary = (
            "There are too few labels to train and test a pack. Play the labelling game, or import some."
        )
        if inputs.must_forget:
            notes.append(_fall_back(database, inputs))
        return RunReport(state=RunState.TOO_LITTLE, summary=summary, notes=notes)
    starter = Pack.starter()
    candidate = _trained(starter, inputs, progress)
    progress("Testing it against the live pack", 0.85)
    evaluation = PackEvaluation(inputs.trainable, inputs.expected, inputs.dictionary)
    first, new = evaluation.predictions(starter), evaluation.predictions(candidate)
    # A pack that knows someone who was erased goes whatever happens, which leaves the starter pack to beat.
    rival = evaluation.predictions(inputs.live) if inputs.live_id and not inputs.must_forget else first
    comparisons, objections = evaluation.result(first, rival, new, strict=not inputs.must_forget)
    if objections:
        summary = f"The new pack was refused, and the live one stays. {objections[0]}"
        if inputs.must_forget:
            summary = f"The new pack was refused. {objections[0]} {_fall_back(database, inputs)}"
        notes.append("Look for unreliable players or wrong labels, add more labels, and train again.")
        return RunReport(state=RunState.REFUSED, summary=summary, notes=notes, comparisons=comparisons)
    if candidate.version == inputs.live.version and not inputs.must_forget:
        summary = "There is nothing new to learn since the live pack was trained."
        return RunReport(state=RunState.PASSED, summary=summary, notes=notes)
    progress("Storing it", 0.95)
    _store(database, candidate, starter, inputs, evaluation.gain(first, new))
    summary = f"Pack {candidate.version} passed the gate, and is live."
    return RunReport(state=RunState.PASSED, summary=summary, notes=notes, comparisons=comparisons)


def _fall_back(database: Database, inputs: TrainingData) -> str:
    database.transact(lambda session: fall_back_to_the_starter(session, inputs.live_id))
    return "The live pack was trained before an erasure, so the starter pack has taken its place."


def _trained(starter: Pack, inputs: TrainingData, progress: Progress) -> Pack:
    progress("Learning spellings", 0.05)
    settled = [*inputs.dictionary, *inputs.dismissed]
    spelling = updated_part(starter, data.by_variety(inputs.traffic), settled)
    progress("Learning to predict words", 0.2)
    prediction = with_line_words(starter, [*inputs.traffic, *inputs.replies])
    examples = [
        Example(one.text, **{key: one.label})
        for key, found in inputs.trainable.items()
        for one in found.training
    ]
    pack = starter.with_parts({"spelling": spelling, "prediction": prediction})
    return retrained(pack, examples, inputs.dictionary, lambda step, done: progress(step, 0.3 + 0.55 * done))


def _store(database: Database, candidate: Pack, starter: Pack, inputs: TrainingData, gain: float) -> None:
    entries = {name: entry for name, entry in candidate.entries.items() if entry != starter.entries.get(name)}
    for name in entries:
        store_file(database, candidate.content(name))
    with database.writing() as session:
        row = StoredPack(
            version=candidate.version,
            entries=entries,
            data_read_at=inputs.read_at,
            replaced_id=inputs.live_id,
            labels=sum(len(found.training) for found in inputs.trainable.values()),
            gain=gain,
        )
        go_live(session, row)
