from datetime import UTC, datetime

import pytest

from services.insights.episodes import add_episode
from services.language.errors import Refusal
from tests.analysts import NOON, fill, rows, said
from tests.insights import DAY


def test_an_episode_takes_its_window_and_keyword_afterwards(database):
    texts = {
        "ỌMỌ mi": "Ọmọ",
        "o\u0323mo\u0323\u0300!": "Ọmọ",
        "#omo": "Ọmọ",
        "omolara": "Late show",
        "x": "Late show",
    }
    fill(database, [said(1, text=text) for text in texts])
    fill(database, [said(1, text="omo", at=at) for at in (NOON - 2 * DAY, NOON + DAY, None)])
    with database.writing() as session:
        add_episode(session, "Ọmọ", NOON - DAY, NOON + DAY, "ọmọ")
        add_episode(session, "Late show", NOON, NOON + DAY)
        add_episode(session, "Whole year", NOON - 3 * DAY, datetime(2090, 1, 1, tzinfo=UTC), "[a-z]* %")
        add_episode(session, "Whole week", NOON - 3 * DAY, NOON + DAY)

    episodes = [name for (name,) in rows(database, "SELECT episode FROM message_log ORDER BY id")]

    assert episodes == [*texts.values(), "Whole week", None, None]
    for name, end, keyword in [("Ọmọ", NOON + DAY, None), ("New", NOON, None), ("New", NOON + DAY, "?!")]:
        with pytest.raises(Refusal), database.writing() as session:
            add_episode(session, name, NOON, end, keyword)
