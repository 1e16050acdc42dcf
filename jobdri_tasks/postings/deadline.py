"""Holds the model's deadline against the dates that the posting states."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from typing import NamedTuple

_END_OF_DAY = time(23, 59, 59)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = rf"\b(?a:(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<!\d)(?:(?P<year>(?:20)?\d\d) ?[년./-] ?)?(?P<month>\d\d?) ?[월./-] ?(?P<day>\d\d?)(?!\d)(?: ?일|\.)?",
        r"(?<!\d)(?P<year>20\d\d)년 ?(?P<month>\d\d?)월 ?\d\d?일[^~\n]{0,12}~ ?(?P<day>\d\d?)일",
        r"(?<!\d)(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?!\d)",
        rf"(?P<month>{_MONTH_NAME}) (?P<day>\d\d?)(?!\d)(?:st|nd|rd|th)?(?:,? (?P<year>20\d\d))?",
        rf"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)? (?P<month>{_MONTH_NAME}),? (?P<year>20\d\d)",
    )
]
_TIME = re.compile(
    r"[ ,]{0,3}(?:[(\[][^()\[\]\n]{1,9}[)\]]|[월화수목금토일]요일)?[ ,T]{0,3}(?:at )?(?:(?P<noon>정오|낮 12시)|"
    r"(?P<half>오전|오후|저녁|밤|[ap]m)? ?(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"| ?시(?!간)(?: ?(?P<minutes>\d\d?) ?분| ?(?P<thirty>반))?|(?= ?[ap]\.?m))(?: ?(?P<suffix>[ap])\.?m\b)?)?",
    re.IGNORECASE,
)
_UNTIL = re.compile(r"\s*(?:[~∼～–-]|부터\s*~?|to)\s*")
_UNTIL_HOUR = re.compile(r" ?[~∼～–-] ?(?=(?:오[전후] ?)?\d\d?(?::\d\d| ?시))")
_CLOSING = re.compile(r"마감|접수|모집 ?기간|지원|제출|기한|까지|apply|deadline|clos", re.IGNORECASE)
_OTHER_EVENT = re.compile(
    r"면접|발표|입사|출근|임용|게시일|[등작][록성]일|공고일|설립"
    r"|(?:계약|근무|교육) ?(?:기간|시작)|interview|start date|posted",
    re.IGNORECASE,
)
_LABEL_CHARS = 20
_HIRING_YEAR = re.compile(
    r"(?<!\d)(20\d\d)(?:년도?)? ?(?:[상하]반기|\d분기|신입|공채|공개|정기|수시|채용|제? ?\d+[차회기])"
)


class _Stated(NamedTuple):
    start: int
    end: int
    year: int | None
    month: int
    day: int
    at: time


def well_formed(claimed: str) -> str:
    """The deadline as `yyyy-MM-ddTHH:mm:ss` without an offset, or "" if it is not a moment."""
    claimed = claimed.strip()
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(claimed), _END_OF_DAY).isoformat()
    with suppress(ValueError):
        return datetime.fromisoformat(claimed).replace(tzinfo=None, microsecond=0).isoformat()
    return ""


def stated_deadline(claimed: str, source: str) -> str:
    """The model chooses the date; its year and time are the posting's. "" unless the posting settles them."""
    if not (moment := well_formed(claimed)):
        return ""
    chosen = datetime.fromisoformat(moment)
    dates = sorted(dates_in(source), key=lambda stated: stated.start)
    hiring_years = {int(year) for year in _HIRING_YEAR.findall(source)}
    settled: list[datetime] = []
    before: date | None = None
    follows_chosen = other_event = False
    for index, stated in enumerate(dates):
        # 1월 4일 ~ 20일 is read twice from one place: first its start, then its end.
        ends_range = index > 0 and bool(
            stated.start == dates[index - 1].start or _UNTIL.fullmatch(source, dates[index - 1].end, stated.start)
        )
        year = stated.year
        if year is None and before and ends_range:  # 2026.12.20 ~ 1.5 ends in the next year
            year = before.year + ((stated.month, stated.day) < (before.month, before.day))
        elif year is None and chosen.year in hiring_years | {
            each.year for each in dates[max(0, index - 5) : index + 5]
        }:
            year = chosen.year
        before = _day(year, stated)
        if not ends_range:
            other_event = _is_other_event(source, dates[index - 1].end if index else 0, stated)
        if ends_range and follows_chosen:  # the model took the day that applications open
            settled.pop()
        elif other_event or (stated.month, stated.day) != (chosen.month, chosen.day):
            follows_chosen = False
            continue
        follows_chosen = before is not None
        settled += [datetime.combine(before, stated.at)] if before else []
    # A date that is stated twice may have its time only once.
    best = min(
        settled, key=lambda each: (each.year != chosen.year, each.time() == _END_OF_DAY, each != chosen), default=None
    )
    return best.isoformat() if best else ""


def _is_other_event(source: str, previous_end: int, stated: _Stated) -> bool:
    """Whether the words before a date on its line give it to an interview, a first day or the like."""
    label = source[max(previous_end, stated.start - _LABEL_CHARS) : stated.start].rpartition("\n")[2]
    after = source[stated.end : stated.end + _LABEL_CHARS].partition("\n")[0]
    return bool(_OTHER_EVENT.search(label)) and not _CLOSING.search(label + after)


def _day(year: int | None, stated: _Stated) -> date | None:
    with suppress(ValueError):
        return date(year or 0, stated.month, stated.day)
    return None


def dates_in(source: str) -> Iterator[_Stated]:
    for pattern in _DATES:
        for match in pattern.finditer(source):
            month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"][:3].lower()) + 1
            year = 2000 + int(match["year"]) % 100 if match["year"] else None
            clock = _TIME.match(source, match.end())
            assert clock  # every part of the pattern is optional
            if clock["hour"] and (until := _UNTIL_HOUR.match(source, clock.end())):  # 09:00 ~ 18:00 of one day
                clock = _TIME.match(source, until.end()) or clock
            yield _Stated(match.start(), clock.end(), year, month, int(match["day"]), _time(clock))


def _time(clock: re.Match[str]) -> time:
    if clock["noon"]:
        return time(12)
    if clock["hour"]:
        hour, half = int(clock["hour"]), (clock["half"] or clock["suffix"] or "").lower()
        if half == "밤" and hour == 12:
            return _END_OF_DAY
        if half:
            hour = hour % 12 + 12 * (half not in ("오전", "a", "am"))
        minute = 30 if clock["thirty"] else int(clock["minute"] or clock["minutes"] or 0)
        with suppress(ValueError):  # 24:00 is the end of the day
            return time(hour, minute, int(clock["second"] or 0))
    return _END_OF_DAY
