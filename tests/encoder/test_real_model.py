"""LaBSE itself, as `oletalk encoder install` left it in the user's cache folder."""

import asyncio
from pathlib import Path

import numpy as np
import pytest

from bot.line import LINE
from services.language.meaning.installation import load
from services.language.meaning.location import encoder_folder
from tests.commands import answers
from tests.harness import eventually

INSTALLED = encoder_folder()  # each test has a cache folder of its own
TRANSLATIONS = {
    "I think I am pregnant": ["Nadhani nina mimba", "Mo rò pé mo ti lóyún", "Mwen panse mwen ansent"],
    "I have no money for school": ["Sina pesa ya shule", "Ba ni da kuɗin makaranta", "Enweghị m ego akwụkwọ"],
    "Where is the hospital?": ["Hospitali iko wapi?", "Kote lopital la ye?", "अस्पताल कहाँ है?"],
}


@pytest.fixture(scope="module")
def encoder():
    assert INSTALLED.exists(), "Run `oletalk encoder install` first."
    return load(INSTALLED)


@pytest.fixture
def installed(encoder, own_settings):
    encoder_folder().parent.mkdir(parents=True)
    encoder_folder().symlink_to(INSTALLED)


def test_a_sentence_lies_near_its_translations_and_far_from_others(encoder):
    english = encoder.encode([*TRANSLATIONS])
    for number, translations in enumerate(TRANSLATIONS.values()):
        cosines = encoder.encode(translations) @ english.T
        assert (cosines[:, number] > np.delete(cosines, number, axis=1).max(axis=1) + 0.2).all()


def test_any_text_has_the_same_vector_alone_as_in_a_batch(encoder):
    texts = ["", " ", "\x00", "😭", "中文", "a" * 5000, "word " * 5000, "\ud800", "habari", "asante"]
    alone = np.vstack([encoder.encode([text]) for text in texts])
    assert (encoder.encode(texts) * alone).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_classify_carries_english_labels_to_a_script_that_the_pack_lacks(installed):
    Path("labelled.csv").write_text("text,label\n" + "".join(f"{text},{text}\n" for text in TRANSLATIONS))
    asked = "text\nأعتقد أنني حامل\nليس لدي مال للمدرسة\nأين المستشفى؟\n"
    assert [row["label"] for row in answers("classify - --examples labelled.csv", typed=asked)] == [
        *TRANSLATIONS
    ]


@pytest.mark.sqlite_only
async def test_a_line_finds_by_meaning_what_the_pack_cannot_read(installed, start_line):
    line = await start_line(analysing=True)
    for text in ("أعتقد أنني حامل", "أين المستشفى؟"):
        await line.sms(text)
    moderator, query = await line.console("moderator"), "where is the hospital"
    await eventually(lambda: line.value("SELECT count(*) FROM message_vectors") == 2)
    await eventually(lambda: asyncio.to_thread(line.app[LINE].encoder.vectors, [query], 1))

    async def page():
        text = await (await moderator.get("/search", params={"q": query})).text()
        return "المستشفى" in text and text

    assert "حامل" not in await eventually(page)
