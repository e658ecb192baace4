from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select

from models.base import now
from models.fields import IS_UNJUDGED, FieldSource, FieldValue
from models.log import Contact
from models.private import Address
from services.contacts import field_catalogue, withdrawal
from services.contacts.aliases import KEPT_APART
from services.contacts.field_values import NewValue, clear_value, set_values
from services.core.errors import NotFound
from services.insights import disclosure
from services.insights.dashboard import choices
from services.insights.selection import MessageSelection
from services.transfer.exporter import log_table
from tests.analysts import allow_sql, fill, rows, said, sql
from tests.commands import printed
from tests.insights import figures, listed

PEOPLE = [
    *[("19", "female", "Nairobi")] * 6,  # contacts 1 to 6
    *[("19", "male", "Lamu")] * 5,
    *[("60", "female", "Nairobi")] * 5,
    ("60", "female", "Lamu"),  # contact 17: each value is common, and the mix is hers alone
    ("19", "male", "Wajir"),
]


def give(database, *values):
    with database.writing() as session:
        set_values(session, [NewValue(*each) for each in values], FieldSource.FOLLOW_UP)


def in_contact_log(database):
    disclosure.refresh(database)
    return Counter(value for (value,) in rows(database, "SELECT value FROM contact_log"))


@pytest.fixture
def line(database):
    for person in range(len(PEOPLE)):
        fill(database, [said(person, at=now() - timedelta(hours=person))])
    with database.writing() as session:
        field_catalogue.set_choices(session, "place", {"Nairobi": [], "Lamu": [], "Wajir": []}, None)
        field_catalogue.add_field(session, "Nickname", None, None)
    keys = ("age", "gender", "place", "nickname")
    give(
        database,
        *((n, *each) for n, own in enumerate(PEOPLE, 1) for each in zip(keys, (*own, "Dada"), strict=True)),
    )
    return database


def test_no_row_shows_a_rare_value_a_rare_mix_an_exact_age_or_a_text(line, monkeypatch):
    assert rows(line, "SELECT * FROM contact_log") == []  # until they are judged
    allow_sql(line, monkeypatch)
    shown = Counter(row["value"] for row in sql("SELECT value FROM contact_log"))
    assert shown == {"18-24": 12, "55+": 6, "female": 12, "male": 6, "Nairobi": 11, "Lamu": 5}
    assert "Only one SELECT" in printed("sql", "SELECT value FROM field_values")

    header, exported = log_table(line, MessageSelection())
    assert header[-3:] == ["contact_age", "contact_gender", "contact_place"]
    assert [tuple(row[-3:]) for row in exported][-2:] == [("55+", "female", None), ("18-24", "male", None)]
    assert listed(line).items[1].fields == {"age": "55+", "gender": "female"}
    assert listed(line, field=["place:Lamu", "age:55+"]).items == []
    assert len(listed(line, field=["place:Lamu"]).items) == 5
    assert len(listed(line, field=["place:Lamu", "place:Nairobi", "age:18-24"]).items) == 11
    for ask in (listed, figures):
        with pytest.raises(NotFound):
            ask(line, field=["nickname:Dada"])


def test_a_group_that_shrinks_is_hidden_again(line):
    assert in_contact_log(line)["Lamu"] == 5
    assert not disclosure.refresh(line)
    with line.writing() as session:
        withdrawal.withdraw(session, session.scalar(select(Contact).filter_by(id=7)), final=False)
    assert rows(line, "SELECT count(*) FROM contact_log WHERE value = 'male'") == [(5,)]
    assert in_contact_log(line)["Lamu"] == 0
    give(line, (18, "place", "Lamu"))
    assert in_contact_log(line)["Lamu"] == 5


def test_rows_that_an_analyst_imports_do_not_bring_a_rare_mix_up_to_five(line):
    made_up = range(100, 105)
    with line.writing() as session:
        session.add_all(Contact(id=number, pseudonym=f"p{number}") for number in made_up)
        session.flush()
        session.add_all(Address(contact_id=number, address=f"{KEPT_APART}{number}") for number in made_up)
    hers = {"age": "60", "gender": "female", "place": "Lamu"}
    give(line, *((number, *each) for number in made_up for each in hers.items()))
    assert in_contact_log(line)["Lamu"] == 10
    assert listed(line, field=["place:Lamu", "age:55+"]).items == []


def test_the_dashboard_counts_by_field_and_sees_each_change_at_once(line):
    def people(**query):
        return {group.name: group.people for group in figures(line, **query).breakdown.groups}

    assert people(by="field:gender") == {"female": 12, "male": 6}
    assert people(by="field:age", field=["place:Nairobi"]) == {"18-24": 6, "55+": 5}
    assert people(by="field:place") == {"Nairobi": 11}  # Lamu covers for Wajir
    disclosure.refresh(line)
    assert people(by="field:gender") == {"female": 12, "male": 6}
    give(line, (1, "gender", "male"))
    assert people(by="field:gender") == {"female": 11, "male": 7}
    line.transact(lambda session: clear_value(session, 2, "gender"))
    assert people(by="field:gender") == {"female": 10, "male": 7}
    with line.reading() as session:
        assert choices(session).groups["place"] == ["Nairobi", "Lamu"]
    with line.writing() as session:
        for number in (7, 8):
            withdrawal.withdraw(session, session.get(Contact, number), final=True)
        assert choices(session).groups["place"] == ["Nairobi"]


@pytest.mark.sqlite_only
def test_new_values_are_found_by_their_index(database):
    query = select(FieldValue.value).where(IS_UNJUDGED, FieldValue.born.is_not(None)).compile(database.engine)
    assert "ix_field_values_unjudged" in str(rows(database, f"EXPLAIN QUERY PLAN {query}"))


def test_filters_cannot_tell_one_person_from_none(line):
    one, none = (figures(line, field=["age:55+", f"place:{place}"]) for place in ("Lamu", "Wajir"))
    assert one == none
    assert one.people is None
    hours = figures(line, field=["gender:male"], step="hour").timeline.periods
    assert [hour.people for hour in hours] == [None] * len(PEOPLE)


def test_an_age_is_counted_as_it_was_when_they_wrote(database):
    fill(database, [said(n, at=now() - timedelta(days)) for days in (3 * 365, 1) for n in range(5)])
    give(database, *((n, "age", "18") for n in range(1, 6)))
    groups = figures(database, by="field:age").breakdown.groups
    assert [(group.name, group.messages) for group in groups] == [("under 18", 5), ("18-24", 5)]
    assert in_contact_log(database) == {"18-24": 5}
    assert [message.id for message in listed(database, field=["age:under 18"]).items] == [5, 4, 3, 2, 1]
