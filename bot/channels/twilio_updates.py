"""Reading what Twilio sends: messages, delivery reports and errors."""

from typing import Any

from aiohttp import web
from multidict import MultiMapping
from twilio.base.exceptions import TwilioException

from bot.channels.provider import (
    is_phone_number,
    is_whatsapp_user_id,
    required,
)
from models.log import Kind, Origin, Status
from services.channels import (
    Attachment,
    Inbound,
    Intent,
    Outcome,
    Report,
    SendFailure,
)

WHATSAPP_PREFIX = "whatsapp:"
_MOST_MEDIA = 10
# Twilio acts on these itself, whatever the line's own keywords are: on SMS, but not on a lone short code.
_OWN_KEYWORDS = {
    **dict.fromkeys(
        ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"), Intent.BLOCK
    ),
    "START": Intent.START,
    "UNSTOP": Intent.START,
    "YES": Intent.UNBLOCK,  # mostly an ordinary answer, so it lifts no more than Twilio's own block
}
_OPT_OUT_TYPES = {"STOP": Intent.BLOCK, "START": Intent.START}
STATUSES = {
    "sent": Status.SENT,
    "delivered": Status.DELIVERED,
    "read": Status.READ,
    "undelivered": Status.FAILED,
    "failed": Status.FAILED,
    "canceled": Status.FAILED,
}
_ERRORS = {
    "10001": (Outcome.PAUSE, "The Twilio account is not active, or it is out of credit"),
    "20003": (Outcome.PAUSE, "Twilio refuses the account's credentials, or it is out of credit"),
    "20005": (Outcome.PAUSE, "The Twilio account is not active, or it is out of credit"),
    "20429": (Outcome.RETRY, "Twilio asked the line to slow down"),
    "21211": (Outcome.FAILED, "The contact's number is not valid"),
    "21408": (Outcome.FAILED, "The Twilio account may not send to this country"),
    "21606": (Outcome.FAILED, "The line's number cannot send messages"),
    "21608": (Outcome.FAILED, "A trial account can send only to verified numbers"),
    "21610": (Outcome.OPTED_OUT, "The contact has opted out"),
    "21611": (Outcome.RETRY, "Twilio's queue for this number is full"),
    "21614": (Outcome.FAILED, "The contact's number is not a mobile number"),
    "21617": (Outcome.FAILED, "The reply is too long"),
    "21655": (Outcome.FAILED, "Twilio has no template with that content id"),
    "21656": (Outcome.FAILED, "The values do not fit the template's variables"),
    "30002": (Outcome.PAUSE, "The Twilio account is suspended"),
    "30003": (Outcome.FAILED, "The phone is off or out of reach; it may work later"),
    "30006": (Outcome.FAILED, "The number is a landline, or its carrier cannot be reached"),
    "30007": (Outcome.FAILED, "The carrier filtered it as spam"),
    "63003": (Outcome.FAILED, "The contact is not on WhatsApp"),
    "63016": (Outcome.FAILED, "WhatsApp's 24-hour window has closed"),
}


def message_in(form: MultiMapping[str]) -> Inbound:
    sid = required(form, "MessageSid")
    types = [kind for n in range(_media_count(form)) if (kind := form.get(f"MediaContentType{n}", "file"))]
    message = _message(sid, required(form, "From"), required(form, "To"), form.get("Body", ""), types)
    if intent := _OPT_OUT_TYPES.get(form.get("OptOutType", "")):  # a Messaging Service, which adds words
        message.intent = _own_keyword(message.text) or intent
    user_id = form.get("ExternalUserId", "").removeprefix(WHATSAPP_PREFIX)
    if is_whatsapp_user_id(user_id) and user_id != message.sender:
        message.other_addresses = (user_id,)
    if form.get("Latitude"):
        parts = (form.get(name) for name in ("Label", "Address", "Latitude", "Longitude"))
        message.kind = Kind.LOCATION
        message.attachments = [{"kind": "location", "description": ", ".join(filter(None, parts))}]
    return message


def _media_count(form: MultiMapping[str]) -> int:
    count = form.get("NumMedia", "")
    return min(int(count[:3]), _MOST_MEDIA) if count.isdecimal() else 0


def recovered(listed: Any) -> Inbound:
    message = _message(
        listed.sid, listed.from_, listed.to, listed.body or "", ["file"] * int(listed.num_media or 0)
    )
    message.origin, message.sent_at = Origin.RECOVERED, listed.date_sent or listed.date_created
    return message


def channel_of(address: str) -> str:
    return "whatsapp" if address.startswith(WHATSAPP_PREFIX) else "twilio"


def _message(sid: str, sender: str, line: str, text: str, media_types: list[str]) -> Inbound:
    channel = channel_of(sender)
    attachments = [
        Attachment(kind=media_type.partition("/")[0], reference=f"{sid}/{position}")
        for position, media_type in enumerate(media_types)
    ]
    return Inbound(
        channel=channel,
        provider_id=sid,
        sender=sender.removeprefix(WHATSAPP_PREFIX),
        line=line.removeprefix(WHATSAPP_PREFIX),
        text=text,
        kind=Kind.MEDIA if attachments else Kind.TEXT,
        attachments=attachments or None,
        intent=_own_keyword(text) if channel == "twilio" and is_phone_number(line) else None,
    )


def _own_keyword(text: str) -> Intent | None:
    return _OWN_KEYWORDS.get(text.strip().upper())


def report_in(form: MultiMapping[str], reply_id: str) -> Report:
    status = STATUSES[form["MessageStatus"]]
    failure = _failure(400, form.get("ErrorCode", "")[:6]) if status == Status.FAILED else None
    return Report(
        required(form, "MessageSid"),
        status,
        reply_id=int(reply_id[:18]) if reply_id.isdecimal() else None,
        problem=failure.reason if failure else None,
        outcome=failure.outcome if failure else None,
    )


def failure_from(error: TwilioException) -> SendFailure:
    return _failure(getattr(error, "status", 500), str(getattr(error, "code", None) or ""))


def _failure(status: int, code: str) -> SendFailure:
    if status >= web.HTTPInternalServerError.status_code:
        return SendFailure(Outcome.UNKNOWN, "Twilio had a fault of its own.")
    code = code or {401: "20003", 429: "20429"}.get(status, "")
    fallback = Outcome.RETRY if status == web.HTTPTooManyRequests.status_code else Outcome.FAILED
    outcome, reason = _ERRORS.get(code, (fallback, "Twilio could not deliver it"))
    return SendFailure(outcome, f"{reason} (Twilio error {code})." if code else f"{reason}.")
