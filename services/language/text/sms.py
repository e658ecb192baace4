"""What a text costs to send by SMS (3GPP TS 23.038 and 23.040)."""

from typing import NamedTuple

_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")
_LOOK_ALIKES = str.maketrans(
    {"‘": "'", "’": "'", "`": "'", "“": '"', "”": '"', "–": "-", "—": "-", "…": "...", "\xa0": " ", "\t": " "}
)
# Room in a message of one part, and in each part of a longer one.
_ROOM = {"GSM-7": (160, 153), "UCS-2": (70, 67)}


class Cost(NamedTuple):
    parts: int
    encoding: str
    left: int  # room in the last part


def sms_cost(text: str) -> Cost:
    if set(text) - _GSM <= _GSM_ESCAPED:
        encoding, widths = "GSM-7", [1 + (letter in _GSM_ESCAPED) for letter in text]
    else:
        encoding, widths = "UCS-2", [1 + (ord(letter) > 0xFFFF) for letter in text]
    alone, each = _ROOM[encoding]
    if sum(widths) <= alone:
        return Cost(1 if text else 0, encoding, alone - sum(widths))
    parts = left = 0
    for width in widths:
        if width > left:  # a character is never split between parts
            parts, left = parts + 1, each
        left -= width
    return Cost(parts, encoding, left)


def cheaper(text: str) -> str | None:
    """The text with plain quotes and dashes, if that takes it back to the cheap encoding."""
    plain = text.translate(_LOOK_ALIKES)
    return plain if sms_cost(plain).encoding != sms_cost(text).encoding else None
