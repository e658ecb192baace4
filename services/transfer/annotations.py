"""The labels and tags that rows give to their messages, and taking them back."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.desk import Tag
from models.learning import Answer, Label, Task, TaskReason
from models.log import Message
from services.inbox.tags import tag_key, usual_spellings
from services.labelling.corrections import store_imported
from services.questions.answers import show_labels
from services.questions.catalogue import SENTIMENT, VARIETY, all_questions
from services.transfer.entries import ImportEntry

UNCERTAIN, OVERRULED = "uncertain", "overruled"  # counts of labels that were not applied
_LABEL, _TAG = "label:", "tag:"  # before a question's key or a tag's, in `ImportedMessage.replaced`

Replaced = defaultdict[int, dict[str, Any]]

_ids = batch_of(Message.id)
_PREDICTED = select(Message.id, Message.pack, Message.variety, Message.sentiment).join(
    _ids, _ids.c.id == Message.id
)
_ANSWERED = select(Answer.message_id, Answer.question, Answer.predicted).join(
    _ids, _ids.c.id == Answer.message_id
)
_LABELLED = select(Task.message_id, Task.question, Task.label).join(_ids, _ids.c.id == Task.message_id)
_CONVERSATIONS = select(Message.id, Message.conversation_id).join(_ids, _ids.c.id == Message.id)

_tags = batch_of(Tag.conversation_id, Tag.name, Tag.key)
_has_it = exists().where(Tag.conversation_id == _tags.c.conversation_id, Tag.key == _tags.c.key)
_ADD_TAGS = insert(Tag).from_select(_tags.c.keys(), select(_tags).where(~_has_it))

_FROM_A_FILE = (Task.reason == TaskReason.IMPORT, ~exists().where(Label.task_id == Task.id, ~Label.played))


def add_labels(
    session: Session, entries: Mapping[int, ImportEntry], known: Collection[int], replaced: Replaced
) -> Counter[str]:
    labels = {(number, key): label for number, entry in entries.items() for key, label in entry.labels}
    edits, uncertain = _edited_predictions(session, {n: entries[n] for n in known if entries[n].predictions})
    if not (labels := labels | edits):
        return Counter({UNCERTAIN: uncertain})
    relabelled = {number for number, _ in labels if number in known}
    before = _labels_of(session, relabelled)
    store_imported(session, [(*task, label) for task, label in labels.items()])
    after, overruled = _labels_of(session, relabelled), 0
    for (number, key), label in labels.items():
        if number in known and after.get((number, key)) == label:
            replaced[number][_LABEL + key] = before.get((number, key))
        elif number in known:
            overruled += 1
    return Counter({"labels": len(labels) - overruled, UNCERTAIN: uncertain, OVERRULED: overruled})


def _edited_predictions(
    session: Session, entries: Mapping[int, ImportEntry]
) -> tuple[dict[tuple[int, str], str], int]:
    """An answer that the export's own models did not give was typed over by a person.

    Where the models may have changed since, nothing shows who gave it. Those are only counted.
    """
    predicted = {(number, key): label for number, key, label in run_batch(session, _ANSWERED, zip(entries))}
    same_pack = set()
    for number, pack, variety, sentiment in run_batch(session, _PREDICTED, zip(entries)):
        predicted |= {(number, VARIETY): variety, (number, SENTIMENT): sentiment}
        if pack == entries[number].pack.strip():
            same_pack |= {(number, VARIETY), (number, SENTIMENT)}
    differing = {
        (number, key): label
        for number, entry in entries.items()
        for key, label in entry.predictions
        if predicted.get((number, key)) not in (None, label)
    }
    edits = {task: label for task, label in differing.items() if task in same_pack}
    return edits, len(differing) - len(edits)


def _labels_of(session: Session, message_ids: Collection[int]) -> dict[tuple[int, str], str | None]:
    return {(number, key): label for number, key, label in run_batch(session, _LABELLED, zip(message_ids))}


def add_tags(session: Session, entries: Mapping[int, ImportEntry], replaced: Replaced) -> None:
    tagged = {number: entry.tags for number, entry in entries.items() if entry.tags}
    names = usual_spellings(session, (tag for tags in tagged.values() for tag in tags))
    givers = {
        (conversation, key): number
        for number, conversation in run_batch(session, _CONVERSATIONS, zip(tagged))
        for key in map(tag_key, tagged[number])
    }
    rows = [(conversation, names[key], key) for conversation, key in givers]
    for conversation, key in run_batch(session, _ADD_TAGS.returning(Tag.conversation_id, Tag.key), rows):
        replaced[givers[conversation, key]][_TAG + key] = None


def take_back(session: Session, replaced: Mapping[int, Mapping[str, Any]]) -> None:
    """What people have decided on the line since then stands."""
    for question in all_questions(session):
        key = _LABEL + question.key
        former = {number: question.current(old[key]) for number, old in replaced.items() if key in old}
        store_imported(session, [(number, question.key, label) for number, label in former.items() if label])
        if bare := [number for number, label in former.items() if not label]:
            tasks = delete(Task).where(
                Task.message_id.in_(bare), Task.question == question.key, *_FROM_A_FILE
            )
            cleared = session.connection().scalars(tasks.returning(Task.message_id)).all()
            show_labels(session, question.key, [(number, None) for number in cleared if number])
    for number, old in replaced.items():
        if keys := [key.removeprefix(_TAG) for key in old if key.startswith(_TAG)]:
            its = select(Message.conversation_id).where(Message.id == number).scalar_subquery()
            session.connection().execute(delete(Tag).where(Tag.conversation_id == its, Tag.key.in_(keys)))
