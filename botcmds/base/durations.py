"""Lengths of time, in ms: one strict parser for what users type, and their wording."""

import re
from fractions import Fraction

from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold
from botcmds.base.text import Text, excerpt, join

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
DAY_MINUTES = DAY // MINUTE

_SPELLINGS = {
    1: "ms msec millisecond milliseconds 毫秒",
    SECOND: "s sec secs second seconds 秒 秒钟",
    MINUTE: "m min mins minute minutes 分 分钟 分鐘",
    15 * MINUTE: "刻 刻钟",
    HOUR: "h hr hrs hour hours 时 小时 小時 钟头",
    DAY: "d day days 天 日",
    7 * DAY: "w week weeks 周 週 星期 礼拜",
    30 * DAY: "mo month months 月",
    365 * DAY: "y year years 年",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_PART = re.compile(
    r"(?P<number>[0-9]{1,12}(?:\.[0-9]{1,6})?|半|half(?: an?)?|an?(?= ))"
    r" ?(?:[个個]?(?P<half>半|and a half)? ?)"
    rf"(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))})(?![a-z])"
    r"(?P<half_after>半$| and a half$)?(?:,| and|零|又)? ?"
)


def parse_duration(typed: str) -> int:
    """Read `1h30m`, `an hour and a half` or `一个半小时`. Raises Problem, and never guesses a unit."""
    text, shown = with_digits(fold(typed).rstrip(".。")), excerpt(typed, 30)
    if re.fullmatch(r"[0-9]{1,12}", text):
        raise Problem(
            t("{number} minutes, hours or days? Write `{number}m`, `{number}h` or `{number}d`.", number=text)
        )
    total, position, units = Fraction(0), 0, []
    while match := _PART.match(text, position):
        units.append(_UNITS[match["unit"]])
        total += (_amount(match["number"]) + Fraction(bool(match["half"] or match["half_after"]), 2)) * units[
            -1
        ]
        position = match.end()
    if (
        not units
        or position < len(text)
        or units != sorted(set(units), reverse=True)
        or total.denominator != 1
    ):
        raise Problem(
            t("`{typed}` is not a length of time. Write it like `30m`, `2h` or `1h30m`.", typed=shown)
        )
    return int(total)


def parse_minutes(typed: str) -> int:
    """A whole number of minutes, at least one."""
    minutes, rest = divmod(parse_duration(typed), MINUTE)
    if rest or not minutes:
        raise Problem(t("`{typed}` must be whole minutes, from `1m` up.", typed=excerpt(typed, 30)))
    return minutes


def _amount(number: str) -> Fraction:
    if number[0].isdecimal():
        return Fraction(number)
    return Fraction(1) if number in ("a", "an") else Fraction(1, 2)


def _by_unit(minutes: int) -> tuple[int, int, int]:
    hours, minutes = divmod(minutes, 60)
    return *divmod(hours, 24), minutes


def typed_minutes(minutes: int) -> str:
    """As a command takes it: `1h30m`."""
    return "".join(f"{count}{unit}" for count, unit in zip(_by_unit(minutes), "dhm", strict=True) if count)


def format_minutes(minutes: int) -> Text:
    """Exact, for a rule: `1 h 30 min`."""
    days, hours, rest = _by_unit(minutes)
    parts: list[Text | str] = [
        t("{count} d", count=days) if days else "",
        t("{count} h", count=hours) if hours else "",
        t("{count} min", count=rest) if rest or not minutes else "",
    ]
    return join(" ", parts)


def format_span(span: int) -> Text:
    """Two units at most, rounded down, so that a countdown never promises too much."""
    if span < MINUTE:
        return t("{count} s", count=max(span, 0) // SECOND)
    return format_minutes(span // HOUR * 60 if span >= DAY else span // MINUTE)
