"""A team that edited its danger phrases keeps its edits, and gets the new phrases too."""

import asyncio
import json
import lzma
import os
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import pytest

from services.language.danger import starter_phrases
from tests.releases.make import FOLDER

RELEASED = json.loads(files("migrations").joinpath("phrases_of_0_1_0.json").read_bytes())


def edited_line(file, phrases):
    file.write_bytes(lzma.decompress((FOLDER / "0.1.0.db.xz").read_bytes()))
    with closing(sqlite3.connect(file)) as line, line:
        value = json.dumps({"edited": {"eng": phrases}})
        line.execute("INSERT OR REPLACE INTO preferences VALUES ('urgency', ?)", [value])


@pytest.mark.sqlite_only
async def test_additions_and_removals_survive_the_upgrade(start_line):
    kept = [each for each in RELEASED["lists"]["eng"] if each not in ("asthma attack", "fgm|circumcise me")]
    file = Path(os.environ["OLETALK_HOME"], "oletalk.db")
    await asyncio.to_thread(edited_line, file, [*kept, "red heron", "=blue heron"])
    line = await start_line()

    async def is_urgent(text, number):
        conversation = await line.sms(text, f"+25479999000{number}")
        return line.value("SELECT urgent FROM conversations WHERE id = :id", id=conversation)

    expected = {
        "a red heron": True,
        "a blue heron": True,
        "sos": True,
        "asthma attack": False,
        "circumcise me": False,
    }
    assert {text: await is_urgent(text, number) for number, text in enumerate(expected)} == expected

    conversation = await line.sms("The kitchen is in flames and my son is inside", "+254799990009")
    await line.analyse()
    assert line.value("SELECT urgent FROM conversations WHERE id = :id", id=conversation)


def test_every_released_phrase_is_still_there_or_has_a_successor():
    """Rewording a phrase would otherwise bring it back for a team that had removed it."""
    for variety, phrases in RELEASED["lists"].items():
        assert {RELEASED["reworded"].get(each, each) for each in phrases} <= set(starter_phrases()[variety])
