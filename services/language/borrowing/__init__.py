"""Which English words a host language has taken in, and which are only mixed in."""

from services.language.borrowing.census import stem_of
from services.language.borrowing.scores import (
    HOST_NAMES,
    Borrowing,
    BorrowingMethod,
    Loan,
    check_host,
    measure_borrowing,
)

__all__ = ["HOST_NAMES", "Borrowing", "BorrowingMethod", "Loan", "check_host", "measure_borrowing", "stem_of"]
