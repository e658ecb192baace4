import pytest

from tests.analysts import fill, said
from tests.insights import listed


@pytest.mark.sqlite_only
def test_messages_come_in_pages_newest_first(database):
    ids = fill(database, [said(n) for n in range(5)])

    first = listed(database, limit=3)
    second = listed(database, limit=3, cursor=first.next_cursor)

    assert [message.id for message in first.items + second.items] == ids[::-1]
    assert second.next_cursor is None
