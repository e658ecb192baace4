"""An age, from a number of years, a year of birth or a date of birth."""

from datetime import date

from dateutil.parser import parse
from dateutil.relativedelta import relativedelta

YOUNGEST, OLDEST = 10, 105  # a smaller number is more likely a child's age, or a choice's number
_MAY_BE_A_YEAR = 80  # "98" may be 1998


def age_from_number(number: int, today: date, *, in_years: bool, born: bool) -> int | None:
    """A year of birth gives the likelier age, as if the birthday were in the middle of the year."""
    if born and number < 100:
        number = today.year - (today.year - number) % 100
    if today.year - OLDEST <= number <= today.year:
        return _believable(relativedelta(today, date(number, 7, 1)).years)
    return None if born or (number >= _MAY_BE_A_YEAR and not in_years) else _believable(number)


def age_from_date(written: str, today: date) -> int | None:
    """The day may come before or after the month, so both must give the same age."""
    orders = (False,) if written[:4].isdigit() else (False, True)
    try:
        ages = {relativedelta(today, parse(written, dayfirst=order).date()).years for order in orders}
    except ValueError:
        return None
    return _believable(ages.pop()) if len(ages) == 1 else None


def _believable(age: int) -> int | None:
    return age if YOUNGEST <= age <= OLDEST else None
