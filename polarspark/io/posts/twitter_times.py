"""Times as Twitter writes them: Wed Oct 10 20:19:24 +0000 2018."""

import pyarrow as pa
import pyarrow.compute as pc

_PATTERN = (
    r"^\w{3} (?P<month>\w{3}) (?P<day>\d\d) "
    r"(?P<clock>\d\d:\d\d:\d\d) (?P<zone>\S+) (?P<year>\d{4})$"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_HOURS_BEHIND = {"UTC": 0, "GMT": 0, "EDT": 4, "EST": 5, "CDT": 5, "CST": 6}
_HOURS_BEHIND |= {"MDT": 6, "MST": 7, "PDT": 7, "PST": 8}


def as_iso(written: pa.Array) -> pa.Array:
    """Those in ISO 8601, which parses many times as fast; other cells as they are."""
    parts = pc.extract_regex(written, _PATTERN)
    if parts.null_count == len(parts):
        return written
    month, day, clock, zone, year = parts.flatten()
    month = _looked_up(month, {name: f"{n:02}" for n, name in enumerate(_MONTHS, 1)})
    zone = _looked_up(zone, {name: f"-{hours:02}00" for name, hours in _HOURS_BEHIND.items()})
    iso = pc.binary_join_element_wise(year, "-", month, "-", day, "T", clock, zone, "")
    return pc.coalesce(iso, written)


def _looked_up(cells: pa.Array, table: dict[str, str]) -> pa.Array:
    found = pa.array(list(table.values())).take(pc.index_in(cells, pa.array(list(table))))
    return pc.coalesce(found, cells)
