"""Reading Meta's webhooks. One holds a batch, and no part that cannot be read may cost the others."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from bot.channels.provider import LONGEST_FIELD, if_recent, is_whatsapp_user_id
from models.base import now
from models.log import Kind
from services.channels import Attachment, Inbound
from services.core.preferences import Identity
from services.language.text.characters import storable

log = logging.getLogger(__name__)

CHANNEL = "meta"
_FILE_KINDS = {"image": "image", "audio": "audio", "video": "video", "sticker": "sticker", "document": "file"}
_NOT_MESSAGES = ("revoke", "request_welcome")  # what was said stays on record, even if they take it back
_UNKNOWN: Attachment = {
    "kind": "other",
    "description": "Something that the line cannot show, such as a poll.",
}

Part = TypeVar("Part", bound=BaseModel)


def _or_none(value: object, read: Any) -> Any:
    with suppress(ValidationError):
        return read(value)


_Id = Annotated[str, Field(min_length=1, max_length=LONGEST_FIELD)]
_Moment = Annotated[AwareDatetime | None, WrapValidator(_or_none)]


class _Metadata(BaseModel):
    phone_number_id: str = ""


class NumberNews(BaseModel):
    """What has happened on one of the account's numbers."""

    metadata: _Metadata = _Metadata()
    messages: list[Any] = []
    statuses: list[Any] = []
    user_preferences: list[Any] = []


class _MetaChange(BaseModel):
    value: Annotated[NumberNews | None, WrapValidator(_or_none)] = None


class _MetaEntry(BaseModel):
    changes: list[_MetaChange] = []


class Notification(BaseModel):
    entry: list[_MetaEntry]

    @property
    def news(self) -> list[NumberNews]:
        return [change.value for entry in self.entry for change in entry.changes if change.value]


class _MetaMessage(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: _Id
    timestamp: _Moment = None


class ErrorCode(BaseModel):
    code: int


class StatusChange(BaseModel):
    id: _Id
    status: str
    biz_opaque_callback_data: str = ""
    errors: list[ErrorCode] = []


def readable(kind: type[Part], parts: list[Any]) -> Iterator[Part]:
    for part in parts:
        try:
            yield kind.model_validate(part)
        except ValidationError:
            log.warning("meta.unreadable_part")


def provider_id(identity: Identity, message_id: str) -> str:
    """Meta's own id has the person's number inside it."""
    return identity.hashed(CHANNEL, storable(message_id))


def messages_in(news: NumberNews, identity: Identity) -> Iterator[Inbound]:
    for message in readable(_MetaMessage, news.messages):
        fields = message.model_extra or {}
        # After a change of number or id, the new ones come first, and so replies go there.
        addresses = _addresses(
            _at(fields, "system", "wa_id"), _at(fields, "system", "user_id"), _at(fields, "from"),
            _at(fields, "from_user_id"), _at(fields, "system", "previous_user_id"),
        )  # fmt: skip
        if not addresses:
            log.warning("meta.no_sender")
            continue
        inbound = Inbound(
            CHANNEL, provider_id(identity, message.id), addresses[0], news.metadata.phone_number_id, ""
        )
        inbound.other_addresses, inbound.sent_at = tuple(addresses[1:]), if_recent(message.timestamp)
        if original := _at(fields, "edit", "original_message_id"):
            inbound.provider_id, inbound.edited_at = provider_id(identity, original), inbound.sent_at or now()
            fields = fields["edit"].get("message")
        if _fill(inbound, fields):
            yield inbound


def opt_outs_in(news: NumberNews) -> Iterator[str]:
    """The address of each person who has pressed WhatsApp's own button to stop offers and announcements."""
    for choice in news.user_preferences:
        if _at(choice, "value") == "stop":
            yield from _addresses(_at(choice, "wa_id"), _at(choice, "user_id"))[:1]


def _fill(inbound: Inbound, fields: Any) -> bool:
    """Give it its words and attachments. False if it is nothing that the person wrote."""
    kind = _at(fields, "type")
    inbound.text = _words(fields, kind)
    if kind == "system":
        inbound.kind, inbound.text = Kind.COMMAND, "(changed their WhatsApp number)"
        return _at(fields, kind, "type") in ("user_changed_number", "user_changed_user_id")
    if kind == "reaction":
        inbound.kind = Kind.REACTION
        return bool(inbound.text)  # an empty one takes a reaction back
    if (attachment := _attachment(fields, kind)) or not inbound.text:
        inbound.kind = Kind.LOCATION if kind == "location" else Kind.MEDIA
        inbound.attachments = [attachment or _UNKNOWN]
    return kind not in _NOT_MESSAGES


def _words(fields: Any, kind: str) -> str:
    pressed = _at(fields, kind, _at(fields, kind, "type"), "title")  # a button, or a row of a list
    return next(
        filter(None, (_at(fields, kind, name) for name in ("body", "caption", "text", "emoji"))), pressed
    )


def _attachment(fields: Any, kind: str) -> Attachment | None:
    if kind in _FILE_KINDS:
        media_id = _at(fields, kind, "id")
        return {"kind": _FILE_KINDS[kind], "reference": media_id} if _is_digits(media_id) else _UNKNOWN
    if kind == "location":
        parts = (_at(fields, kind, name) for name in ("name", "address", "latitude", "longitude"))
        return {"kind": "location", "description": ", ".join(filter(None, parts))}
    if kind == "contacts" and isinstance(cards := fields.get(kind), list):
        people = (
            f"{_at(card, 'name', 'formatted_name')} {_at(card, 'phones', 0, 'phone')}" for card in cards
        )
        return {"kind": "contact", "description": ", ".join(people)}
    return None


def _addresses(*names: str) -> list[str]:
    usable = (name for name in dict.fromkeys(names) if _is_digits(name) or is_whatsapp_user_id(name))
    return [f"+{name}" if _is_digits(name) else name for name in usable]


def _is_digits(text: str) -> bool:
    return re.fullmatch(r"[0-9]{1,40}", text) is not None


def _at(node: Any, *path: str | int) -> str:
    """The text or number at the end of the path, and nothing if the payload has another shape."""
    try:
        for step in path:
            node = node[step]
    except (LookupError, TypeError):
        return ""
    return storable(str(node)) if isinstance(node, str | int | float) else ""
