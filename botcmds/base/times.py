"""Moments: now, as people type them, and as people read them. All in ms since 1970."""

import re
import time as system
from datetime import datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from botcmds.base.i18n import t
from botcmds.base.numerals import with_digits
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold
from botcmds.base.text import Text, excerpt, plain

_MORNING = "凌晨|清晨|早上|早晨|上午|早|am|a\\.m\\.?|(?:in the )?morning"
_AFTERNOON = "下午|傍晚|pm|p\\.m\\.?|(?:in the )?(?:afternoon|evening)"
_NIGHT = "晚上|夜里|半夜|深夜|晚|(?:at )?night"
_PART_OF_DAY = f"(?:{_MORNING}|{_AFTERNOON}|{_NIGHT}|中午)"
_CLOCK = re.compile(
    rf"(?P<before>{_PART_OF_DAY})? ?(?:at )?(?P<hour>\d{{1,2}})"
    r"(?:[:. ](?P<minute>\d\d)"
    r"|[点點时](?:(?P<half>半)|(?P<quarters>[13])刻|(?P<chinese_minute>\d{1,2})分?|整|钟)?)?"
    rf"(?: ?o'?clock)? ?(?P<after>{_PART_OF_DAY})?",
    re.ASCII,
)
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "中午": "12:00", "midnight": "0:00", "午夜": "0:00"}
_DAYS = {"today": 0, "今天": 0, "今": 0, "tomorrow": 1, "明天": 1, "明": 1, "后天": 2}
_DAY = re.compile(f" ?({'|'.join(_DAYS)}) ?")


def now_ms() -> int:
    return system.time_ns() // 1_000_000


def find_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name.strip().removeprefix(":"))
    except (KeyError, ValueError, OSError):
        return None


def local(moment: int, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(moment // 1000, zone).replace(microsecond=moment % 1000 * 1000)


def moment_of(when: datetime) -> int:
    """Like JavaScript's Date, takes the first of a repeated hour and moves a skipped one forward."""
    return int(when.replace(microsecond=0).timestamp()) * 1000 + when.microsecond // 1000


def iso(moment: int | None, zone: tzinfo) -> str | None:
    if moment is None:
        return None
    return local(moment, zone).isoformat(timespec="milliseconds" if moment % 1000 else "seconds")


def parse_clock(typed: str) -> time:
    """A time of day: `09:00`, `9pm`, `noon`, `早上九点半`."""
    text = with_digits(fold(typed).rstrip("。")).removeprefix("at ")
    if match := _CLOCK.fullmatch(_NAMED_TIMES.get(text, text)):
        minute = int(match["minute"] or match["chinese_minute"] or 0) + 15 * int(match["quarters"] or 0)
        hour = _hour_of_day(int(match["hour"]), match["after"] or match["before"] or "")
        if hour < 24 and minute < 60:
            return time(hour, 30 if match["half"] else minute)
    raise Problem(t("`{typed}` is not a time of day. Write it like `09:00`.", typed=excerpt(typed, 30)))


def _hour_of_day(hour: int, part_of_day: str) -> int:
    if not part_of_day or hour > 12:
        return hour
    if part_of_day == "中午":
        return hour + 12 if hour <= 3 else hour
    # The night goes on past midnight: one at night is 01:00.
    is_late = re.fullmatch(_AFTERNOON, part_of_day) or (re.fullmatch(_NIGHT, part_of_day) and 6 <= hour < 12)
    return hour % 12 + 12 * bool(is_late)


def parse_moment(typed: str, now: int, zone: tzinfo) -> int:
    """The next such time of day or, as in `tomorrow 9` and `明早9点`, that time on the day that is named."""
    text = fold(typed).replace("tonight", "today night")
    if not (day := _DAY.search(text)):
        return next_time(parse_clock(typed), now, zone)
    rest = f"{text[: day.start()]} {text[day.end() :]}"
    clock, days = parse_clock(rest), _DAYS[day[1]]
    if re.search(_NIGHT, rest) and clock.hour < 6:
        days += 1
    moment = moment_of(datetime.combine(local(now, zone).date() + timedelta(days), clock, zone))
    if moment <= now:
        raise Problem(t("`{typed}` has passed already.", typed=excerpt(typed, 30)))
    return moment


def next_time(clock: time, after: int, zone: tzinfo) -> int:
    today = local(after, zone).date()
    moments = (moment_of(datetime.combine(today + timedelta(days), clock, zone)) for days in range(3))
    return next(moment for moment in moments if moment > after)


def format_moment(moment: int, now: int, zone: tzinfo) -> Text:
    """`today 09:14`, `tomorrow 04:00` or `2027-01-09 04:00`."""
    when = local(moment, zone)
    clock = f"{when:%H:%M}"
    match (when.date() - local(now, zone).date()).days:
        case 0:
            return t("today {clock}", clock=clock)
        case 1:
            return t("tomorrow {clock}", clock=clock)
        case -1:
            return t("yesterday {clock}", clock=clock)
    return plain(f"{when:%Y-%m-%d} {clock}")


def format_zoned(moment: int, now: int, zone: tzinfo, user_zone: tzinfo) -> Text:
    """With the gateway's zone named, and the user's time too where it differs."""
    shown = t("{when} ({zone})", when=format_moment(moment, now, zone), zone=zone)
    if local(moment, zone).utcoffset() == local(moment, user_zone).utcoffset():
        return shown
    yours = t("{when} ({zone})", when=format_moment(moment, now, user_zone), zone=user_zone)
    return t("{gateway}, which is {yours}", gateway=shown, yours=yours)
