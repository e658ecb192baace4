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
from services.training.data import Lessons
from services.training.evaluation import BUILT_IN, Exam
from services.training.runs import FEWEST_LABELS, Progress, Report
from services.training.versions import fall_back_to_the_starter, go_live, predates_an_erasure


class Material:
    """What a candidate is made from and judged by, as it stood at one moment."""

    def __init__(self, session: Session) -> None:
        self.read_at = max(now(), latest_erasure(session) or now())  # the clock may have been put back
        self.live_id, self.live = LivePack.load(session).id, live_pack(session)
        self.expected = Profile.load(session).varieties
        self.dictionary, self.dismissed = team_dictionary(session), dismissed_words(session)
        self.lessons = {key: data.lessons_for(session, find_question(session, key)) for key in BUILT_IN}
        self.traffic = data.recent_traffic(session) + data.said_in_examples(session)
        self.replies = data.recent_replies(session)
        self.must_forget = predates_an_erasure(session, live_row(session))

    @cached_property
    def taught(self) -> dict[str, Lessons]:
        """The questions that have enough labels both to learn from and to be judged by."""
        return {key: found for key, found in self.lessons.items() if not shortfall(found)}


def shortfall(found: Lessons) -> str:
    if len(found.training) >= FEWEST_LABELS and len(found.audit) >= FEWEST_AUDITED:
        return ""
    return (
        f"it has {len(found.training):,} labels to learn from and {len(found.audit):,} in the audit sample, "
        f"not counting repeats of those. It needs {FEWEST_LABELS} and {FEWEST_AUDITED}"
    )


def train_pack(database: Database, progress: Progress) -> Report:
    progress("Reading the labels", 0)
    with database.reading() as session:
        material = Material(session)
    notes = [
        f"{key.capitalize()} was not trained: {lack}."
        for key, found in material.lessons.items()
        if (lack := shortfall(found))
    ]
    if not material.taught:
        summary = (
            "There are too few labels to train and test a pack. Play the labelling game, or import some."
        )
        if material.must_forget:
            notes.append(_fall_back(database, material))
        return Report(state=RunState.TOO_LITTLE, summary=summary, notes=notes)
    starter = Pack.starter()
    candidate = _trained(starter, material, progress)
    progress("Testing it against the live pack", 0.85)
    exam = Exam(material.taught, material.expected, material.dictionary)
    first, new = exam.sat_by(starter), exam.sat_by(candidate)
    # A pack that knows someone who was erased goes whatever happens, which leaves the starter pack to beat.
    rival = exam.sat_by(material.live) if material.live_id and not material.must_forget else first
    comparisons, objections = exam.marked(first, rival, new, strict=not material.must_forget)
    if objections:
        summary = f"The new pack was refused, and the live one stays. {objections[0]}"
        if material.must_forget:
            summary = f"The new pack was refused. {objections[0]} {_fall_back(database, material)}"
        notes.append("Look for unreliable players or wrong labels, add more labels, and train again.")
        return Report(state=RunState.REFUSED, summary=summary, notes=notes, comparisons=comparisons)
    if candidate.version == material.live.version and not material.must_forget:
        summary = "There is nothing new to learn since the live pack was trained."
        return Report(state=RunState.PASSED, summary=summary, notes=notes)
    progress("Storing it", 0.95)
    _store(database, candidate, starter, material, exam.gain(first, new))
    summary = f"Pack {candidate.version} passed the gate, and is live."
    return Report(state=RunState.PASSED, summary=summary, notes=notes, comparisons=comparisons)


def _fall_back(database: Database, material: Material) -> str:
    database.transact(lambda session: fall_back_to_the_starter(session, material.live_id))
    return "The live pack was trained before an erasure, so the starter pack has taken its place."


def _trained(starter: Pack, material: Material, progress: Progress) -> Pack:
    progress("Learning spellings", 0.05)
    settled = [*material.dictionary, *material.dismissed]
    spelling = updated_part(starter, data.by_variety(material.traffic), settled)
    progress("Learning to predict words", 0.2)
    prediction = with_line_words(starter, [*material.traffic, *material.replies])
    examples = [
        Example(one.text, **{key: one.label})
        for key, found in material.taught.items()
        for one in found.training
    ]
    pack = starter.with_parts({"spelling": spelling, "prediction": prediction})
    return retrained(
        pack, examples, material.dictionary, lambda step, done: progress(step, 0.3 + 0.55 * done)
    )


def _store(database: Database, candidate: Pack, starter: Pack, material: Material, gain: float) -> None:
    entries = {name: entry for name, entry in candidate.entries.items() if entry != starter.entries.get(name)}
    for name in entries:
        store_file(database, candidate.content(name))
    with database.writing() as session:
        row = StoredPack(
            version=candidate.version,
            entries=entries,
            data_read_at=material.read_at,
            replaced_id=material.live_id,
            labels=sum(len(found.training) for found in material.taught.values()),
            gain=gain,
        )
        go_live(session, row)
