"""The contract between the line and a provider's adapter, in neutral terms."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import NotRequired, Protocol, TypedDict, runtime_checkable

from models.log import Kind, Origin, Status

CHANNEL_NAMES = {
    "twilio": "SMS",
    "whatsapp": "WhatsApp",
    "telegram": "Telegram",
    "africastalking": "SMS (Africa's Talking)",
    "meta": "WhatsApp (Meta)",
    "android": "SMS (Android phone)",
    "kannel": "SMS (Kannel)",
    "practice": "Practice phone",
    "import": "Imported",
}
IMPORTED_LINE = "import"  # stands for the line's number in imported history
MAX_MEDIA_BYTES = 20 * 2**20


class Intent(StrEnum):
    STOP = "stop"
    MAYBE_STOP = "maybe stop"  # a person must judge
    START = "start"
    WITHDRAW = "withdraw"
    CONFIRM_WITHDRAWAL = "confirm withdrawal"
    CANCEL_WITHDRAWAL = "cancel withdrawal"
    NOTICE = "notice"  # to be told how their texts are used
    BLOCK = "block"  # a stop that the provider itself enforces
    UNBLOCK = "unblock"


class Attachment(TypedDict):
    kind: str  # "image", "audio", "location" and so on
    reference: NotRequired[str]  # what the channel needs to fetch it
    description: NotRequired[str]


@dataclass(slots=True)
class Inbound:
    channel: str
    provider_id: str
    sender: str
    line: str
    text: str
    kind: Kind = Kind.TEXT
    origin: Origin = Origin.LIVE
    sent_at: datetime | None = None
    edited_at: datetime | None = None
    attachments: list[Attachment] | None = None
    reply_token: str | None = None
    intent: Intent | None = None  # when the provider, or a command, says so
    wants_welcome: bool = False
    from_a_menu: bool = False  # the app's own word, such as "help", and so no plea
    ids_vary: bool = False  # the provider's list may give this message another id than its callback does
    other_addresses: tuple[str, ...] = ()  # that the provider says are the sender's too


@dataclass(frozen=True)
class MessageTemplate:
    """A wording that WhatsApp has approved. It may be sent after the window has closed."""

    name: str  # at Twilio, the content id: "HX…"
    language: str = ""  # as approved, such as "en" or "sw"; Twilio's id already says which
    variables: tuple[str, ...] = ()  # for {{1}}, {{2}} and so on


@dataclass(frozen=True)
class Outgoing:
    id: int
    conversation_id: int
    to: str
    line: str
    text: str
    reply_token: str | None
    expires_at: datetime
    template: MessageTemplate | None = None  # goes in place of the text, where `Rules.takes_templates`
    in_bulk: bool = False  # so it may wait behind others, where the provider has a queue of its own


class Outcome(Enum):
    """What follows from a send that did not succeed."""

    RETRY = auto()  # certainly not sent, and may work soon
    PAUSE = auto()  # certainly not sent, and nothing will be until the account is mended
    FAILED = auto()
    OPTED_OUT = auto()
    UNKNOWN = auto()  # may have been sent, so only a person may repeat it


class SendFailure(Exception):
    def __init__(self, outcome: Outcome, reason: str, retry_after: float = 0) -> None:
        """`reason` is shown to moderators and stored, so it is in our words: providers quote addresses."""
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason
        self.retry_after = retry_after


@dataclass(frozen=True)
class Report:
    """A provider's word on a reply that it accepted."""

    provider_id: str
    status: Status
    reply_id: int | None = None
    problem: str | None = None
    outcome: Outcome | None = None  # of one that failed


class AccountState(Enum):
    """What a provider says of the line's account, when asked with nothing sent."""

    WORKING = auto()
    STOPPED = auto()
    UNCERTAIN = auto()  # only a send can tell


@dataclass(frozen=True)
class Rules:
    per_second: float
    max_length: int
    billed_by_sms_part: bool = False
    reports_delivery: bool = True
    contact_gap: float = 0  # seconds between two sends to one contact
    window: timedelta | None = None  # how long after the contact's latest message a reply is allowed
    takes_templates: bool = False  # which the window does not bind
    # How long a reply takes up the provider's own queue, which the line cannot reorder.
    seconds_in_queue: Callable[[Outgoing], float] | None = None


class Channel(Protocol):
    name: str
    rules: Rules

    def reaches_a_person(self, address: str) -> bool:
        """False for a short code, a sender name or a group, which get no automatic reply."""

    async def send(self, reply: Outgoing) -> str:
        """Return the provider's id for the reply, or raise `SendFailure`."""

    async def account_state(self) -> AccountState:
        """Asked only while the channel is paused."""

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        """The content type and bytes of an attachment. Raises `NotFound` if it is gone."""


@runtime_checkable
class Watched(Protocol):
    """A channel that can stop without a word, as a phone with a flat battery does."""

    async def outage(self) -> str | None:
        """What is wrong just now and what to check, in our words. It is asked twice a minute."""
