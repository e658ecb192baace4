import pytest
from sqlalchemy import literal, select, union_all

from models.log import Contact, Conversation, Message
from services.insights.dashboard import choices
from services.insights.selection import DIMENSIONS, Dimension
from tests.analysts import fill, said
from tests.insights import figures, listed


@pytest.mark.parametrize("owner", ["id", "conversation", "contact"])
def test_one_declaration_gives_a_filter_a_grouping_and_a_menu(database, monkeypatch, owner):
    """Each even owner has one value, and each third has another, so some have both and some have none."""
    fill(database, [said(n, channel=channel) for n in range(30) for channel in ("twilio", "telegram")])
    table = {"id": Message, "conversation": Conversation, "contact": Contact}[owner]
    values = union_all(
        select(table.id, literal("even").label("value")).where(table.id % 2 == 0),
        select(table.id, literal("third")).where(table.id % 3 == 0),
    ).subquery()
    monkeypatch.setitem(
        DIMENSIONS, "tag", Dimension(values.c.value, owner, lambda _: ["even", "third"], values.c.id)
    )

    found = figures(database, by="tag").breakdown

    assert found.overall.messages == 60
    assert {group.name: group.messages for group in found.groups} == {"even": 30, "third": 20}
    for group in found.groups:
        behind = listed(database, tag=group.name).items
        assert figures(database, tag=group.name).messages == len(behind) == group.messages
        assert len({message.contact for message in behind}) == group.people
    with database.reading() as session:
        assert choices(session).dimensions["tag"] == ["even", "third"]
