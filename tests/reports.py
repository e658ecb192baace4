"""A line with two episodes to report on."""

from sqlalchemy import select

from models.fields import FieldSource
from models.log import Conversation, Message
from services.contacts.field_values import NewValue, set_values
from services.insights.episodes import add_episode
from services.insights.reports.catalogue import add_report, figures_of
from services.insights.reports.contents import Outline
from tests.analysts import NOON, fill, said
from tests.insights import DAY

EPISODES = ["Water", "Schools"]


def two_episodes(database):
    """People 0 to 19 write in the first, and 0 to 4 wrote before it. People 14 to 25 write in the second.

    Return the ids of the first one's messages.
    """
    fill(database, [said(person, at=NOON - 30 * DAY) for person in range(5)])
    moods = ["negative"] * 15 + ["positive"] * 5
    ids = fill(database, [said(n, mood, text=f"Hatuna maji kijiji cha {n}") for n, mood in enumerate(moods)])
    fill(database, [said(person, at=NOON + 7 * DAY) for person in (*range(14, 26), 25, 25)])
    with database.writing() as session:
        for weeks, name in enumerate(EPISODES):
            add_episode(session, name, NOON + 7 * weeks * DAY, NOON + (7 * weeks + 1) * DAY)
    return ids


def give_genders(database, message_ids, genders):
    with database.writing() as session:
        writers = dict(session.execute(select(Message.id, Conversation.contact_id).join(Conversation)).all())
        values = [
            NewValue(writers[n], "gender", gender) for n, gender in zip(message_ids, genders, strict=False)
        ]
        set_values(session, values, FieldSource.IMPORT)


def new_report(database, **outline):
    wanted = Outline(**{"title": "March", "episodes": EPISODES, "questions": ["sentiment"]} | outline)
    return database.transact(lambda session: add_report(session, wanted))


def counted(database, number):
    with database.reading() as session:
        return figures_of(session, number)
