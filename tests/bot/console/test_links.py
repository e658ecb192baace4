"""Each link on the dashboard and the word pages lists the count that it showed, on lines made at random."""

import asyncio
import html
import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, select, update
from yarl import URL

from models.learning import Answer
from models.log import Contact, Conversation, Origin
from models.saved_replies import SuggestionUse, Use
from services.core.preferences import Profile
from services.inbox.tags import add_tag
from services.insights.episodes import add_episode
from services.insights.messages import MessageQuery
from services.outbox.queue import queue_automatic
from services.questions.catalogue import SENTIMENTS
from services.questions.editing import add_question
from services.transfer.exporter import log_table
from services.words.survey import Surveyor
from tests.analysts import fill, said
from tests.insights import listed

CLOCK_CHANGE = datetime(2024, 11, 3, 3, tzinfo=UTC)  # in Toronto, three hours later
PIECES = [
    "owo", "Owó", "ọwọ́,", "#owo", "owo's", "owo.ng/x", "sasa", "xaxa", "ng'ombe", "ng’ombe!", "ombe",
    "phone", "0712345678", "2day", "maji/chakula", "पानी", "ɗan", "dan",
]  # fmt: skip
LINK = r'href="(/insights/messages\?[^"]*)"'


def make_line(database, chance, zone, spread):
    pick = chance.choice

    def message():
        text = pick(["", "STOP"]) if chance.random() < 0.1 else " ".join(chance.sample(PIECES, 3))
        at = CLOCK_CHANGE + pick([chance.random(), pick(range(6)) / 6]) * spread
        analysis = pick([*SENTIMENTS, None]), pick(["jam", "yor", "und"])
        return said(
            pick(range(40)),
            analysis[0],
            text=text,
            at=None if chance.random() < 0.05 else at,
            variety=analysis[1],
            channel=pick(["twilio", "telegram"]),
        )

    database.transact(Profile(time_zone=zone).save)
    ids = fill(database, [message() for _ in range(300)])
    with database.writing() as session:
        add_question(session, "topic", "What is it about?", ["water", "school"], None)
        topics = [{"message_id": n, "question": "topic", "predicted": pick(["water", "school"])} for n in ids]
        session.execute(insert(Answer), topics[::2])
        add_episode(session, "First & best", CLOCK_CHANGE, CLOCK_CHANGE + spread / 2)
        for conversation in session.scalars(select(Conversation.id).order_by(Conversation.id)).all():
            for tag in chance.sample(["Clinic", "clinic", "school"], pick(range(3))):
                add_tag(session, conversation, tag)
            if reply := queue_automatic(session, conversation, "Pole, owo"):
                reply.message.origin, reply.message.status = Origin.PERSON, "sent"
                reply.message.created_at = CLOCK_CHANGE + chance.random() * spread
                reply.waiting_since = reply.message.created_at - timedelta(seconds=pick([0, 60, 299, 3600]))
                session.add(SuggestionUse(message_id=reply.message_id, shown=[], outcome=pick(list(Use))))
        session.execute(update(Contact).where(Contact.id == 3).values(withdrawn=True))


