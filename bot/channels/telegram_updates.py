"""Reading Telegram's updates.

python-telegram-bot raises on an update that it cannot parse, which would block a chat for good.
These types ask only for the fields that the line uses.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from models.log import Kind
from services.channels import Attachment, Inbound, Intent
from services.core.preferences import Identity
from services.language.text.characters import storable

ADDRESS_PREFIX = "telegram:"

# A command with words after it is someone talking; only /start carries a payload, from a deep link.
_COMMAND = re.compile(r"/(start)(?:@\w+)?(?: [\w-]{1,64})?|/([a-z0-9_]+)(?:@\w+)?", re.IGNORECASE)
_COMMAND_WISHES = {
    "start": Intent.START,
    "stop": Intent.STOP,
    "withdraw": Intent.WITHDRAW,
    "privacy": Intent.NOTICE,
}
_MEMBER_WISHES = {"kicked": Intent.BLOCK, "member": Intent.UNBLOCK}
_FILE_KINDS = {
    "voice": "audio", "audio": "audio", "video": "video", "video_note": "video", "animation": "video",
    "sticker": "sticker", "document": "file",
}  # fmt: skip
# How the fields begin that make a message Telegram's own notice about the chat. Any kind that is not
# known here is shown to moderators, since it may be something that the person sent.
_SERVICE_FIELDS = (
    "boost_added", "channel_chat_created", "chat_background_set", "chat_owner_", "checklist_tasks_",
    "connected_website", "delete_chat_photo", "direct_message_price_changed", "forum_topic_",
    "general_forum_topic_", "gift", "giveaway_c", "group_chat_created", "left_chat_member",
    "message_auto_delete_timer_changed", "migrate_", "new_chat_", "paid_message_price_changed",
    "pinned_message", "poll_option_", "proximity_alert_triggered", "refunded_payment", "suggested_post_a",
    "suggested_post_d", "supergroup_chat_created", "unique_gift", "video_chat_", "write_access_allowed",
)  # fmt: skip

_Moment = Annotated[
    AwareDatetime, Field(gt=datetime(2010, 1, 1, tzinfo=UTC), lt=datetime(2200, 1, 1, tzinfo=UTC))
]


class _Chat(BaseModel):
    id: int


class _File(BaseModel):
    file_id: Annotated[str, Field(pattern=r"^[!-~]+$")]


_SIZES: TypeAdapter[list[_File]] = TypeAdapter(Annotated[list[_File], Field(min_length=1)])


class _Location(BaseModel):
    latitude: float
    longitude: float


class _Venue(BaseModel):
    title: str = ""
    address: str = ""


class _Card(BaseModel):
    first_name: str = ""
    phone_number: str = ""


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    message_id: int
    chat: _Chat
    date: _Moment
    edit_date: _Moment | None = None
    text: str = ""
    caption: str = ""


class _Member(BaseModel):
    status: str


class _MemberChange(BaseModel):
    chat: _Chat
    date: _Moment
    new_chat_member: _Member


class Update(BaseModel):
    update_id: int
    message: _Message | None = None
    edited_message: _Message | None = None
    my_chat_member: _MemberChange | None = None


def translate(update: Update, bot_id: str, identity: Identity) -> Inbound | None:
    """None for an update that the line has no use for."""
    event = update.message or update.edited_message or update.my_chat_member
    if not event:
        return None
    # Telegram's own ids would reveal the person, and are unique only within a chat.
    number = event.message_id if isinstance(event, _Message) else f"update {update.update_id} {event.date}"
    inbound = Inbound(
        channel="telegram",
        provider_id=identity.hashed("telegram", bot_id, event.chat.id, number),
        sender=f"{ADDRESS_PREFIX}{event.chat.id}",
        line=bot_id,
        text="",
        sent_at=event.date,
    )
    if isinstance(event, _MemberChange):
        inbound.kind, inbound.intent = Kind.COMMAND, _MEMBER_WISHES.get(event.new_chat_member.status)
        inbound.text = "(blocked the bot)" if inbound.intent == Intent.BLOCK else "(unblocked the bot)"
        return inbound if inbound.intent else None

    extras = event.model_extra or {}
    formatted = "\n".join(_paragraphs(extras.get("rich_message")))
    inbound.text = "\n".join(filter(None, (event.text or event.caption, formatted)))
    inbound.edited_at = (event.edit_date or event.date) if update.edited_message else None
    if command := _COMMAND.fullmatch(event.text.strip()):
        word = (command[1] or command[2]).lower()
        inbound.kind, inbound.intent = Kind.COMMAND, _COMMAND_WISHES.get(word)
        inbound.from_a_menu = word == "help"
        inbound.wants_welcome = inbound.intent in (Intent.START, None)  # silence is no answer to /help
    elif not event.text and not formatted:
        attachment = _attachment(extras)
        if attachment["kind"] == "other" and not event.caption and _is_a_service_message(extras):
            return None
        inbound.kind = Kind.LOCATION if attachment["kind"] == "location" else Kind.MEDIA
        inbound.attachments = [attachment]
    return inbound


def _is_a_service_message(fields: dict[str, Any]) -> bool:
    return any(name.startswith(_SERVICE_FIELDS) for name in fields)


def _paragraphs(node: object) -> Iterator[str]:
    """A message with headings, lists or tables has no `text`: its words are in a tree of blocks."""
    if isinstance(node, list):
        for child in node:
            yield from _paragraphs(child)
    elif isinstance(node, dict):
        for name, child in node.items():
            yield from filter(None, [_run(child)]) if name in ("text", "summary") else _paragraphs(child)


def _run(node: object) -> str:
    if isinstance(node, dict):
        return _run(node.get("text"))
    return "".join(map(_run, node)) if isinstance(node, list) else node if isinstance(node, str) else ""


def _attachment(fields: dict[str, Any]) -> Attachment:
    """One that cannot be read must not cost the message its caption."""
    with suppress(ValidationError):
        if "photo" in fields:
            return {"kind": "image", "reference": _SIZES.validate_python(fields["photo"])[-1].file_id}
        if "location" in fields:
            place = _Location.model_validate(fields["location"])
            venue = _Venue.model_validate(fields.get("venue", {}))
            parts = (venue.title, venue.address, f"{place.latitude}, {place.longitude}")
            return {"kind": "location", "description": storable(", ".join(filter(None, parts)))}
        if "contact" in fields:
            card = _Card.model_validate(fields["contact"])
            return {"kind": "contact", "description": storable(f"{card.first_name} {card.phone_number}")}
        for field, kind in _FILE_KINDS.items():
            if field in fields:
                return {"kind": kind, "reference": _File.model_validate(fields[field]).file_id}
    return {"kind": "other", "description": "Something that the line cannot show, such as a poll."}
