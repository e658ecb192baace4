import asyncio
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import update

from bot.line import LINE
from models.base import now
from models.learning import Answer
from models.log import Contact, Message
from models.vectors import MessageVector
from services.contacts.withdrawal import withdraw
from services.language.meaning import space
from services.packs.live import LiveModels
from services.questions.catalogue import find_question
from services.themes.coding.copies import code_later_copies
from services.themes.coding.quality import quality
from services.themes.coding.sample import blind_sample, drawn
from services.themes.coding.scope import find_scope
from services.themes.coding.worker import Pools
from services.training.data import labelled_split
from tests.coders import AIRED, EPISODE, Coder, air, requests, store

TRUTH = requests()
MODELS = LiveModels()


class RankerAtHand:
    """The child's work, done here and now, to spare each test a process. The browser's tests start it."""

    def __init__(self, database):
        self.pools = Pools(database, MODELS)

    async def offer(self, wanted):
        self.pools.answer(wanted.model_copy(update={"has_coded": True}))
        await asyncio.to_thread(self.pools.learn)
        return self.pools.answer(wanted)


@pytest.fixture
async def line(calm_line, monkeypatch):
    ranker = calm_line.app[LINE].ranker
    monkeypatch.setattr(ranker, "offer", RankerAtHand(calm_line.database).offer)
    monkeypatch.setattr(ranker, "note_coding", lambda *scope: None)
    return calm_line


@pytest.fixture
async def ana(line):
    return Coder(await line.console("analyst", "ana"))


@pytest.fixture
async def ben(line):
    return Coder(await line.console("analyst", "ben"))


def sampled(line):
    with line.database.reading() as session:
        return {row.message_id: row.copy_key for row in drawn(session, find_scope(session, "needs", EPISODE))}


def people_said(line):
    return dict(line.rows("SELECT message_id, corrected FROM answers WHERE corrected IS NOT NULL"))


async def code_truly(coder, cards, blind=False, truth=TRUTH):
    assert not await coder.decide({card["id"]: truth[card["text"]] for card in cards}, blind=blind)


async def test_the_model_learns_and_the_sample_is_never_shown_with_suggestions(line, ana):
    air(line.database, [*TRUTH], codes=["x", "y", "z"])  # names that tell the model nothing
    truth = {text: [{"water": "x", "fees": "y", "clinic": "z"}[code]] for text, [code] in TRUTH.items()}
    shown = []
    while cards := await ana.cards():
        shown += cards
        alike = await ana.cards(like=cards[0]["id"])
        assert sampled(line).keys().isdisjoint(card["id"] for card in alike)
        await code_truly(ana, cards, truth=truth)
    assert sorted([*sampled(line), *(card["id"] for card in shown)]) == list(range(1, 151))
    assert all(card["suggested"] == truth[card["text"]] for card in shown[-20:])
    assert not any(card["suggested"] for card in shown[:10])


async def test_more_like_this_and_words_narrow_the_list(line, ana):
    texts = ["my roof fell in the storm", "the storm took our roof", *TRUTH, "storm broke the roof"]
    ids = air(line.database, texts)
    assert sampled(line).keys().isdisjoint([ids[0], ids[1], ids[-1]])
    await ana.decide({ids[0]: []})
    assert {card["id"] for card in (await ana.cards(like=ids[0]))[:2]} == {ids[1], ids[-1]}
    assert {card["id"] for card in await ana.cards(words="ROOF storm")} == {ids[1], ids[-1]}


async def test_stored_vectors_tell_what_words_cannot(line, ana):
    ids = air(line.database, ["qqq", "zzz", *TRUTH])
    with line.database.writing() as session:
        version, vector = MODELS.lexicon(session).space.version, space.to_bytes(np.ones(space.DIMENSIONS))
        session.add_all(MessageVector(message_id=n, version=version, vector=vector) for n in (ids[0], ids[3]))
    await ana.decide({ids[0]: ["water"]})
    assert (await ana.cards(like=ids[0]))[0]["id"] == ids[3]


