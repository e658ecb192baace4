"""WhatsApp's “Export chat”. The phone's make and language decide how each line begins."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

from services.language.errors import Refusal
from services.tables.rows import MAX_FIELD_CHARACTERS, FieldRequest, Heading, Row

_HEAD_MESSAGES = 500  # which settle who is staff
_TITLE_LINES = 3
_MOST_WRITERS_LISTED = 50
_FROM_THE_APP = "\u200e"  # an iPhone puts this before its own words
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_STAMP = r"""
    (?P<date>\d{1,4}[./-]\ ?\d{1,2}[./-]\ ?\d{1,4})\.?[,،]?\s
    (?:(?:klo|kl\.|à|às|um)\s)?(?P<before>[上下]午|午[前後]|오[전후])?\s?
    (?P<time>\d{1,2}[:.h]\d\d(?:[:.]\d\d)?)\s?(?P<after>[^\d\[\]:–-]{0,20}?)
"""
_ANDROID = re.compile(rf"{_STAMP}\s[–-]\s", re.VERBOSE)
_IPHONE = re.compile(rf"\[{_STAMP}\]\s", re.VERBOSE)
_WRITER = re.compile(r'([^:"“]{1,100}):(?:\s|$)')
_NUMBER = re.compile(r"\+\d[\d\s()\u2011-]{6,}")
_FILE_NAME = re.compile(r"whatsapp.*? (?:with|avec|con|com|mit|met|na|dengan|-) (.+?)(?: ?\(\d+\))?", re.I)
_HALVES_OF_THE_DAY = {
    **dict.fromkeys("am 上午 午前 오전 ص vorm asubuhi alfajiri damanhã damadrugada पूर्वाह्न".split(), "am"),
    **dict.fromkeys("pm 下午 午後 오후 م nachm mchana alasiri jioni datarde danoite अपराह्न".split(), "pm"),
}
_LATEST_HOUR_OF_NIGHT = 5  # Swahili's “usiku” runs across midnight

_ATTACHMENT = re.compile(r"<[^<>\n]+\s[^<>\n]+>|[^\n]{1,200}\.\w{2,5} \([^()\n]{5,30}\)(?=\n|$)")
_PLACE = re.compile(r"[^:\n]{1,30}: https://maps\.google\.com/\?q=\S+")
_EDITED = re.compile(r"\s*<[^<>\n]*(?:was edited|editad[ao]|editó|modifié|bearbeitet|haririwa)[^<>\n]*>$")
_OMITTED = re.compile(r"\S.{0,200} (?:omitted|omitid[ao]|ocultad[ao]|absente?|omise?|weggelassen)")
_NO_MESSAGE = re.compile(
    r"null|This message was deleted|You deleted this message|Missed (?:voice|video) call"
    r"|Ce message a été supprimé|Se eliminó este mensaje|Mensagem apagada|Diese Nachricht wurde gelöscht"
    r"|Ujumbe huu ulifutwa|Messages and calls are end-to-end encrypted\..*|"
)


class _Post(NamedTuple):
    number: int
    date: str
    writer: str
    text: str
    kind: str  # empty for a notice from the app


def is_chat(opening: str) -> bool:
    lines = opening.lstrip().splitlines()[:_HEAD_MESSAGES]
    return any(map(_style, lines[: _TITLE_LINES + 1])) and any(post.writer for post in _posts(lines, ""))


def chat_rows(lines: Iterable[str], request: FieldRequest) -> Iterator[Row]:
    posts = (post for post in _posts(_below_any_title(lines, request), request.source) if post.writer)
    head = list(islice(posts, _HEAD_MESSAGES))
    if not head:
        return
    writers = list(dict.fromkeys(post.writer for post in head if post.kind))
    named = {" ".join(name.split()) for name in request.staff} - {""}
    staff = named if request.staff else _staff_among(writers, head[0], request.source)
    if unknown := [name for name in named if name not in writers and len(head) < _HEAD_MESSAGES]:
        raise Refusal(f"Nobody called {unknown[0]!r} writes in this chat. Choose from: {', '.join(writers)}.")
    heading = Heading("a WhatsApp chat", writers=writers[:_MOST_WRITERS_LISTED], staff=sorted(staff))
    person = next((writer for writer in writers if writer not in staff), "")
    for post in (post for post in chain(head, posts) if post.kind):
        is_reply = post.writer in staff
        person = person if is_reply else post.writer  # in a group, a reply goes with whoever wrote last
        fields = {"from": person, "date": post.date, "text": post.text, "kind": post.kind}
        fields |= {"direction": "out" if is_reply else "in", "status": "sent", "channel": "whatsapp"}
        yield from request.translated(post.number, fields, heading)


def without_name(file_name: str) -> str:
    """The app names the file after the person, or the group."""
    if not (name := _named_in(file_name)):
        return file_name
    return "<name>".join(_INVISIBLE.sub("", file_name).rsplit(name, 1))


def _named_in(file_name: str) -> str | None:
    titled = _FILE_NAME.fullmatch(_INVISIBLE.sub("", PurePath(file_name).stem))
    return titled[1] if titled else None


def _below_any_title(lines: Iterable[str], request: FieldRequest) -> Iterator[str]:
    rest = iter(lines)
    for number, line in enumerate(rest, 1):
        yield line
        if _style(line):
            break
        if line.strip():
            request.reject(number, "it stands above a WhatsApp chat, and is no message of it. Remove it.")
    yield from rest


def _staff_among(writers: Sequence[str], first: _Post, file_name: str) -> set[str]:
    """The export does not say whose phone it is from. That is never the one whom the chat is named after."""
    if len(writers) > 2:
        return set()
    numbers = [writer for writer in writers if _NUMBER.fullmatch(writer)]
    others = numbers or [name for name in (_named_in(file_name), first.writer) if name in writers][:1]
    return set(writers).difference(others or writers[:1])


def _style(line: str) -> re.Pattern[str] | None:
    return next((style for style in (_ANDROID, _IPHONE) if style.match(_INVISIBLE.sub("", line))), None)


def _posts(lines: Iterable[str], source: str) -> Iterator[_Post]:
    """A message runs on until the next line that begins as the first did, so a pasted chat stays text."""
    style, start, length = None, 0, 0
    held: list[str] = []
    for number, line in enumerate(lines, 1):
        if not (style := style or _style(line)):
            continue
        if style.match(_INVISIBLE.sub("", line[:100])):
            if held:
                yield _post(start, held, style)
            start, held, length = number, [], 0
        if (length := length + len(line)) > 10 * MAX_FIELD_CHARACTERS:
            raise Refusal(f"{source}, line {start}: the message there never ends. Export the chat again.")
        held.append(line.rstrip())
    if style:
        yield _post(start, held, style)


def _post(number: int, lines: list[str], style: re.Pattern[str]) -> _Post:
    first = _INVISIBLE.sub("", lines[0])
    stamp = style.match(first)
    if not stamp or not (writer := _WRITER.match(first, stamp.end())):
        return _Post(number, "", "", "", "")
    text = _EDITED.sub("", "\n".join([first[writer.end() :], *lines[1:]]).strip())
    kind = "text"
    if _PLACE.fullmatch(text):
        text, kind = "", "location"
    elif attachment := _ATTACHMENT.match(text):
        text, kind = text[attachment.end() :].strip(), "media"
    elif style is _IPHONE and _FROM_THE_APP in lines[0]:
        theirs, _, apps = lines[0].partition(": ")[2].partition(_FROM_THE_APP)
        if lines[0].startswith(_FROM_THE_APP) or _OMITTED.fullmatch(apps):
            text, kind = theirs.strip(), "media"
        elif apps and not theirs:
            kind = ""
    if kind == "text" and _NO_MESSAGE.fullmatch(text):
        kind = ""
    return _Post(number, _moment(stamp), " ".join(writer[1].lstrip("~").split()), text, kind)


def _moment(stamp: re.Match[str]) -> str:
    """A word that is not known for a half of the day is left in, which makes a bad row of it."""
    date, time = (re.sub(r"\d", lambda digit: str(int(digit[0])), stamp[part]) for part in ("date", "time"))
    parts, word = re.split(r"\D", time), re.sub(r"[\s.]", "", stamp["before"] or stamp["after"]).lower()
    if word == "usiku":
        word = "am" if int(parts[0]) % 12 <= _LATEST_HOUR_OF_NIGHT else "pm"
    day = re.sub(r"\D+", "/", date)
    return f"{day} {':'.join(parts)} {_HALVES_OF_THE_DAY.get(word, word)}".strip()
