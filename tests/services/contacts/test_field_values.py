from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from models.base import now
from models.fields import FieldSource
from models.log import Contact
from services.contacts import ages, field_catalogue, merger
from services.contacts.field_values import NewValue, is_in, set_value, set_values, values_of
from services.contacts.fields import find_field
from services.language.errors import Refusal

IMPORT, FOLLOW_UP, MODERATOR = FieldSource


@pytest.fixture
def session(database):
    with database.writing() as session:
        session.add_all(Contact(id=number, pseudonym=f"p{number}") for number in (1, 2, 3))
        yield session


def held(session, contact_id):
    return {key: each.value for key, each in values_of(session, contact_id).items()}


def those(session, condition):
    return list(session.scalars(select(Contact.id).where(condition).order_by(Contact.id)))


def test_the_more_trusted_source_wins_and_then_the_later(session):
    steps = [(IMPORT, "20"), (FOLLOW_UP, "21"), (IMPORT, "22"), (FOLLOW_UP, "23"), (MODERATOR, "24")]
    taken = [set_value(session, 1, "age", value, source) for source, value in [*steps, (FOLLOW_UP, "25")]]
    assert taken == [True, True, False, True, True, False]
    assert not set_values(session, [NewValue(1, "age", "30", now() - timedelta(1))], MODERATOR)
    assert not set_value(session, 99, "age", "30", IMPORT)  # erased meanwhile
    assert held(session, 1) == {"age": "24"}
    for field, value in [("age", "3"), ("age", "1066"), ("age", "²"), ("gender", "F"), ("place", "Nai")]:
        with pytest.raises(Refusal):
            set_value(session, 2, field, value, MODERATOR)


def test_people_grow_older_and_count_as_children_until_they_cannot_be(session):
    months_ago = [(1, "17", 11), (2, "17", 13), (3, "18", 0)]
    values = [NewValue(who, "age", age, now() - timedelta(30.5 * months)) for who, age, months in months_ago]
    assert set_values(session, values, FOLLOW_UP) == 3
    marks = [ages.minor_mark(values_of(session, who)["age"].born) for who in (1, 2, 3)]
    assert marks == ["May be under 18", None, None]
    assert those(session, is_in("age", ["18-24", "55+"])) == [1, 2, 3]
    assert those(session, is_in("age", ["under 18", "no band"])) == []
    born = ages.birth("2006", now())
    bands = [ages.band(born, datetime(year, 1, 1, tzinfo=UTC)) for year in (2024, 2025, 2032)]
    assert bands == ["under 18", "18-24", "25-34"]


def test_merged_contacts_keep_the_better_of_each_value(session):
    set_values(session, [NewValue(1, "age", "30"), NewValue(2, "gender", "male")], IMPORT)
    set_value(session, 2, "age", "16", MODERATOR)
    set_value(session, 1, "gender", "female", FOLLOW_UP)
    assert held(session, merger.merge(session, [1, 2])) == {"age": "16", "gender": "female"}


def test_a_new_list_of_places_loses_nobodys_place(session):
    field_catalogue.set_choices(session, "place", {"Kibera": [], "Lamu": ["Amu"], "Embu": []}, None)
    set_values(session, [NewValue(1, "place", "Kibera"), NewValue(2, "place", "Lamu")], IMPORT)
    kept = field_catalogue.set_choices(session, "place", {"Nairobi": ["nai"], "NAIROBI": ["kibera"]}, None)
    assert kept == ["Lamu"]
    assert find_field(session, "place").choices == {"Nairobi": ["nai", "kibera"], "Lamu": ["Amu"]}
    assert those(session, is_in("place", ["Nairobi"])) == [1]
