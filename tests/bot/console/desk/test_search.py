import random
import re

import pytest

from bot.line import LINE
from models.log import Message
from services import search
from services.channels import Inbound
from services.intake.storage import store
from services.language.meaning.space import from_bytes
from services.privacy.erasure import erase
from services.vectors import index
from services.vectors.backlog import VectorBacklog
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message

BY_MEANING = 'id="close"'
TEXTS = {
    "xaxa": "Xaxa, uko poa?",
    "sasa": "sasa niko home",
    "marks": "Ọkọ̀ mi ti bàjẹ́",
    "hook": "ƙasa ta",
    "shorthand": "c u 2moro at the clinic, don’t be late",
    "order": "the late clinic",
    "number": "call 0712345678 or see http://example.org/page",
    "hindi": "मुझे मदद चाहिए",
}


async def found(desk, words, **query):
    return listed((await desk.page("/search", q=words, **query)).partition(BY_MEANING)[0])


async def close_to(desk, words):
    async def whole_page():
        page = await desk.page("/search", q=words)
        return "still being read" not in page and page

    return listed((await eventually(whole_page)).partition(BY_MEANING)[2])


def listed(page):
    return [int(n) for n in re.findall(r"\?at=(\d+)", page)]


async def test_search_survives_spelling_and_any_query(line, desk):
    for text in TEXTS.values():
        await line.sms(text)
    await line.telegram(message=telegram_message(1, "need 2 tents"))
    await line.analyse()
    await line.telegram(edited_message=telegram_message(1, "need 20 blankets"))
    await line.analyse()
    names = dict(enumerate([*TEXTS, "edited"], 1))

    for words, expected in {
        "sasa": ["sasa", "xaxa"], "XAXA": ["sasa", "xaxa"], '"xaxa"': ["xaxa"], "sasa poa": ["xaxa"],
        "oko": ["marks"], "ọ̀kọ́ baje": ["marks"], "kasa": ["hook"], "tomorrow": ["shorthand"],
        "don't": ["shorthand"], "late clinic": ["order", "shorthand"], "“late clinic”": ["order"],
        "मदद": ["hindi"], "0712345678": [], "blankets": ["edited"], "tents": [], "clinic OR sasa": [],
    }.items():  # fmt: skip
        assert [names[number] for number in await found(desk, words)] == expected, words
    assert "<mark>Ọkọ̀</mark> mi" in await desk.page("/search", q="oko")
    pseudonym = line.value("SELECT min(pseudonym) FROM contacts")
    assert "Waiting conversation" in await desk.page("/search", q=pseudonym.upper())

    chance = random.Random(0)
    pieces = [*"\"'*^:()&|!<->\\%_\0 ½²ǅ😀\u0301\u093e", "NEAR", "NOT", "and", "sasa", "1e5", "ọ"]
    for _ in range(60):
        await found(desk, "".join(chance.choices(pieces, k=chance.randint(1, 8))))


async def test_older_results_follow_on(line, desk, monkeypatch):
    monkeypatch.setattr(search, "_RECENT", 20)
    texts = [Inbound("twilio", f"SM{n}", SENDER, LINE_NUMBER, ["clinic", "school"][n % 2]) for n in range(80)]
    line.database.transact(lambda session: store(session, texts))
    await line.analyse()
    first = await found(desk, "clinic")
    assert f"before={first[-1]}" in await desk.page("/search", q="clinic")
    assert first + await found(desk, "clinic", before=first[-1]) == list(range(79, 0, -2))


async def test_a_phrase_of_common_words_is_found_in_every_part_of_history(line, desk, monkeypatch):
    for name, small in {"_RECENT": 10, "_MOST_FETCHED": 5, "_STRETCH": 15}.items():
        monkeypatch.setattr(search, name, small)
    together = [100, 76, 75, 3, 1]
    texts = [
        Inbound("twilio", f"SM{n}", SENDER, LINE_NUMBER, "the clinic" if n in together else "clinic, the")
        for n in range(1, 101)
    ]
    line.database.transact(lambda session: store(session, texts))
    await line.analyse()

    pages, before = [], [""]
    while before:
        pages.append(await desk.page("/search", q='"the clinic"', before=before[0]))
        before = re.findall(r"before=(\d+)", pages[-1])

    assert listed("".join(pages)) == together
    assert len(pages) == (1 if line.database.file else 4)
    assert "No message has" not in "".join(pages)


async def test_a_slip_or_another_script_is_found_from_either_side(line, desk):
    pairs = {
        "gwan": "gwaan", "likle": "likkle", "pikney": "pickney", "pregnent": "pregnant",
        "hospitul": "hospital", "مستشفى": "مُسْتَشْفَى", "اين": "أَيْنَ",
    }  # fmt: skip
    texts = [*(word for pair in pairs.items() for word in pair), "我想去医院看病", "院医", "hopping ninatoka"]
    for text in texts:
        await line.sms(text)
    await line.analyse()

    for pair in pairs.items():
        for word in pair:
            assert {texts[n - 1] for n in await found(desk, word)} == {*pair}, word
    assert [texts[n - 1] for n in await found(desk, "医院")] == ["我想去医院看病"]
    assert await found(desk, "hoping") == await found(desk, "ninataka") == []
    assert "Also found: hospital<" in await desk.page("/search", q="hospitul")
    assert "去<mark>医</mark><mark>院</mark>看" in await desk.page("/search", q="医院")


async def test_the_latest_messages_are_found_by_meaning_until_they_are_erased(line, desk, monkeypatch):
    monkeypatch.setattr(index, "_BLOCK", 2)
    monkeypatch.setattr(index, "LATEST_MESSAGES", 6)
    for text in ("mwen pa ka peye lekol", "hello", "sina karo", "arsenal won", "no school fees", "Sina karo"):
        await line.sms(text)
    await line.analyse()
    assert await found(desk, "school fees") == [5]
    assert sorted(await close_to(desk, "school fees")) == [1, 6]
    assert await close_to(desk, '"school fees"') == []

    await line.sms("ba ni da kuɗin makaranta", "+254700000002")
    await line.sms("nadhani nina mimba")
    broadcast = {"conversation_id": 1, "direction": "out", "kind": "text", "origin": "broadcast"}
    with line.database.writing() as session:
        session.add_all(Message(**broadcast, status="sent", text="Tune in") for _ in range(6))
    assert await close_to(desk, "school fees") == [7, 6]

    await erase(line.database, line.value("SELECT pseudonym FROM contacts ORDER BY id"), None)
    assert await close_to(desk, "school fees") == [7]


@pytest.mark.sqlite_only
async def test_the_encoders_vectors_count_beside_the_packs(line, desk, monkeypatch):
    await line.sms("zzqx")
    await line.analyse()
    assert await close_to(desk, "school fees") == []

    vector = bytes([1] * 512)
    with line.database.reading() as session:
        version = line.app[LINE].models.lexicon(session).space.version
    VectorBacklog(line.database, version, lambda texts: [vector]).store_next()
    monkeypatch.setattr(
        line.app[LINE].encoder, "vectors", lambda texts, _: {texts[0]: from_bytes([vector])[0]}
    )
    assert await close_to(desk, "school fees") == [1]
