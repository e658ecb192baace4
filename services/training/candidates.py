"""Training a pack, one model at a time. Each goes into it only if it passes the gate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from models.database import Database
from models.learning import RunState, StoredPack
from services.core.erasures import time_of_reading
from services.language.pack import Pack
from services.packs.files import store_file
from services.packs.live import LivePack, live_row
from services.training.danger import DangerLearner
from services.training.gate import Comparison, Trial
from services.training.learners import (
    Learner,
    SentimentLearner,
    SpellingLearner,
    TrainingData,
    TypingLearner,
    VarietyLearner,
)
from services.training.runs import Progress, RunReport
from services.training.versions import fall_back_to_the_starter, go_live, predates_an_erasure

LEARNERS: tuple[type[Learner], ...] = (
    SpellingLearner,
    TypingLearner,
    VarietyLearner,
    SentimentLearner,
    DangerLearner,
)
"""A model comes after those whose answers it reads."""

_TRAINING_SHARE = 0.9


@dataclass
class _Candidate:
    pack: Pack
    passed: list[Learner] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)


def train_pack(database: Database, progress: Progress) -> RunReport:
    progress("Reading the labels", 0)
    with database.reading() as session:
        read_at = time_of_reading(session)
        live_id, must_forget = LivePack.load(session).id, predates_an_erasure(session, live_row(session))
        inputs = TrainingData(session)
        learners = [learner(session, inputs) for learner in LEARNERS]
    starter = Pack.starter()
    # What must go, goes whatever happens, which leaves the starter's model to beat.
    outdated = [learner.part for learner in learners if learner.outdated]
    rival = starter if must_forget else _with_parts_of(inputs.live, starter, outdated)
    candidate = _trained(rival, starter, learners, progress, strict=not must_forget)
    pack, report = candidate.pack, _report(candidate, learners)

    if pack.version == inputs.live.version and not must_forget:
        if candidate.passed:
            report.summary = "There is nothing new to learn since the live pack was trained."
        return report
    if pack.version == starter.version:
        database.transact(lambda session: fall_back_to_the_starter(session, live_id))
    else:
        progress("Storing it", _TRAINING_SHARE)
        row = StoredPack(
            version=pack.version,
            entries=_stored_entries(database, pack, starter),
            data_read_at=read_at,
            replaced_id=live_id,
            labels=sum(learner.labels for learner in candidate.passed),
            gain=inputs.evaluation.gain(starter, pack),
        )
        database.transact(lambda session: go_live(session, row))
    if must_forget and not candidate.passed:
        report.notes.append("The old pack was trained before an erasure, so the starter pack took its place.")
    elif outdated:
        report.notes.append("What the old pack knew of a removed variety is gone.")
    report.notes += [note for learner in candidate.passed for note in learner.went_live(database, pack)]
    return report


def _trained(
    rival: Pack, starter: Pack, learners: Sequence[Learner], progress: Progress, *, strict: bool
) -> _Candidate:
    candidate = _Candidate(rival)
    ready = [learner for learner in learners if not learner.shortfall]
    if not any(learner.labels for learner in ready):
        return candidate
    for done, learner in enumerate(ready):
        progress(f"Learning {learner.subject}", _TRAINING_SHARE * done / len(ready))
        part = learner.trained(_with_parts_of(candidate.pack, starter, [learner.part]))
        pack = candidate.pack.with_parts({learner.part: part})
        comparisons, objections = learner.tested(Trial(starter, candidate.pack, pack, strict))
        candidate.comparisons += comparisons
        if objections:
            candidate.refusals.append(f"The new model of {learner.subject} was refused. {objections[0]}")
        else:
            candidate.pack = pack
            candidate.passed.append(learner)
    if not any(learner.labels for learner in candidate.passed):
        candidate.pack, candidate.passed = rival, []
    return candidate


def _report(candidate: _Candidate, learners: Sequence[Learner]) -> RunReport:
    """It is read long afterwards, so it does not say which pack is live."""
    notes = [*candidate.refusals]
    if notes:
        notes.append("Look for unreliable players or wrong labels, add more labels, and train again.")
    notes += [
        f"{one.part.capitalize()} was not trained: {one.shortfall}." for one in learners if one.shortfall
    ]
    if candidate.passed:
        subjects = ", ".join(learner.subject for learner in candidate.passed)
        state, summary = RunState.PASSED, f"Pack {candidate.pack.version} passed the gate with: {subjects}."
    elif candidate.refusals:
        state, summary = RunState.REFUSED, "No new model passed the gate."
    else:
        state = RunState.TOO_LITTLE
        summary = (
            "There are too few labels to train and test a pack. Play the labelling game, or import some."
        )
    return RunReport(state=state, summary=summary, notes=notes, comparisons=candidate.comparisons)


def _with_parts_of(pack: Pack, other: Pack, names: Collection[str]) -> Pack:
    def read(file: str) -> bytes:
        name = file.removesuffix(".npz")
        return (other if name in names else pack).content(name)

    return Pack({**pack.entries, **{name: other.entries[name] for name in names}}, read)


def _stored_entries(database: Database, pack: Pack, starter: Pack) -> dict[str, object]:
    entries = {name: entry for name, entry in pack.entries.items() if entry != starter.entries.get(name)}
    for name in entries:
        store_file(database, pack.content(name))
    return entries
