"""An audience with slang that no pack knows, and people who play the labelling game through its pages."""

import asyncio
import html
import itertools
import random
import re
from typing import NamedTuple

from sqlalchemy import select

from models.log import Conversation, Message
from services.labelling.corrections import store_imported
from services.language.varieties import STARTER_VARIETIES
from services.questions.catalogue import all_questions
from services.questions.samples import HELD_OUT
from services.training.worker import work_off
from tests.harness import twilio_form

TRAINING = "/learning/training"
SLANG = {"positive": "zorbly", "negative": "skrunt", "neutral": "plivet"}
_PLACES = "market school library station office clinic shop church stadium bank hotel farm"
_TIMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_senders = itertools.count(254_711_000_000)


def slang_messages(count):
    """Texts, each with its sentiment."""
    every = [
        (f"the {place} was really {word} on {time}", sentiment)
        for place, time, (sentiment, word) in itertools.product(_PLACES.split(), _TIMES, SLANG.items())
    ]
    return dict(random.Random(1).sample(every, count))


async def hear(line, texts):
    """Each text comes from a contact of its own. Returns their ids by the text as it was sent."""
    await asyncio.gather(*(line.twilio(twilio_form(text, f"+{next(_senders)}")) for text in texts))
    await line.analyse()
    return dict(
        line.rows(
            "SELECT originals.text, id FROM originals JOIN messages ON id = message_id WHERE direction = 'in'"
        )
    )


async def hear_labelled(line, question, labels):
    ids = await hear(line, labels)
    with line.database.writing() as session:
        store_imported(session, [(ids[text], question, label) for text, label in labels.items()])
    return ids


def held_out(line):
    with line.database.reading() as session:
        return set(session.scalars(select(Message.id).join(Conversation).where(HELD_OUT)))


async def run_jobs(line):
    """Do the training process's work here, to spare a test the child. It needs a `calm_line`."""
    await asyncio.to_thread(work_off, line.database)


async def train(line):
    """As an analyst does. Returns the page that tells how it went."""
    analyst = await line.console("analyst")
    await analyst.post(TRAINING)
    await run_jobs(line)
    return await (await analyst.get(TRAINING)).text()


class Card(NamedTuple):
    task: str
    question: str
    text: str
    options: list[str]


class Player:
    def __init__(self, line, name, http):
        self.line, self.name, self.http, self.page = line, name, http, ""

    @classmethod
    async def joined(cls, line, name, role="labeller", varieties=tuple(STARTER_VARIETIES)):
        player = cls(line, name, await line.console(role, name))
        await player.post("varieties", [("varieties", code) for code in varieties])
        return player

    async def post(self, path, form=()):
        response = await self.http.post(f"/label/{path}", data=form)
        self.page = await response.text()
        assert response.status == 200, self.page

    async def look(self):
        self.page = await (await self.http.get("/label")).text()
        return self.card

    @property
    def card(self):
        if not (task := re.search(r'name="task" value="(\d+)"', self.page)):
            return None
        prompt = html.unescape(re.search(r"<h1>(.*?)</h1>", self.page)[1])
        with self.line.database.reading() as session:
            key = next((one.key for one in all_questions(session) if one.prompt == prompt), "spelling")
        text = re.search(r'<p class="(?:said message|pair).*?>(.*?)</p>', self.page, re.DOTALL)[1]
        options = re.findall(r'name="label" value="(.*?)"', self.page)
        return Card(task[1], key, html.unescape(re.sub("<.*?>", "", text)).strip(), options)

    @property
    def points(self):
        return int(re.search(r'data-points="(\d+)"', self.page)[1])

    async def play(self, decide, cards=None):
        """`decide` gives a card's answer, or None to skip it. Returns the cards that were dealt."""
        dealt = []
        await self.look()
        while (card := self.card) and len(dealt) != cards:
            dealt.append(card)
            await self.post("answer", {"task": card.task, "label": decide(card) or ""})
        return dealt
