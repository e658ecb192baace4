"""Answers to two of the practice line's shows: one is coded and has a report, and one is left to try."""

import random
import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import insert, literal, select, update
from sqlalchemy.orm import Session

from models.accounts import Role
from models.desk import Tag
from models.fields import FieldSource
from models.insights import Episode
from models.log import Conversation, Message, Origin
from services.accounts.credentials import Actor
from services.accounts.users import add_user
from services.channels import IMPORTED_LINE, Inbound
from services.contacts.field_values import NewValue, set_values
from services.contacts.fields import AGE, GENDER
from services.insights.reports.catalogue import add_report
from services.insights.reports.contents import Outline
from services.insights.reports.quotes import Clearance, clear_quote
from services.insights.selection import FIELDS
from services.intake.storage import store
from services.practice.audience import made_up_listener
from services.practice.phone import text_from
from services.questions.catalogue import SENTIMENT
from services.questions.codes import set_codes
from services.questions.editing import add_question
from services.themes.coding.sample import drawn
from services.themes.coding.scope import scope_of

_MESSAGES_PER_SHOW = 240
_LISTENERS = 600
_SMALL_TALK, _TWO_THEMES, _WITH_AN_OPENING = 0.05, 0.25, 0.6  # shares of the messages
_CODED = 90
_CODERS_DIFFER_EVERY = 8


class _Answer(NamedTuple):
    text: str
    variety: str | None
    themes: tuple[str, ...]


def add_study(session: Session, admin: Actor, tag: str) -> None:
    script, chance = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")), random.Random(0)
    coded, fresh = (_receive(session, script, script[show], chance) for show in ("coded", "fresh"))
    _describe_writers(session, [*coded, *fresh], tag, chance)
    _code(session, script["coded"], coded, admin)
    _report(session, script["coded"], coded, admin)


def _made_up(script: Mapping[str, Any], themes: Mapping[str, Any], chance: random.Random) -> _Answer:
    if chance.random() < _SMALL_TALK:
        return _Answer(chance.choice(script["small_talk"]), None, ())
    openings = script["openings"]
    [variety] = chance.choices([*openings], [*map(len, openings.values())])
    count = 1 + (chance.random() < _TWO_THEMES)
    chosen = tuple(dict.fromkeys(chance.choices([*themes], range(len(themes) + 1, 1, -1), k=count)))
    text = ". ".join(_capitalised(chance.choice(themes[theme][variety])) for theme in chosen)
    if chance.random() < _WITH_AN_OPENING:
        text = f"{chance.choice(openings[variety])} {text}"
    return _Answer(text, variety, chosen)


def _capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _receive(
    session: Session, script: Mapping[str, Any], show: Mapping[str, Any], chance: random.Random
) -> dict[int, _Answer]:
    """As imported history, to which the line sends nothing. Returns them by their ids."""
    episode = session.scalars(select(Episode).filter_by(name=show["episode"])).one()
    answers: dict[str, _Answer] = {}
    texts: list[Inbound] = []
    quoted = [
        _Answer(each["wording"], each["variety"], (each["heading"],)) for each in show.get("quotes", ())
    ]
    others = (_made_up(script, show["themes"], chance) for _ in range(_MESSAGES_PER_SHOW))
    for number, answer in enumerate([*quoted, *others]):
        text = text_from(f"study-{chance.randrange(_LISTENERS)}", answer.text, f"{episode.id}-{number}")
        text.origin, text.line = Origin.IMPORTED, IMPORTED_LINE
        text.sent_at = episode.starts_at + timedelta(hours=chance.triangular(0, 72, 0))
        texts.append(text)
        answers[text.provider_id] = answer
    stored = {number: answers[key] for key, number in store(session, texts).items()}
    # They hold no names, and only masked messages can be coded.
    ready = [{"id": number, "masking": None, "variety": answer.variety} for number, answer in stored.items()]
    session.execute(update(Message), ready)
    return stored


def _describe_writers(session: Session, message_ids: list[int], tag: str, chance: random.Random) -> None:
    theirs = Conversation.id.in_(select(Message.conversation_id).where(Message.id.in_(message_ids)))
    tags = select(Conversation.id, literal(tag), literal(tag)).where(theirs)
    session.execute(insert(Tag).from_select(["conversation_id", "name", "key"], tags))
    writers = session.scalars(select(Conversation.contact_id).where(theirs).order_by(Conversation.id)).all()
    values = [NewValue(writer, *field) for writer in writers for field in made_up_listener(chance).items()]
    set_values(session, values, FieldSource.IMPORT)


def _code(session: Session, show: Mapping[str, Any], answers: Mapping[int, _Answer], admin: Actor) -> None:
    """Two made-up coders did the random sample. The line then trains a model, which codes the rest."""
    key, episode = show["key"], show["episode"]
    question = add_question(
        session, key, show["prompt"], [*show["themes"]], admin, several=True, episodes=[episode]
    )
    first, second = (
        Actor(add_user(session, name, Role.ANALYST, None).id, name, Role.ANALYST)
        for name in ("practice coder 1", "practice coder 2")
    )
    in_the_sample = (row.message_id for row in drawn(session, scope_of(session, question, episode)))
    sample = {number: answers[number].themes for number in in_the_sample}
    with_slips = {
        number: themes if place % _CODERS_DIFFER_EVERY else themes[1:]
        for place, (number, themes) in enumerate(sample.items(), 1)
    }
    set_codes(session, key, with_slips, second, blind=True)
    set_codes(session, key, sample, first, blind=True)
    others = [number for number in answers if number not in sample][:_CODED]
    set_codes(session, key, {number: answers[number].themes for number in others}, first)


def _report(session: Session, show: Mapping[str, Any], answers: Mapping[int, _Answer], admin: Actor) -> None:
    outline = Outline(
        title=show["title"],
        summary=show["summary"],
        episodes=[show["episode"]],
        questions=[show["key"], SENTIMENT],
        by=[f"{FIELDS}:{key}" for key in (AGE, GENDER)],
    )
    report = add_report(session, outline)
    for quote in show["quotes"]:
        number = next(number for number, answer in answers.items() if quote["wording"] == answer.text)
        clear_quote(session, report, Clearance(message=number, **quote), admin)