class Analyst:
    def __init__(self, line, http):
        self.database, self.http = line.database, http

    async def page(self, path):
        response = await self.http.get(path)
        assert response.status == 200, path
        return await response.text()

    def behind(self, link):
        return listed(self.database, **URL(html.unescape(link)).query).items

    def check(self, link, count, unit="messages"):
        found = self.behind(link)
        assert len({each.contact if unit == "people" else each.id for each in found}) == int(count), link

    def check_share(self, link, percent, whole):
        assert abs(100 * len(self.behind(link)) / int(whole) - float(percent)) <= 0.5, link

    def check_dashboard(self, page):
        """Return the links that were checked."""
        cards = dict(re.findall(r'(?s)<section [^>]*aria-labelledby="(\w+)">(.*?)</section>', page))
        whole = {name: re.search(LINK + ">Read the", card) for name, card in cards.items()}
        self.check(whole["timeline"][1], re.search(r"<dt>messages</dt><dd>(\d+)", page)[1])
        checked = [found[1] for found in whole.values() if found]
        for link, messages, people in re.findall(LINK + r"[^>]*>\s*<title>.*: (\d+) \w+ from (\d+)", page):
            self.check(link, messages)
            self.check(link, people, "people")
            checked.append(link)
        for row in re.findall(r'(?s)<tr class=".*?</tr>', cards["shares"]):
            group, *cells = re.findall(LINK, row)
            out_of, unit = re.search(r">(\d+) (messages|people)</td>", row).groups()
            self.check(group, out_of, unit)
            assert "overall" not in row[:40] or group == whole["shares"][1]
            assert sum(len(self.behind(cell)) for cell in cells) == len(self.behind(group))
            if unit == "messages":
                for cell, percent in zip(cells, re.findall(r"<b>(?:&lt;)?(\d+)%", row), strict=True):
                    self.check_share(cell, percent, out_of)
            checked += [group, *cells]
        for name in ("waits", "uses"):
            if whole[name]:
                self.check(whole[name][1], total := re.search(r"Of (\d+) replies", cards[name])[1])
                for link, percent in re.findall("(?s)" + LINK + r'.*?"number">(\d+)%', cards[name]):
                    self.check_share(link, percent, total)
                    checked.append(link)
        return checked


@pytest.mark.parametrize(
    ("seed", "zone", "spread"),
    [(0, "America/Toronto", timedelta(hours=6)), (1, "Asia/Kathmandu", timedelta(hours=9)),
     (2, "Africa/Nairobi", timedelta(days=21))],
)  # fmt: skip
async def test_each_link_lists_the_count_that_it_showed(line, seed, zone, spread):
    chance = random.Random(seed)
    await asyncio.to_thread(make_line, line.database, chance, zone, spread)
    analyst = Analyst(line, await line.console("analyst"))
    filters = [
        "",
        "variety=yor",
        "tag=CLINIC",
        "channel=twilio",
        "episode=First+%26+best",
        "since=2024-11-03",
    ]
    views = ["by=variety", "by=period", "by=tag", "by=episode", "by=channel&step=week"]
    questions = ["question=variety", "question=sentiment", "question=topic"]

    for number, view in enumerate(views):
        count = "people" if number == seed else "messages"
        chosen = [view, questions[(number + seed) % 3], chance.choice(filters), f"count={count}"]
        page = await analyst.page("/insights?" + "&".join(chosen))
        checked = analyst.check_dashboard(page)
        assert set(checked) == set(re.findall(LINK, page))
        link = chance.choice(checked)
        assert (await analyst.page(html.unescape(link))).count("<article") == min(
            len(analyst.behind(link)), 50
        )

    await asyncio.to_thread(Surveyor(line.database).run)
    fill(line.database, [said(99, text="owo, too late for the survey")])
    words = re.findall(r'href="(/words/word/[^"]+)"', await analyst.page("/words"))
    assert len(words) > 8
    for word in words:
        page = await analyst.page(html.unescape(word))
        [link] = re.findall(LINK, page)
        people, messages = re.search(r"Used by (\d+) people, in (\d+) messages", page).groups()
        analyst.check(link, messages)
        analyst.check(link, people, "people")


async def test_the_word_filter_and_its_export_match_as_search_does(line):
    fill(line.database, [said(n, text=f"nipe {piece}") for n, piece in enumerate(PIECES)])
    analyst = await line.console("admin")

    for word in ("owo", "SASA", "ng'ombe", "dan", "👍"):
        hits = await (await analyst.get("/search", params={"q": word})).text()
        found = [each.id for each in listed(line.database, word=word).items]
        assert found == [int(number) for number in re.findall(r"\?at=(\d+)", hits.partition('id="close"')[0])]
        assert found or word == "👍"

    for query, count in (({"word": "sasa"}, 2), ({"spelling": "owo"}, 3)):
        assert len(listed(line.database, limit=count, **query).items) == count
        assert len(list(log_table(line.database, MessageQuery(**query))[1])) == count
