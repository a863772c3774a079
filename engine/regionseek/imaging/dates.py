"""Times as cameras and editors write them. All are the photographer's clock time; a time zone is dropped."""

import re
from datetime import datetime

_NUMERIC = re.compile(
    r"""\s* (?P<year>\d{4}) (?: [:/.-]\ ? (?P<month>\d\d?) [:/.-]\ ? (?P<day>\d\d?) | (?P<month_day>\d{4}) (?!\d) )
        (?: [\sT:_,-]+ (?P<hour>\d\d?) [:.-]?\ ? (?P<minute>\d\d?) (?: [:.-]?\ ? (?P<second>\d\d?) )? )?""",
    re.VERBOSE | re.ASCII,
)
_ZONE_ALONE = re.compile(r"\s*\d{4}-\d\d-\d\d[+-]\d\d:\d\d\s*$")
_HALF_OF_DAY = re.compile(r"\b([AP])M\b", re.IGNORECASE)
_IN_WORDS = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\b\d{4}\b", re.IGNORECASE)


def parse_date(written: object) -> datetime | None:
    """None for junk, such as the 0000:00:00 of a camera whose clock was never set."""
    text = (written.decode("latin-1") if isinstance(written, bytes) else str(written))[:100]
    try:
        if match := _NUMERIC.match(text):
            return _from_numbers(match, text)
        return _from_words(text) if _IN_WORDS.search(text) else None
    except (ValueError, OverflowError):
        return None


def _from_numbers(match: re.Match[str], text: str) -> datetime:
    month, day = divmod(int(match["month_day"]), 100) if match["month_day"] else map(int, match.group("month", "day"))
    midnight = datetime(int(match["year"]), month, day)
    hour, minute, second = (int(number or 0) for number in match.group("hour", "minute", "second"))
    return midnight if _ZONE_ALONE.match(text) else _at_time(midnight, hour, minute, second, text)


def _from_words(text: str) -> datetime | None:
    """PNG recommends "Sat, 15 Jun 2019 10:20:30 +0200", and some cameras write "Sat Jun 15 10:20:30 2019"."""
    from email.utils import parsedate

    text = text.strip("\0 \n")
    parts = parsedate(text) or parsedate(f"{text} 00:00")
    return _at_time(datetime(*parts[:3]), *parts[3:6], text) if parts else None


def _at_time(midnight: datetime, hour: int, minute: int, second: int, text: str) -> datetime:
    if hour > 24 or minute > 59 or second > 60:
        return midnight
    if half := _HALF_OF_DAY.search(text):
        hour = hour % 12 + (12 if half[1] in "Pp" else 0)
    # Some phones count the hours from 1 to 24, so 24:04 is four minutes into the day that they name.
    return midnight.replace(hour=hour % 24, minute=minute, second=min(second, 59))
