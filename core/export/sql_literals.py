"""Names and values, spelt so that SQLite and PostgreSQL both read them exactly."""

import reprlib
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from core.errors import InvalidInput

_EXACT_INTEGERS = 2**53
_WIDEST_SHIFT = 62  # the largest power of two that is an integer in SQL
_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_TICKS = range(
    (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _TICK,
    (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _TICK + 1,
)


def quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise InvalidInput(
            f"SQL cannot spell the NUL character in {reprlib.repr(text)}. "
            "Remove it from the data and train again, or score the model's document.",
            "/format",
        )
    return mark + text.replace(mark, 2 * mark) + mark


def as_double(expression: object) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def number(value: float) -> str:
    """For a comparison with a double: plain, if reading it takes no rounding."""
    decimal = Decimal(repr(value))
    is_short = len(decimal.as_tuple().digits) <= 15 and abs(decimal.adjusted()) <= 15
    return f"{decimal:f}".removesuffix(".0") if is_short and decimal == value else double(value)


def double(value: float) -> str:
    """Exactly this float64, as arithmetic on integers.

    SQLite reads some decimals as a neighbouring double, and PostgreSQL reads all as `numeric`.
    """
    decimal = Decimal(repr(value))
    places = max(0, -int(decimal.as_tuple().exponent))
    digits = int(decimal.scaleb(places))
    if abs(digits) < _EXACT_INTEGERS and places <= 18:
        if value.is_integer():
            return as_double(int(value))
        return f"{as_double(digits)} / {10**places}"  # one division, so correctly rounded
    numerator, denominator = value.as_integer_ratio()
    doublings = max(0, numerator.bit_length() - 53)
    wide, rest = divmod(doublings or denominator.bit_length() - 1, _WIDEST_SHIFT)
    factors = [as_double(numerator >> doublings), *[2**_WIDEST_SHIFT] * wide, 2**rest]
    return f"{(' * ' if doublings else ' / ').join(map(str, factors))} /* {value!r} */"


def before(column: str, seconds: float) -> str:
    """Test that a date, a timestamp or ISO text is earlier than a threshold.

    It names the last microsecond that passes, which still holds when PostgreSQL cuts the literal
    down to a date. SQLite compares text, in which a T sorts after a space: hence the second range.
    """
    earlier = bisect_left(_TICKS, seconds, key=lambda tick: tick / 1e6)
    if not earlier:
        return f"{column} <> {column}"
    day, time = (_EPOCH + _TICKS[earlier - 1] * _TICK).isoformat("T", "microseconds").split("T")
    with_t = f"{column} BETWEEN '{day}T00:00+00:00' AND '{day}T{time}'"
    return f"({column} <= '{day} {time}' OR {with_t})"
