"""Whatever happens on a line, a bulk text never reaches someone in danger or opted out, nor anyone twice."""

import random
from dataclasses import dataclass, field

import pytest

from services.privacy import contact_data, erasure
from tests.bulk import hold_sending, reply_to_all, send_everything
from tests.fakes.providers import twilio_error
from tests.harness import LINE_NUMBER

STEPS = 120
NUMBERS = ["+254700000001", "+254700000002", "+254700000003", "+525500000001"]
ON_WHATSAPP = {"+525500000001": "+5215500000001"}
TEXTS = {"hello": 12, "I want to kill myself": 1, "STOP": 1, "pls stop texting me": 1, "START": 4}


@dataclass(eq=False)
class Person:
    """All that the line has been told of someone. Two of these may later prove to be one."""

    heard: bool = False
    in_danger: bool = False
    opted_out: bool = False
    given: set = field(default_factory=set)


class Day:
    """Sending is held except in `send`, so it is known how each person stood when their text left."""

    def __init__(self, start_line, chance):
        self.start_line, self.chance = start_line, chance
        self.people = {address: Person() for number in NUMBERS for address in (number, user_id(number))}
        self.checked = self.news = 0

    async def start(self):
        self.line = await self.start_line(twilio_sends_per_second=100, africastalking_sends_per_second=100)
        self.moderator = await self.line.console("moderator")
        await hold_sending(self.line)

    async def restart(self):
        await self.line.stop()
        await self.start()

    async def write(self):
        number, [text] = self.chance.choice(NUMBERS), self.chance.choices([*TEXTS], TEXTS.values())
        address, on_whatsapp = number, f"whatsapp:{ON_WHATSAPP.get(number, number)}"
        match self.chance.randrange(7):
            case 0 | 1:
                await self.line.sms(text, number, To=self.chance.choice([LINE_NUMBER, "+15005550007"]))
            case 2:
                form = {"id": str(self.chance.random()), "from": number, "to": "20880", "text": text}
                await self.line.africastalking(form)
            case 3:
                await self.line.sms(text, on_whatsapp)
            case 4:
                await self.line.sms(text, on_whatsapp, ExternalUserId=user_id(number))
                self.join(number)
            case _:
                await self.line.sms(text, f"whatsapp:{(address := user_id(number))}")
        person = self.people[address]
        person.heard = True
        person.in_danger |= "kill" in text
        person.opted_out = "stop" in text.lower() or (person.opted_out and text != "START")

    def join(self, number):
        heard = [each for each in (self.people[number], self.people[user_id(number)]) if each.heard]
        self.people[number] = self.people[user_id(number)] = Person(
            in_danger=any(each.in_danger for each in heard),
            opted_out=any(each.opted_out for each in heard),
            given={text for each in heard for text in each.given},
        )

    async def reply_to_all(self):
        self.news += self.chance.random() < 0.6
        await reply_to_all(self.moderator, f"News {self.news}")

    async def send(self):
        if self.chance.random() < 0.1:
            self.line.providers.answers["twilio"].append(twilio_error(500, 20500))
        await send_everything(self.line)
        await hold_sending(self.line)

    async def help_someone(self):
        if in_danger := [address for address, person in self.people.items() if person.in_danger]:
            address = self.chance.choice(in_danger)
            theirs = "SELECT c.id FROM conversations c JOIN addresses USING (contact_id) WHERE address = :at"
            await self.line.analyse()
            for number in self.line.column(theirs, at=address):
                await self.moderator.post(
                    f"/inbox/{number}/actions", data={"action": "clear-urgent", "seen": 9999}
                )
            self.people[address].in_danger = False

    async def erase(self):
        if (person := self.people[address := self.chance.choice([*self.people])]).heard:
            pseudonym = await self.line.database.write(contact_data.look_up, address, None)
            await erasure.erase(self.line.database, pseudonym, None)
            self.people |= {at: Person(opted_out=p.opted_out) for at, p in self.people.items() if p is person}

    def check(self):
        requests = self.line.providers.requests
        for sent in requests[self.checked :]:
            if sent.text.startswith("News"):
                person = self.people[sent.to.removeprefix("whatsapp:").replace("+521", "+52")]
                assert not person.in_danger, sent
                assert not person.opted_out, sent
                assert sent.text not in person.given, sent
                person.given.add(sent.text)
        self.checked = len(requests)


def user_id(number):
    return f"KE.1{number[1:]}"


@pytest.mark.parametrize("seed", [1, 2])
async def test_no_bulk_text_does_harm(start_line, seed):
    day = Day(start_line, random.Random(seed))
    steps = {
        day.write: 30,
        day.reply_to_all: 9,
        day.send: 5,
        day.help_someone: 2,
        day.erase: 2,
        day.restart: 1,
    }
    await day.start()

    for step in day.chance.choices([*steps], steps.values(), k=STEPS):
        await step()
        day.check()

    assert sum(sent.text.startswith("News") for sent in day.line.providers.sent) > 10
