import random
import re

from services import search
from services.channels import Inbound
from services.intake.storage import store
from tests.harness import LINE_NUMBER, SENDER, telegram_message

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
    return [int(n) for n in re.findall(r"\?at=(\d+)", await desk.page("/search", q=words, **query))]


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

    assert [int(n) for n in re.findall(r"\?at=(\d+)", "".join(pages))] == together
    assert len(pages) == (1 if line.database.file else 4)
    assert "No message has" not in "".join(pages)
