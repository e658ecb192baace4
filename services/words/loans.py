"""How borrowed each listed word is, in every host language that the line hears."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from services.language.borrowing import HOST_NAMES, BorrowingMethod, measure_borrowing, stem_of
from services.language.pack import Pack
from services.words.messages import Heard


class Loans(NamedTuple):
    hosts: dict[str, str]
    rows: list[dict[str, Any]]
    headwords: dict[str, str]
    """For an inflected word, the form under which its stem is ranked."""


def loans_among(listed: Collection[str], messages: Iterable[Heard], pack: Pack) -> Loans:
    """`listed` is commonest first, so a stem is shown in a form that five contacts have used."""
    borrowing = measure_borrowing(((message.text, str(message.contact)) for message in messages), pack)
    forms: dict[str, str] = {}
    headwords = {word: forms.setdefault(stem_of(word), word) for word in listed}
    rows = [
        {
            "host": host,
            "word": forms[loan.stem],
            "context_score": loan.score,
            "classic_score": borrowing.of(loan.word, host, BorrowingMethod.CLASSIC).score,
            "host_people": loan.host_people,
            "english_people": loan.english_people,
            "host_messages": loan.host_messages,
            "english_messages": loan.english_messages,
        }
        for host in borrowing.hosts
        for loan in borrowing.ranked(host)
        if loan.stem in forms
    ]
    ranked = {row["host"] for row in rows}
    return Loans(
        {host: HOST_NAMES.get(host, host) for host in borrowing.hosts if host in ranked}, rows, headwords
    )
