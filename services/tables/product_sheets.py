"""Exports that are already tables, and are known by their columns: RapidPro's, Twilio's and Kobo's."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from services.tables.log_columns import ADDRESS_SEPARATOR, TELEGRAM_PREFIX, column_key

Cells = list[tuple[str, str]]
"""A row's cells, each after the key of its column. A name may be repeated."""

_PHONE_SCHEMES = {"tel": "sms", "whatsapp": "whatsapp"}
_RAPIDPRO_STATUSES = {"wired": "sent", "errored": "failed", "error": "failed"}
_RAPIDPRO_OPT_OUTS = ("stopped", "blocked")
_TWILIO_STATUSES = {"undelivered": "failed", "canceled": "cancelled"}
_HXL_TAG = re.compile(r"#[a-z]\w*(?:\s*\+\w+)*", re.IGNORECASE)


class Product(NamedTuple):
    name: str
    marks: Collection[str]
    """Keys of columns that it always has."""
    columns: Mapping[str, str]
    """The column that a field comes from, where the usual names would miss it or be wrong."""
    translate: Callable[[Cells], dict[str, str] | None]
    """Fields that its cells do not give as they stand. None for a row that is no message."""
    of_people: bool = False


def product_of(header: Collection[str]) -> Product | None:
    keys = set(map(column_key, header))
    return next((product for product in _PRODUCTS if keys.issuperset(product.marks)), None)


def _address(scheme: str, path: str) -> str:
    """An id on a chat app can look like a phone number, so it keeps its scheme."""
    if not (path := path.strip()):
        return ""
    if scheme == "whatsapp" and path.isdecimal():
        return f"+{path}"
    if scheme in _PHONE_SCHEMES:
        return path
    return (TELEGRAM_PREFIX if scheme == "telegram" else f"{scheme}:") + path


def _rapidpro_id(row: Mapping[str, str]) -> str:
    """An anonymous workspace exports no addresses."""
    return _address("rapidpro", row["contactuuid"])


def _rapidpro_message(cells: Cells) -> dict[str, str]:
    row = dict(cells)
    scheme, status = row["urnscheme"].strip().lower(), row.get("status", "").strip().lower()
    attachments = row.get("attachments", "").strip()
    return {
        "from": _address(scheme, row.get("urnvalue", "")) or _rapidpro_id(row),
        "channel": _PHONE_SCHEMES.get(scheme, scheme),
        "status": _RAPIDPRO_STATUSES.get(status, status),
        "kind": "location" if attachments.startswith("geo:") else "media" if attachments else "text",
    }


def _rapidpro_contact(cells: Cells) -> dict[str, str]:
    row = dict(cells)
    addresses = [_address(key.removeprefix("urn:"), cell) for key, cell in cells if key.startswith("urn:")]
    addresses.sort(key=lambda address: ":" in address)  # a phone number first
    return {
        "from": ADDRESS_SEPARATOR.join(filter(None, addresses)) or _rapidpro_id(row),
        "date": row.get("lastseenon", "").strip() or row["createdon"],
        "opted_out": "yes" if row.get("status", "").strip().lower() in _RAPIDPRO_OPT_OUTS else "",
    }


def _twilio_message(cells: Cells) -> dict[str, str]:
    row = dict(cells)
    status = row.get("status", "").strip().lower()
    return {
        "channel": "whatsapp" if "whatsapp:" in row["from"].lower() else "sms",
        "status": _TWILIO_STATUSES.get(status, status),
        "kind": "media" if row["sid"].strip().startswith("MM") and not row["body"].strip() else "text",
    }


def _kobo_submission(cells: Cells) -> dict[str, str] | None:
    """`end` is when the form was filled in. A phone may submit it days later, and that time is in UTC."""
    row = dict(cells)
    submitted = row["submissiontime"].strip()
    if not submitted[:1].isdecimal() and any(_HXL_TAG.fullmatch(cell.strip()) for _, cell in cells):
        return None
    return {"date": row.get("end", "").strip() or (submitted and f"{submitted} UTC"), "id": ""}


_PRODUCTS = (
    Product(
        "RapidPro messages",
        {"contactuuid", "urnscheme", "direction", "text"},
        {"from": "URN Value", "channel": "URN Scheme"},
        _rapidpro_message,
    ),
    Product(
        "RapidPro contacts",
        {"contactuuid", "name", "language", "createdon"},
        {"from": "Contact UUID", "date": "Last Seen On", "opted_out": "Status"},
        _rapidpro_contact,
        of_people=True,
    ),
    Product("Twilio's log", {"from", "to", "body", "sid", "accountsid"}, {"text": "Body"}, _twilio_message),
    Product("Kobo submissions", {"uuid", "submissiontime"}, {"date": "end"}, _kobo_submission),
)
