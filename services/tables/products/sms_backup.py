"""SMS Backup & Restore's XML: https://synctech.com.au/sms-backup-restore/fields-in-xml-backup-files/"""

import re
from collections.abc import Iterable, Iterator

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, XMLParser

from services.language.errors import Refusal
from services.tables.rows import MAX_ROW_CHARACTERS, FieldRequest, Heading, Row

MAX_TAG_CHARACTERS = 30_000_000  # an attachment is held in its tag
MAX_DEPTH = 10
_OPENING = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<smses[\s>]")
_RECEIVED = "1"
_REPLY_STATUSES = {"2": "sent", "5": "failed"}  # drafts and the outbox were never sent
_DELIVERY_STATUSES = {"0": "delivered", "64": "failed"}
_MMS_SENDER = "137"

# The app writes an emoji as two references to surrogates, which XML forbids, as it does control characters.
# So they pass through the parser as private characters.
_REFERENCE = re.compile(r"&#(\d{1,5});")
_LONGEST_REFERENCE = 8
_PRIVATE = 0x100000
_SURROGATES = range(0xD800, 0xE000)
_FORBIDDEN = {*range(0x20), *_SURROGATES} - {*b"\t\n\r"}
_RESTORED = {_PRIVATE + code: code for code in _FORBIDDEN}


def is_backup(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def backup_rows(pieces: Iterable[str], request: FieldRequest) -> Iterator[Row]:
    heading = Heading("a file from SMS Backup & Restore")
    for number, message in enumerate(_messages(pieces, request.source), 1):
        box = message.get("msg_box") or message.get("type", "")
        if box != _RECEIVED and box not in _REPLY_STATUSES:
            heading.left_out["Drafts and unsent texts"] += 1
            continue
        fields = {
            "from": message.get("address", "").partition("~")[0],  # a group's are joined by ~
            "date": message.get("date", ""),
            "text": _restored(message.get("body", "")),
            "kind": message.get("kind", "text"),
            "direction": "in" if box == _RECEIVED else "out",
            "status": _DELIVERY_STATUSES.get(message.get("status", ""), _REPLY_STATUSES.get(box, "")),
            "channel": "sms",
        }
        yield from request.translated(number, fields, heading)


class _Target:
    """Gathers each message's attributes. An MMS is given the `body` that an SMS has."""

    def __init__(self) -> None:
        self.finished: list[dict[str, str]] = []
        self.characters_since_a_tag = self._depth = 0
        self._message: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.characters_since_a_tag, self._depth = 0, self._depth + 1
        message, content_type = self._message, attributes.get("ct", "")
        if self._depth > MAX_DEPTH:
            raise ParseError
        if tag in ("sms", "mms"):
            self._message = attributes
        elif tag == "part" and content_type == "text/plain":
            joined = "\n".join(filter(None, (message.get("body"), attributes.get("text"))))
            message["body"] = joined[:MAX_ROW_CHARACTERS]
        elif tag == "part" and content_type != "application/smil":
            message["kind"] = "media"
        elif tag == "addr" and attributes.get("type") == _MMS_SENDER and message.get("msg_box") == _RECEIVED:
            message["address"] = attributes.get("address", "")

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag in ("sms", "mms"):
            self.finished.append(self._message)


def _messages(pieces: Iterable[str], source: str) -> Iterator[dict[str, str]]:
    parser, rest = XMLParser(target=(target := _Target())), ""
    try:
        for piece in pieces:
            whole = rest + piece
            cut = whole.find("&", -_LONGEST_REFERENCE) % (len(whole) + 1)  # a reference may be cut in two
            ready, rest = whole[:cut], whole[cut:]
            target.characters_since_a_tag += len(ready)
            parser.feed(_REFERENCE.sub(_disguised, ready))
            if target.characters_since_a_tag > MAX_TAG_CHARACTERS:
                raise Refusal(f"{source} holds a very large attachment. Back up again, without media.")
            yield from target.finished
            target.finished.clear()
        parser.feed(rest)
        parser.close()
    except (ParseError, DefusedXmlException):
        raise Refusal(f"{source} is cut short or damaged. Make the backup again.") from None
    yield from target.finished


def _disguised(reference: re.Match[str]) -> str:
    return chr(_PRIVATE + code) if (code := int(reference[1])) in _FORBIDDEN else reference[0]


def _restored(text: str) -> str:
    if text.isascii():
        return text
    return text.translate(_RESTORED).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
