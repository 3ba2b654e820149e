"""A time that comes in two columns: a date and a time of day, in either order."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

# The reader puts this between the two cells.
JOINER = "\x1f"
_CLOCK = r"(?i)^(\d\d?:\d\d.*|\d\d?(\.\d\d)? ?[AP]\.?M\.?|\d\d?\.\d\d|\d{1,6})$"
_DIGITS = r"^\d{1,6}$"
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)?$"
# A spreadsheet or a database gives a bare time of day one of these dates.
_NO_DATE = r"^(1899-12-3[01]|1900-01-01|1970-01-01)[T ]"


def join_date_and_time(cells: pa.Array, digits: int) -> pa.Array:
    """Return each pair as `date time`. A time of bare digits is padded to `digits` of hhmmss.

    >>> join_date_and_time(pa.array(["9:10\x1f1.3.2024", "2024-03-01\x1f910"]), 4).to_pylist()
    ['1.3.2024 9:10', '2024-03-01 09:10:00']
    """
    date, clock = _halves(cells)
    padded = pc.utf8_rpad(pc.utf8_lpad(clock, digits, "0"), 6, "0")
    spelt = pc.replace_substring_regex(padded, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    clock = pc.if_else(pc.match_substring_regex(clock, _DIGITS), spelt, clock)
    date = pc.replace_substring_regex(date, _MIDNIGHT, "")
    return pc.coalesce(pc.binary_join_element_wise(date, clock, " "), cells)


def digits_needed(cells: pa.Array) -> int:
    """Return 2, 4 or 6: whether bare digits are hours, hhmm or hhmmss, judged by the longest."""
    clock = _halves(cells)[1]
    bare = clock.filter(pc.match_substring_regex(clock, _DIGITS))
    longest = pc.max(pc.binary_length(bare)).as_py() or 1
    return int(longest + longest % 2)


def _halves(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the date and the time of day. The latter is null where either could be it."""
    pairs = pc.extract_regex(cells, f"(?s)^(?P<first>.*){JOINER}(?P<second>.*)$")
    halves = [pc.replace_substring_regex(half, _NO_DATE, "") for half in pairs.flatten()]
    # Six digits may also be a date, so a time with separators has the better claim.
    first, second = (
        pc.subtract(
            pc.multiply(pc.match_substring_regex(half, _CLOCK).cast(pa.int8()), 2),
            pc.match_substring_regex(half, _DIGITS).cast(pa.int8()),
        )
        for half in halves
    )
    swapped = pc.greater(first, second)
    clock = pc.if_else(pc.equal(first, second), None, pc.if_else(swapped, *halves))
    return pc.if_else(swapped, *halves[::-1]), clock
