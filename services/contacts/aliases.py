"""An import may know a person by another name, and so make a second contact of them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Contact
from models.private import Address
from services.contacts.addresses import addresses_of
from services.core.preferences import Identity

FORMERLY = "formerly:"  # before a pseudonym that a merge retired, which stays among the contact's addresses
KEPT_APART = "import:"


def kept_apart(identity: Identity, address: str) -> str:
    """Where an analyst's import files a sender, so as not to show the analyst whose number it is."""
    return f"{KEPT_APART}{identity.hashed('sender', address)}"


def aliases(session: Session, contact: Contact) -> list[str]:
    """An export names them by pseudonym, and may be imported again."""
    identity = Identity.load(session)
    return [contact.pseudonym] + [
        address.removeprefix(FORMERLY) if address.startswith(FORMERLY) else kept_apart(identity, address)
        for address in addresses_of(session, contact.id)
    ]


def imported_selves(session: Session, contact: Contact) -> list[Contact]:
    others = select(Address.contact_id).where(Address.address.in_(aliases(session, contact)))
    return list(session.scalars(select(Contact).where(Contact.id.in_(others)).order_by(Contact.id)))