async def test_the_lines_model_learns_from_no_copy_of_the_sample(line, ana):
    air(line.database, [*TRUTH, *["We need water"] * 20])
    copied = next(number for number, text in sampled(line).items() if text == "we need water")
    await ana.decide({copied: ["water"]}, blind=True)
    await code_truly(ana, await ana.cards())
    assert len(people_said(line)) == 30
    with line.database.reading() as session:
        learned = {one.text for one in labelled_split(session, find_question(session, "needs")).training}
    assert set() < learned <= TRUTH.keys()


async def test_copies_are_coded_changed_and_undone_together(line, ana, ben, monkeypatch):
    monkeypatch.setattr("services.themes.coding.copies.COPIES_AT_ONCE", 2)
    monkeypatch.setattr("services.themes.coding.sample.SAMPLE_SIZE", 0)
    *ids, other = air(line.database, ["No water", "no water!", "NO WATER.", "no water", "no water?"])
    card, _ = await ana.cards()
    assert card["copies"] == 4
    await ana.decide({card["id"]: ["water"]})
    assert (await ana.screen())["progress"]["coded"] == 4
    assert people_said(line) == dict.fromkeys(ids, "water")
    await ana.decide({card["id"]: None}, seen=["water"])
    assert len(await ana.cards()) == 2
    assert not people_said(line)

    await ana.decide({card["id"]: ["water"]})
    await ana.cards()
    with line.database.writing() as session:
        [later] = store(session, ["no water"])
        [unmasked] = store(session, ["no water"], masking=2)
        store(session, ["no water"], at=AIRED + timedelta(days=9))
    await code_later_copies(line.database)
    assert people_said(line) == dict.fromkeys([*ids, later], "water")
    with line.database.writing() as session:
        session.execute(update(Message).values(masking=None))
    await code_later_copies(line.database)
    [coded] = await ben.cards(view="coded", code="water")
    assert (coded["copies"], coded["note"]) == (6, "Coded by ana")
    await ben.decide({coded["id"]: ["water", "fees"]}, seen=["water"])
    assert people_said(line) == dict.fromkeys([*ids, later, unmasked], "fees; water")
    assert other not in people_said(line)


async def test_two_coders_get_different_messages_and_never_overwrite_unseen(line, ana, ben, monkeypatch):
    air(line.database, [*TRUTH])
    hers, his = ([card["id"] for card in cards] for cards in await asyncio.gather(ana.cards(), ben.cards()))
    assert len({*hers, *his}) == 20
    monkeypatch.setattr("services.themes.coding.screens.now", lambda: now() + timedelta(minutes=11))
    assert len({card["id"] for card in await ben.cards()} | {*hers, *his}) == 20

    first = hers[0]
    answers = await asyncio.gather(ana.decide({first: ["water"]}), ben.decide({first: ["fees"]}))
    winner, loser = (ana, ben) if answers[1] else (ben, ana)
    [clash] = answers[0] + answers[1]
    assert clash == {
        "id": first,
        "codes": [people_said(line)[first]],
        "coder": "ana" if winner is ana else "ben",
    }
    assert not await winner.decide({first: clash["codes"]})  # a repeat
    assert not await loser.decide({first: ["clinic"]}, seen=clash["codes"])
    assert await winner.decide({first: None}, seen=clash["codes"])  # an undo that came too late
    assert people_said(line) == {first: "clinic"}


async def test_only_masked_opinions_of_consenting_people_in_the_episode_are_shown(line, ana, monkeypatch):
    monkeypatch.setattr("services.themes.coding.sample.SAMPLE_SIZE", 0)
    kept, withdrawn = air(line.database, ["we need water", "we need fees"])
    with line.database.writing() as session:
        session.execute(update(Message).values(with_names="Wanjiku needs water"))
        hidden = store(session, ["Wanjiku needs a clinic"], masking=2) + store(
            session, ["STOP"], kind="keyword"
        )
        store(session, ["another day"], at=AIRED - timedelta(days=1))
    assert {card["text"] for card in await ana.cards()} == {"we need water", "we need fees"}
    with line.database.writing() as session:
        withdraw(session, session.get(Contact, withdrawn), final=True)
    await ana.decide({number: ["fees"] for number in (withdrawn, *hidden)})
    screen = await ana.screen()
    assert ([card["id"] for card in screen["cards"]], screen["progress"]["messages"]) == ([kept], 1)
    glosses = await ana.http.get(
        "/coding/needs/glosses", params=[("id", n) for n in (kept, withdrawn, *hidden)]
    )
    assert await glosses.json() == {str(kept): "we need water"}
    assert not people_said(line)


