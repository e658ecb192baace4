import random

import pytest
from sqlalchemy import delete, insert, update

from models.insights import BLOCK_SIZE
from models.learning import Answer
from models.log import Contact, Message
from services.follow_ups.unread import treat_as_ordinary
from services.inbox.tags import add_tag
from services.insights import blocks
from services.insights.episodes import add_episode, all_episodes, remove_episode
from services.labelling.corrections import correct
from services.questions.catalogue import SENTIMENTS
from services.questions.editing import add_question
from tests.analysts import NOON, conversation_of, fill, rows, said
from tests.insights import DAY, figures, listed, shares


def test_every_figure_agrees_with_its_messages_as_the_log_changes(database):
    """The messages fill stored blocks, so each change here must reach one."""
    rng = random.Random(0)

    def some(count):
        pick = rng.choice
        return [
            said(
                pick(range(40)),
                pick(SENTIMENTS),
                at=NOON + pick(range(20)) * DAY,
                variety=pick(["jam", "yor"]),
                channel=pick(["twilio", "telegram"]),
            )
            for _ in range(count)
        ]

    def skip_to(block):
        number = block * BLOCK_SIZE
        on_sqlite = f"UPDATE sqlite_sequence SET seq = {number} WHERE name = 'messages'"
        with database.writing() as session:
            session.connection().exec_driver_sql(
                on_sqlite if database.file else f"SELECT setval('messages_id_seq', {number})"
            )

    def agree():
        blocks.refresh(database)
        for by, question in (("episode", "sentiment"), ("tag", "variety"), ("channel", "topic")):
            found = figures(database, by=by, question=question, count="messages")
            assert found.messages == len(listed(database, counted=True).items)
            for group in found.breakdown.groups:
                behind = listed(database, counted=True, question=question, **{by: group.name}).items
                answers = [m.answers.get(question) or getattr(m, question, None) for m in behind]
                answers = list(filter(None, answers))
                assert group.messages == len(answers)
                assert shares(group) == {
                    a: pytest.approx(answers.count(a) / len(answers), abs=1e-4) for a in answers
                }
        return found

    ids = fill(database, some(150))
    skip_to(2)
    fill(database, some(30))
    with database.writing() as session:
        add_question(session, "topic", "What is it about?", ["water", "school"], None)
        add_episode(session, "First", NOON, NOON + 10 * DAY)
        for number in ids[:20]:
            add_tag(session, conversation_of(session, number), "clinic")
        for number in ids[10:30]:
            add_tag(session, conversation_of(session, number), "school")
    agree()
    answers = [{"message_id": n, "question": "topic", "predicted": "water"} for n in ids]
    changes = [
        lambda session: session.execute(insert(Answer), answers),
        lambda session: correct(session, ids[1], "topic", "school", None),
        lambda session: correct(session, ids[2], "variety", "hau", None),
        lambda session: session.execute(update(Message).where(Message.id < 50).values(sentiment="positive")),
        lambda session: session.execute(update(Message).where(Message.id == 55).values(kind="answer")),
        lambda session: treat_as_ordinary(session, 55),
        lambda session: session.execute(delete(Message).where(Message.id.between(60, 70))),
        lambda session: session.execute(update(Contact).where(Contact.id == 3).values(withdrawn=True)),
        lambda session: add_episode(session, "Second", NOON + 5 * DAY, NOON + 15 * DAY),
        lambda session: remove_episode(session, all_episodes(session)[-1].id, None),
    ]
    for change in changes:
        database.transact(change)
        assert 0 in blocks.work_to_do(database)
        assert agree().breakdown.groups
    assert not blocks.work_to_do(database)

    database.transact(lambda session: session.execute(delete(Message).where(Message.id < BLOCK_SIZE)))
    agree()
    assert not rows(database, "SELECT 1 FROM fact_blocks UNION ALL SELECT 1 FROM stale_marks WHERE block < 2")


@pytest.mark.sqlite_only
def test_a_block_is_packed_again_once_its_backlog_is_analysed(database):
    fill(database, [said(n) for n in range(6)])
    with database.writing() as session:
        session.execute(update(Message).values(variety=None, sentiment=None, pending=1))
        session.connection().exec_driver_sql(
            f"UPDATE sqlite_sequence SET seq = {12 * BLOCK_SIZE} WHERE name = 'messages'"
        )
    fill(database, [said(7)])
    assert not figures(database).up_to_date
    blocks.refresh(database)
    assert (figures(database).messages, figures(database).breakdown.overall) == (7, None)

    database.transact(
        lambda s: s.execute(update(Message).values(variety="jam", sentiment="positive", pending=None))
    )

    assert shares(figures(database).breakdown.overall) == {"positive": 1}
