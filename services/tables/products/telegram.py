"""Telegram Desktop's result.json, of one chat or a whole account: https://core.telegram.org/import-export"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import ijson

from services.language.errors import Refusal
from services.tables.log_columns import TELEGRAM_PREFIX
from services.tables.rows import MAX_ROW_CHARACTERS, FieldRequest, Heading, Row

MAX_DEPTH = 30
_CHAT = r'.*?"messages"\s*:\s*\[\s*\{.*?"(?:from|actor)_id"'
# Its chats may come a long way down, and `about` is in the app's language.
_ACCOUNT = (
    r'\s*"about"\s*:\s*"(?:[^"\\]|\\.)*"\s*,'
    r'\s*"(?:personal_information|profile_pictures|stories|contacts|frequent_contacts|sessions|chats)"\s*:'
)
_OPENING = re.compile(rf"\s*\{{(?:{_ACCOUNT}|{_CHAT})", re.S)
_CHATS: list[list[str | None]] = [[], ["chats", "list", None], ["left_chats", "list", None]]  # paths
_MESSAGES = [[*chat, "messages", None] for chat in _CHATS]
_ATTACHMENTS = {"photo", "file", "media_type", "contact_information"}

Json = dict[str, Any]


def is_export(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def export_rows(pieces: Iterable[str], request: FieldRequest) -> Iterator[Row]:
    heading, person, current = Heading("a Telegram export"), "", None
    for number, (chat, in_account, message) in enumerate(_messages(pieces, request.source), 1):
        if chat is not current:
            current, person = chat, ""
        chat_type = str(chat.get("type", "personal_chat"))
        is_personal = chat_type == "personal_chat"
        if not is_personal and (in_account or not chat_type.endswith("group")):
            heading.left_out["Messages in groups, channels and chats with bots"] += 1
            continue
        if message.get("type") != "message":
            heading.left_out["Calls and other notices"] += 1
            continue
        writer = str(message.get("from_id", "")).removeprefix("user")
        if is_personal:
            person = str(chat.get("id", writer))
            is_reply = writer != person
        else:
            is_reply = message.get("from") in request.staff
            person = person if is_reply else writer
        kind = "media" if _ATTACHMENTS & message.keys() else "text"
        fields = {
            "from": person and TELEGRAM_PREFIX + person,
            "date": str(message.get("date_unixtime") or message.get("date", "")),
            "text": _text(message.get("text", "")),
            "kind": "location" if "location_information" in message else kind,
            "direction": "out" if is_reply else "in",
            "status": "sent",
            "channel": "telegram",
        }
        yield from request.translated(number, fields, heading)


def _text(text: object) -> str:
    """Styled text is a list of plain and marked pieces."""
    pieces = text if isinstance(text, list) else [text]
    return "".join(str((piece.get("text") if isinstance(piece, dict) else piece) or "") for piece in pieces)


def _messages(pieces: Iterable[str], source: str) -> Iterator[tuple[Json, bool, Json]]:
    """Each message, after its chat's own values and whether that is one of many."""
    path: list[str | None] = []
    chat: Json = {}
    message, depth, held = None, 0, 0
    try:
        for event, value in _events(pieces, source):
            if event == "start_map" and not message:
                if path in _MESSAGES:
                    message, depth, held = ijson.ObjectBuilder(), len(path), 0
                elif path in _CHATS:
                    chat = {}
            if event in ("start_map", "start_array"):
                path.append(None)
            elif event in ("end_map", "end_array"):
                path.pop()
            elif event == "map_key":
                path[-1] = value
            elif not message and path and path[:-1] in _CHATS and path[-1] in ("id", "type"):
                chat[path[-1]] = value
            if message:
                message.event(event, value)
                held += len(value) + 1 if isinstance(value, str) else 1
                if len(path) == depth:
                    yield chat, depth > len(_MESSAGES[0]), message.value
                    message, held = None, 0
            if len(path) > MAX_DEPTH or held > MAX_ROW_CHARACTERS:
                raise _too_large(source)
    except (ijson.JSONError, UnicodeError):
        raise Refusal(f"{source} is cut short or damaged. Export it from Telegram Desktop again.") from None


def _events(pieces: Iterable[str], source: str) -> Iterator[tuple[str, Any]]:
    events, waiting = ijson.sendable_list(), 0
    parser = ijson.basic_parse_coro(events, use_float=True)
    for piece in pieces:
        parser.send(piece.encode())
        if (waiting := 0 if events else waiting + len(piece)) > MAX_ROW_CHARACTERS:
            raise _too_large(source)
        yield from events
        events.clear()
    parser.close()
    yield from events


def _too_large(source: str) -> Refusal:
    return Refusal(
        f"{source} has a message of over {MAX_ROW_CHARACTERS:,} characters, or is nested over {MAX_DEPTH} "
        "deep. Export it from Telegram Desktop again."
    )
