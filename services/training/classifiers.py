"""Training the models that answer custom questions."""

from collections import Counter
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import CustomQuestion, RunState
from models.log import Message
from services.analysis.answers import labels_from, lexicon_of
from services.core.erasures import is_before_an_erasure, time_of_reading
from services.language.meaning.classifier import MOST_ENCODED, Classifier, train, train_several
from services.language.meaning.lexicon import Lexicon
from services.language.ml.features import Floats
from services.language.pack import DamagedPack
from services.packs.files import read_part, store_part
from services.packs.live import LiveModels
from services.questions.catalogue import Question, joined_codes, question_from
from services.questions.editing import start_answering
from services.questions.samples import FEWEST_AUDITED, labelled
from services.training import gate
from services.training.data import LabelledSplit, labelled_split
from services.training.runs import (
    FEWEST_LABELS,
    Progress,
    RunReport,
    question_is_due,
    settled_count,
)
from services.vectors.stored import stored_rows


def train_questions(database: Database, progress: Progress, *, every_one: bool = False) -> RunReport:
    with database.reading() as session:
        questions = session.scalars(select(CustomQuestion).order_by(CustomQuestion.created_at)).all()
        keys = [question.key for question in questions if every_one or question_is_due(session, question)]
        if not keys:
            return RunReport(state=RunState.TOO_LITTLE, summary="No question has new labels.")
        lexicon = lexicon_of(session, LiveModels())
    reports = []
    for done, key in enumerate(keys):
        progress(f"Learning to answer {key}", done / len(keys))
        reports.append(_train(database, key, lexicon))
    return RunReport(
        state=min((report.state for report in reports), key=list(RunState).index),  # the best outcome
        summary="The team's own questions were looked at.",
        notes=[report.summary for report in reports],
        comparisons=[comparison for report in reports for comparison in report.comparisons],
    )


def _train(database: Database, key: str, lexicon: Lexicon) -> RunReport:
    with database.reading() as session:
        read_at = time_of_reading(session)
        if not (row := session.get(CustomQuestion, key)):
            return RunReport(state=RunState.TOO_LITTLE, summary=f"{key} was removed.")
        question, tried = question_from(row), settled_count(session, key)
        found = labelled_split(session, question)
        live = _model_to_beat(session, row, lexicon)
        for_training, for_audit = _encoded(session, key, found, lexicon)
    model, gain = None, None
    comparisons: list[gate.Comparison] = []
    labels = [one.label for one in found.training]
    if len(labels) < FEWEST_LABELS or len(set(labels)) < 2:
        state = RunState.TOO_LITTLE
        summary = (
            f"{key} was not trained: it has {len(labels):,} labels to learn from, "
            f"and needs {FEWEST_LABELS} with at least two different answers."
        )
    else:
        texts = [one.text for one in found.training]
        if question.several:
            part = train_several(texts, [*map(question.codes_in, labels)], lexicon, for_training)
        else:
            part = train(texts, labels, lexicon, for_training)
        if len(found.audit) >= FEWEST_AUDITED:
            comparisons, gain = _evaluated(question, found, for_audit, live, Classifier(part, lexicon))
        if worse := [comparison for comparison in comparisons if comparison.worse]:
            state, summary = RunState.REFUSED, f"The new model was refused. It is worse at {worse[0]}."
        else:
            state, summary = RunState.PASSED, f"{key} has a model, trained on {len(labels):,} labels."
            model = store_part(database, part)
    with database.writing() as session:
        row = session.get(CustomQuestion, key, with_for_update=True)
        if not row or (row.several, row.former_codes) != (question.several, question.former_codes):
            summary = f"{key} was changed while it was being trained, so it will be trained again."
            return RunReport(state=RunState.TOO_LITTLE, summary=summary)
        row.labels_tried = tried
        if model or not live:
            row.data_read_at, row.gain = read_at if model else None, gain
            if model != row.model:
                start_answering(session, row, model)
    return RunReport(state=state, summary=summary, comparisons=comparisons)


def _encoded(
    session: Session, key: str, found: LabelledSplit, lexicon: Lexicon
) -> tuple[Floats | None, Floats | None]:
    """The stored vectors of the training examples, and of the audit sample."""
    if len(found.training) > MOST_ENCODED:
        return None, None
    ids = dict(session.execute(labelled(key, Message.text, Message.id)).all())
    training, audit = (
        stored_rows(session, [ids.get(one.text, 0) for one in examples], lexicon.space.version)
        for examples in (found.training, found.audit)
    )
    return training, audit


def _model_to_beat(session: Session, question: CustomQuestion, lexicon: Lexicon) -> Classifier | None:
    """One that is damaged, or knows someone who was erased, gives way even to a worse one or to none."""
    if question.model and not is_before_an_erasure(session, question.data_read_at):
        with suppress(DamagedPack):
            return Classifier(read_part(session, question.model), lexicon)
    return None


def _evaluated(
    question: Question,
    found: LabelledSplit,
    encoded: Floats | None,
    live: Classifier | None,
    candidate: Classifier,
) -> tuple[list[gate.Comparison], float]:
    """The comparisons with the live model if there is one, and the gain over the commonest answer."""
    texts, truths = [one.text for one in found.audit], [one.label for one in found.audit]
    commonest = [Counter(one.label for one in found.training).most_common(1)[0][0]] * len(texts)
    before = [question.current(label) or "" for label, _ in labels_from(live, texts, encoded)] if live else []
    after = [label for label, _ in labels_from(candidate, texts, encoded)]
    if live and question.several:
        # The audit sample may have been coded before a code was added, and then cannot judge its use.
        known = {code for label in truths for code in question.codes_in(label)}
        known |= {question.current(code) or "" for code in live.labels}
        after = [joined_codes(known.intersection(question.codes_in(label))) for label in after]
    pairs = map(gate.PairedPrediction, [one.variety for one in found.audit], truths, before, after)
    comparisons = gate.with_regressions(gate.compared(gate.AUDIT, question.key, pairs))
    return comparisons, gate.share_avoided(truths, commonest, after)
