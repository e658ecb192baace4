"""What a released version stored opens whole in this one."""

import asyncio
import lzma
import os
import re
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

from bot.line import LINE
from services.analysis.answers import QuestionAnswerer
from services.core.erasures import Traces
from services.insights.reports.catalogue import figures_of
from services.outbox.auto_reply_settings import Introduction
from services.training.runs import queue_what_is_due, unfinished
from tests.releases.make import FOLDER, PASSWORD, made_up_texts

LOG = "SELECT id, provider_id, created_at, direction, contact, status FROM message_log ORDER BY id"
TEXTS = "SELECT text FROM message_log ORDER BY id"
KEPT = ("addresses", "originals", "users", "saved_replies", "tasks", "tags", "episodes", "packs")
KEPT_SINCE_THE_SECOND = (
    "field_values",
    "follow_ups",
    "broadcasts",
    "recipients",
    "reports",
    "quotes",
    "imports",
)
FIRST = "0.1.0.db.xz"


def contents(file, tables):
    with closing(sqlite3.connect(file)) as line:
        counts = {table: line.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}
        return line.execute(LOG).fetchall(), counts


def test_this_release_has_one():
    assert (FOLDER / f"{version('oletalk')}.db.xz").exists()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("release", sorted(path.name for path in FOLDER.glob("*.db.xz")))
async def test_it_opens_with_its_messages_accounts_and_models(release, start_line, monkeypatch):
    for adds_tasks in ("learning", "coding"):
        monkeypatch.setattr(f"bot.jobs.{adds_tasks}.jobs", lambda line: [])
    file = Path(os.environ["OLETALK_HOME"], "oletalk.db")
    await asyncio.to_thread(file.write_bytes, lzma.decompress((FOLDER / release).read_bytes()))
    tables = KEPT if release == FIRST else KEPT + KEPT_SINCE_THE_SECOND
    before = contents(file, tables)
    assert all(before[1].values())
    with closing(sqlite3.connect(file)) as released:
        texts = released.execute(TEXTS).fetchall()

    line = await start_line()

    assert any(line.column(TEXTS)) == (release != FIRST)  # which hid no names
    await line.analyse()
    assert contents(file, tables) == before
    for (old,), new in zip(texts, line.column(TEXTS), strict=True):
        assert re.fullmatch(".+".join(map(re.escape, re.split(r"<\w+>", new))), old, re.DOTALL)
    form = {"name": "keeper", "password": PASSWORD}
    assert (await line.http.post("/sign-in", data=form, allow_redirects=False)).status == 303
    await line.sms(made_up_texts()[0])
    await line.sms("how much must i pay")
    await line.analyse()
    answerer = QuestionAnswerer(line.database, line.app[LINE].models)
    while await asyncio.to_thread(answerer.answer_next):
        pass
    assert line.column("SELECT variety FROM message_log ORDER BY id")[-2] == "zhuvrek"
    assert line.value("SELECT answer FROM answer_log ORDER BY message_id DESC") == "money"
    if release != FIRST:
        assert (await line.database.read(figures_of, 1)).total
        return

    assert not (await line.database.read(Introduction.load)).on
    # Its models learned from history before the names were hidden.
    await queue_what_is_due(line.database)
    assert {run.job for run in await line.database.read(unfinished)} >= {"pack", "questions"}
    assert (await line.database.read(Traces.load)).left_by


@pytest.mark.sqlite_only
async def test_tags_that_differ_only_in_capitals_become_one(start_line):
    file = Path(os.environ["OLETALK_HOME"], "oletalk.db")
    await asyncio.to_thread(file.write_bytes, lzma.decompress((FOLDER / FIRST).read_bytes()))
    tags = [(1, "Ọ̀rọ̀"), (2, "Ọ̀rọ̀"), (2, "ọ̀rọ̀"), (3, "Ọ̀RỌ̀"), (3, "oro")]
    with closing(sqlite3.connect(file)) as old, old:
        old.execute("DELETE FROM tags")
        old.executemany("INSERT INTO tags VALUES (?, ?)", tags)

    line = await start_line()

    assert line.rows("SELECT * FROM tag_log ORDER BY 1, 2") == [*tags[:2], (3, "oro"), (3, "Ọ̀rọ̀")]
