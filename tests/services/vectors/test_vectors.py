import asyncio
import shutil

import numpy as np
import pytest
from sqlalchemy import update

from bot.line import LINE
from models.log import Message
from services.analysis.masking import finish_masking
from services.language.meaning import space
from services.language.meaning.encoder import TABLE
from services.privacy.erasure import erase
from services.vectors import backlog
from services.vectors.backlog import VectorBacklog
from services.vectors.stored import stored_rows, stored_vectors
from tests.harness import eventually

OTHER = "+254700000002"


def encoded(line):
    return line.column("SELECT text FROM messages JOIN message_vectors ON message_id = id ORDER BY id")


def store_all(line, version="1", meanwhile=lambda: None):
    """The texts, in the order of their turns."""
    seen = []
    finish_masking(line.database)

    def encode(texts):
        seen.extend(texts)
        meanwhile()
        return [space.to_bytes(np.eye(space.DIMENSIONS)[len(text)]) for text in texts]

    worker = VectorBacklog(line.database, version, encode)
    while worker.store_next():
        pass
    return seen


def rewrite(line, text):
    line.database.transact(lambda session: session.execute(update(Message).values(text=text)))


async def test_the_inbox_comes_first_then_the_newest_and_nothing_is_encoded_twice(line, monkeypatch):
    monkeypatch.setattr(backlog, "_RECENT_IDS", 2)
    monkeypatch.setattr(backlog, "_IDS_AT_ONCE", 2)
    await line.sms("still waiting")
    for text in ("first", "second", "third"):
        await line.reply(await line.sms(text, OTHER))

    assert store_all(line) == ["still waiting", "third", "second", "first"]
    assert store_all(line) == []


async def test_vectors_of_another_version_are_not_read_and_are_made_again(line):
    await line.sms("habari")
    store_all(line, "1")

    with line.database.reading() as session:
        assert stored_rows(session, [9, 1], "1").argmax(axis=1).tolist() == [0, len("habari")]
        assert stored_vectors(session, [1], "2") == {}
    assert store_all(line, "2") == ["habari"]
    assert line.column("SELECT version FROM message_vectors") == ["2"]


async def test_a_vector_never_outlives_the_text_that_it_was_made_from(line):
    await line.sms("I am Wanjiku")
    store_all(line, meanwhile=lambda: rewrite(line, "I am [name]"))
    assert encoded(line) == []

    store_all(line)
    rewrite(line, "I am [name]")
    assert encoded(line) == ["I am [name]"]

    rewrite(line, "[name]")
    assert encoded(line) == []


async def test_erasing_and_withdrawing_remove_vectors_and_no_more_are_made(line):
    await line.sms("sina karo")
    await line.sms("nina swali", OTHER)
    store_all(line)

    await line.sms("WITHDRAW")
    await line.sms("bado sina karo")
    assert store_all(line) == []
    assert encoded(line) == ["nina swali"]

    await erase(line.database, line.value("SELECT pseudonym FROM contacts WHERE NOT withdrawn"), None)
    assert line.rows("SELECT * FROM message_vectors") == []


async def test_a_line_stores_vectors_and_encodes_other_texts_in_its_child(start_line, tiny_encoder):
    line = await start_line(analysing=True)
    await line.sms("sina karo")
    await eventually(lambda: encoded(line) and line.app[LINE].encoder.is_running)

    texts = ["sina karo", "half a pair \ud83d", *(f"example {n}" for n in range(20))]
    vectors = await asyncio.to_thread(line.app[LINE].encoder.vectors, texts, 60)

    with line.database.reading() as session:
        [stored] = stored_vectors(session, [1], line.app[LINE].models.lexicon(session).space.version).values()
    assert [*vectors] == texts
    assert vectors["sina karo"] @ stored == pytest.approx(1, abs=1e-3)
    assert vectors["example 1"] @ stored < 0.9


@pytest.mark.sqlite_only
async def test_a_damaged_encoder_is_tried_once_and_a_new_one_is_picked_up(
    line, tiny_encoder, capfd, tmp_path
):
    encoder = line.app[LINE].encoder
    shutil.copytree(tiny_encoder, tmp_path / "sound")
    (tiny_encoder / TABLE).write_bytes(b"")

    await encoder.run()
    await encoder.run()
    assert capfd.readouterr().err.count("oletalk encoder install") == 1
    assert encoder.vectors(["sina karo"], patience=600) == {}

    shutil.rmtree(tiny_encoder)
    (tmp_path / "sound").rename(tiny_encoder)
    tiny_encoder.touch()
    running = asyncio.create_task(encoder.run())
    await eventually(lambda: encoder.vectors(["sina karo"]))
    running.cancel()
    await asyncio.wait([running])
    assert not encoder.is_running
