"""The days that a question names, in English or Chinese."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

Days = tuple[date, date]
"""The first and the last."""

_YEARS_BACK = 10
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_DIGITS = "零一二三四五六七八九"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:sept|{'|'.join(name[:3] for name in _MONTHS)})\.?)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NUMBER = r"\d{1,3}|[一二两三四五六七八九十]{1,3}"
_DAYS_BACK = {"today": 0, "this morning": 0, "yesterday": 1, "last night": 1, "the day before yesterday": 2}
_DAYS_BACK |= {"今天": 0, "今早": 0, "昨天": 1, "昨晚": 1, "前天": 2, "大前天": 3}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_WEEK = "周|星期|礼拜"


def days_in(text: str, today: date) -> tuple[list[Days], str]:
    """The days that the text may mean, and the rest of it. The text is in lower case."""
    found: list[Days] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            with suppress(ValueError, OverflowError):
                if days := list(read(match, today)):
                    found += days
                    text = text.replace(match[0], " ", 1)
    return found, text


def _number(typed: str) -> int:
    if typed in ("a", "an", "两"):
        return 2 if typed == "两" else 1
    if typed in _COUNTS:
        return _COUNTS.index(typed)
    if typed.isdigit():
        return int(typed)
    tens, ten, units = typed.rpartition("十")
    return _DIGITS.index(units or "零") + (10 * _DIGITS.index(tens or "一") if ten else 0)


def _whole_month(year: int, month: int) -> Days:
    return date(year, month, 1), date(year, month, monthrange(year, month)[1])


def _on_calendar(match: re.Match[str], today: date) -> Iterator[Days]:
    parts = match.groupdict()
    year, month, day = (parts.get(name) for name in ("year", "month", "day"))
    if not month:
        yield date(int(year or 0), 1, 1), date(int(year or 0), 12, 31)
        return
    short_names = [name[:3] for name in _MONTHS]
    number = short_names.index(month[:3]) + 1 if month[:3] in short_names else _number(month)
    back = {"今年": 0, "去年": 1, "前年": 2}.get(year or "")
    named = today.year - back if back is not None else int(year or 0)
    for each in [named] if named else range(today.year, today.year - _YEARS_BACK, -1):
        first, last = _whole_month(each, number)
        if not day:
            yield first, last
        elif 1 <= _number(day) <= last.day:
            yield (first.replace(day=_number(day)),) * 2


def _period(unit: str, back: int, today: date) -> Days:
    if unit == "day":
        return (today - timedelta(back),) * 2
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _whole_month(year, month + 1)
    if unit == "year":
        return date(today.year - back, 1, 1), date(today.year - back, 12, 31)
    monday = today - timedelta(today.weekday() + 7 * back)
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def _named_day(match: re.Match[str], today: date) -> Iterator[Days]:
    yield _period("day", _DAYS_BACK[match["name"]], today)


def _ago(match: re.Match[str], today: date) -> Iterator[Days]:
    yield _period(_UNITS.get(match["unit"], match["unit"]), _number(match["count"]), today)


def _steps_back(which: str) -> int:
    return {"last": 1, "去": 1, "前": 2}.get(which, which.count("上"))


def _this_or_last(match: re.Match[str], today: date) -> Iterator[Days]:
    unit = "weekend" if match["unit"] == "周末" else _UNITS.get(match["unit"], match["unit"])
    yield _period(unit, _steps_back(match["which"]), today)


def _weekday(match: re.Match[str], today: date) -> Iterator[Days]:
    name, which = match["name"], match["which"] or ""
    weekday = _WEEKDAYS.index(name) if name in _WEEKDAYS else 6 if name in "日天" else _number(name) - 1
    if which in ("", "last"):
        yield _period("day", (today.weekday() - weekday) % 7 or 7 * bool(which), today)
    if which:  # People disagree on whether last Tuesday can be in this week, so it means both.
        yield (_period("week", _steps_back(which), today)[0] + timedelta(weekday),) * 2


def _english(pattern: str) -> str:
    """Unlike `\\b`, these edges also hold beside a Chinese character."""
    return rf"(?<![a-z\d]){pattern}(?![a-z\d])"


_READERS: list[tuple[str, Callable[[re.Match[str], date], Iterator[Days]]]] = [
    (_english(rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}"), _on_calendar),
    (_english(rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?"), _on_calendar),
    (_english(rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?"), _on_calendar),
    (_english(rf"{_MONTH},? (?:of )?{_YEAR}"), _on_calendar),
    (_english(rf"(?:in|of|during|last|since|early|late|mid)[ -]{_MONTH}"), _on_calendar),
    (
        rf"(?:(?P<year>\d{{4}}(?=年)|[今去前]年)年?)? ?"
        rf"(?P<month>{_NUMBER}) ?月份? ?(?:(?P<day>{_NUMBER}) ?[号日]?)?",
        _on_calendar,
    ),
    (_english(rf"(?:in|of|during) {_YEAR}"), _on_calendar),
    (rf"{_YEAR}年", _on_calendar),
    (_english(f"(?P<name>{'|'.join(filter(str.isascii, _DAYS_BACK))})"), _named_day),
    ("(?P<name>大?前天|[今昨]天|今早|昨晚)", _named_day),
    (_english(rf"(?P<count>\d+|an?|{'|'.join(_COUNTS)}) (?P<unit>day|week|month|year)s? ago"), _ago),
    (rf"(?P<count>{_NUMBER})个?(?P<unit>{'|'.join(_UNITS)})[以之]?前", _ago),
    (_english(rf"(?<!next )(?:(?P<which>last|this) )?(?P<name>{'|'.join(_WEEKDAYS)})"), _weekday),
    (rf"(?<![下每个])(?:(?P<which>上+|这|本)个?)?(?:{_WEEK})(?P<name>[一二三四五六日天1-7])", _weekday),
    (_english("(?P<which>last|this) (?P<unit>weekend|week|month|year)"), _this_or_last),
    (rf"(?P<which>上+|这|本)个?(?P<unit>周末|{_WEEK}|月)", _this_or_last),
    ("(?P<which>[今去前])(?P<unit>年)", _this_or_last),
]
_FORMS = [(re.compile(pattern), read) for pattern, read in _READERS]
