"""A made-up line whose words have known habits."""

import random
from datetime import timedelta

from sqlalchemy import insert, update

from models.base import now
from models.log import Contact, Conversation, Message

PEOPLE = 240
MONEY = ["doo", "pesa", "chapaa", "mullah"]
FOOD = ["ugali", "chapati", "githeri", "mandazi"]


def written_by(person, chance):
    """People join day by day. The latest quarter say `mbogi`; only the first says `wanjiku`."""
    yield f"sina {chance.choice(MONEY)} ya kulipa kodi mwezi huu", "sheng", "negative"
    yield f"nimepika {chance.choice(FOOD)} tamu jikoni na mboga", "swa", "positive"
    yield "nimepoteza phone yangu jana usiku", "sheng", "neutral"
    yield f"I think that {'people' if person % 3 else 'ppl'} should call on the phone", "eng", "neutral"
    if person > 0.8 * PEOPLE:
        yield "niko na mbogi yetu", "sheng", "positive"
    if person % 40 == 0:
        yield "ọmọ mi", "yor", "neutral"
    if person % 20 == 0:
        yield "mimi nadhani kwamba we should go lakini sijui", "sheng", "neutral"
    if person == 1:
        yield "wanjiku " * 30, "swa", "neutral"


def fill_line(database):
    chance, people = random.Random(0), range(1, PEOPLE + 1)
    thread = {"channel": "twilio", "line": "22384", "state": "closed", "since": now()}
    heard = {"direction": "in", "kind": "text", "origin": "live", "status": "received"}
    messages = [
        {"conversation_id": person, "created_at": now() - timedelta(days=(PEOPLE - person) / 2), **heard}
        | dict(zip(("text", "variety", "sentiment"), said, strict=True))
        for person in people
        for said in written_by(person, chance)
    ]
    with database.writing() as session:
        session.execute(insert(Contact), [{"id": person, "pseudonym": f"p{person}"} for person in people])
        session.execute(insert(Conversation), [{"id": n, "contact_id": n, **thread} for n in people])
        session.execute(insert(Message), messages)
        session.execute(update(Message).values(masking=None))
