"""A phone may send the line's own words back in quotes. They are never judged as the sender's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.log import Direction, Message
from models.private import Original

_LONGEST_QUOTED = 2000
_OPENING = regex.compile('["“„«]')
_QUOTED = regex.compile(r'[^"“„«]*+["“„«](.+)["”“»]', regex.DOTALL)
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{N}]+")
_CUT_SHORT = ("…", "...")
# What iPhones and Android phones put beside the quote, in English and French, without spaces or emoji.
_REACTION = regex.compile(
    "liked|loved|disliked|laughedat|emphasi[sz]ed|questioned|(?:reacted(?:withasticker)?)?to"
    "|removed(?:an?(?:like|heart|dislike|laugh|exclamation|questionmark|sticker))?from"
    "|aaimé|aadoré|aime|adore|naimepas|aréagiavecà|à|"
)
_SENT = (
    select(Message.conversation_id, Original.text)
    .join_from(Message, Original)
    .where(Message.conversation_id.in_(select(batch_of(Message.id))), Message.direction == Direction.OUT)
)


class OwnWords(NamedTuple):
    text: str
    is_reaction: bool = False
    to_a_question: bool = False  # a thumb may mean “yes”, so a person should see it


def has_quotes(text: str) -> bool:
    return len(text) <= _LONGEST_QUOTED and _OPENING.search(text) is not None


def sent_in(session: Session, conversation_ids: Iterable[int]) -> defaultdict[int, list[str]]:
    sent = defaultdict(list)
    for number, text in run_batch(session, _SENT, zip(set(conversation_ids))):
        sent[number].append(text)
    return sent


def own_words(text: str, sent: Sequence[str]) -> OwnWords:
    """The text without its quotation, if that is one of the texts that the line `sent`."""
    if not (sent and has_quotes(text) and (found := _QUOTED.match(text)) and (quoted := _letters(found[1]))):
        return OwnWords(text)
    cut_short = found[1].rstrip().endswith(_CUT_SHORT)
    for ours in sent:
        if (letters := _letters(ours)) == quoted or (cut_short and letters.startswith(quoted)):
            rest = f"{text[: found.start(1)]}…{text[found.end(1) :]}"
            return OwnWords(rest, _REACTION.fullmatch(_letters(rest)) is not None, "?" in ours)
    return OwnWords(text)


def _letters(text: str) -> str:
    """Networks change quotes, dashes and spaces on the way."""
    return _NOT_A_LETTER.sub("", text.lower())