async def test_the_sample_leaks_nothing_and_alone_measures(line, ana, ben, monkeypatch):
    monkeypatch.setattr("services.themes.coding.sample.CODED_BY_EVERYONE", 20)
    monkeypatch.setattr("services.themes.coding.screens.CODED_BY_EVERYONE", 20)
    ids = dict(zip(air(line.database, [*TRUTH]), TRUTH, strict=True))
    sample, blank = [*sampled(line)], await ben.cards(view="sample")
    suggestions = await ben.cards()
    with line.database.writing() as session:
        session.add_all(Answer(message_id=number, question="needs", predicted="water") for number in ids)
    while cards := await ana.cards(view="sample"):
        await code_truly(ana, cards, blind=True)
    assert await ben.cards(view="sample") == blank
    assert (screen := await ben.screen())["cards"] == suggestions
    assert not screen["progress"]["by_code"]
    assert {card["id"] for card in await ben.cards(view="coded")} == set(sample[20:])
    assert not await ben.cards(view="differences")

    await code_truly(ben, suggestions)
    await ben.decide({number: TRUTH[ids[number]] for number in sample[1:20]} | {sample[0]: []}, blind=True)
    assert not await ben.cards(view="sample")
    with line.database.reading() as session:
        found = quality(session, find_question(session, "needs"))
    right = sum(TRUTH[ids[number]] == ["water"] for number in sample[1:])
    assert found.model[:4] == (len(sample), len(sample) - 1, len(sample), right)
    assert found.agreement[:2] == (20, 19)
    assert 0.9 < found.agreement.alpha < 1
    assert "same codes for 19 of 20" in await (await ana.http.get("/coding/needs/quality")).text()

    [difference] = await ana.cards(view="differences")
    assert "A colleague chose: no code" in difference["note"]
    await ana.decide({sample[0]: ["fees"]}, seen=[])
    assert not await ben.cards(view="differences")
    with line.database.reading() as session:
        assert quality(session, find_question(session, "needs")) == found


async def test_a_new_code_is_not_measured_on_what_was_coded_before_it(line, ana):
    air(line.database, [*TRUTH])
    while cards := await ana.cards(view="sample"):
        await code_truly(ana, cards, blind=True)
    for name in ("Roads", " roads "):
        assert (await (await ana.post("codes", name=name)).json())["code"] == "Roads"
    first, *_ = await ana.cards(view="sample")
    assert first["codes"] == TRUTH[first["text"]]
    await ana.decide({first["id"]: ["Roads"]}, blind=True)
    with line.database.reading() as session:
        asked, *others = blind_sample(session, find_question(session, "needs"), [EPISODE])
    assert (asked.people, asked.unasked) == (("Roads",), set())
    assert {message.unasked for message in others} == {frozenset(["Roads"])}


async def test_an_episode_with_nothing_to_code_says_so(line, ana):
    air(line.database, ["STOP"], codes=["?"], kind="keyword")
    for view in ("next", "sample", "coded", "differences"):
        assert await ana.cards(view=view) == await ana.cards(view=view, like=1) == []
    assert "not measured yet" in await (await ana.http.get("/coding/needs/quality")).text()


async def test_bad_requests_are_refused_with_a_reason(line, ana):
    air(line.database, [*TRUTH])
    assert 1 not in sampled(line)
    for path, fields, status, reason in [
        ("decisions", {"decisions": '[{"id": 1, "codes": ["nope"]}]'}, 400, "not an answer"),
        ("decisions", {"decisions": '[{"id": 1, "codes": []}]', "blind": "1"}, 400, "random sample"),
        ("decisions", {"decisions": "["}, 400, "decisions"),
        ("screen", {"episode": "Another"}, 404, "episode"),
        ("screen", {"like": "9" * 30}, 400, "like"),
        ("codes", {"name": "a;b"}, 400, "semicolon"),
        ("codes", {"name": "None of these"}, 400, "another"),
    ]:
        response = await ana.post(path, **fields)
        assert (response.status, reason in (await response.json())["error"]) == (status, True), fields
    assert (await Coder(await line.console("labeller")).post("screen")).status == 403
    assert not people_said(line)
