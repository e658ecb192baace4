"""Where a person can be reached: a phone number, or an id on a chat app."""

import re

import regex
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Conversation
from models.private import Address
from services.language.text.characters import normal_form

_E164 = re.compile(r"\+[1-9][0-9]{7,14}")
_LONGEST_WRITTEN = 80
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]")
_APP_PREFIX = re.compile(r"^\s*whatsapp:", re.IGNORECASE)
# A link's scheme, a chat export's suffix, and the quotes and decimal that keep a spreadsheet's cell as text.
_WRITTEN_NUMBER = regex.compile(
    r"""[\s='"’<]*(?:(?:tel|sms):)?\s*
        (?P<number>\(?\+?[\d\s()./_\p{Dash}]{7,30}?)
        (?:\.0+|@s\.whatsapp\.net|@c\.us)?[\s'"’>,;]*""",
    regex.IGNORECASE | regex.VERBOSE,
)
# Where WhatsApp and the mobile networks write one phone differently: Mexico, Argentina and Brazil.
_TWINS = [
    (re.compile(spelling), twin)
    for spelling, twin in (
        (r"\+521(\d{10})", r"+52\1"),
        (r"\+52(\d{10})", r"+521\1"),
        (r"\+549(\d{10})", r"+54\1"),
        (r"\+54(\d{10})", r"+549\1"),
        (r"\+55(\d\d)9([6-9]\d{7})", r"+55\1\2"),
        (r"\+55(\d\d)([6-9]\d{7})", r"+55\g<1>9\2"),
    )
]
TWINNED_CODES = ("+52", "+54", "+55")


def canonical_address(address: str, country: str) -> str:
    """One spelling for each phone number. Short codes, names and chat ids stay as they are."""
    if _E164.fullmatch(address) or len(address) > _LONGEST_WRITTEN:
        return address
    address = _APP_PREFIX.sub("", _INVISIBLE.sub("", address)).strip()
    if not (written := _WRITTEN_NUMBER.fullmatch(normal_form("NFKC", address))):
        return address
    import phonenumbers  # slow to load, and providers mostly send the one spelling

    digits = phonenumbers.normalize_digits_only(written["number"])
    international = "+" + digits.removeprefix("00")
    has_plus = "+" in written["number"]
    for reading in (international if has_plus else digits, international):
        try:
            number = phonenumbers.parse(reading, country or None)
        except phonenumbers.NumberParseException:
            continue
        if has_plus or phonenumbers.is_valid_number(number) or twins_of(reading):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return address


def twins_of(address: str) -> list[str]:
    """Other numbers that ring the same phone. A reply still goes to the one that the person wrote from."""
    if not address.startswith(TWINNED_CODES):
        return []
    return [found.expand(twin) for spelling, twin in _TWINS if (found := spelling.fullmatch(address))]


def address_of(session: Session, conversation: Conversation) -> str:
    return session.get_one(Address, conversation.address_id).address


def addresses_of(session: Session, contact_id: int) -> list[str]:
    """Oldest first."""
    theirs = select(Address.address).where(Address.contact_id == contact_id)
    return list(session.scalars(theirs.order_by(Address.id)))
