"""Moments: now, as people type them, and as people read them. All in ms since 1970."""

import re
import time as system
from datetime import datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.spelling import fold
from botcmds.base.text import Text, excerpt, plain

_CLOCK = re.compile(
    r"(?P<before>凌晨|早上|上午|下午|晚上)? ?(?P<hour>\d{1,2})"
    r"(?:[:.](?P<minute>\d\d)|[点时](?:(?P<half>半)|(?P<chinese_minute>\d{1,2})分?)?)? ?(?P<after>am|pm)?"
)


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
    """A time of day: `09:00`, `9`, `9pm`, `早上9点半`."""
    if match := _CLOCK.fullmatch(fold(typed)):
        hour = int(match["hour"])
        minute = 30 if match["half"] else int(match["minute"] or match["chinese_minute"] or 0)
        half_day = match["after"] or match["before"]
        if half_day and hour <= 12:
            is_late = half_day in ("pm", "下午") or (half_day == "晚上" and hour != 12)
            hour = hour % 12 + 12 * is_late
        if hour < 24 and minute < 60:
            return time(hour, minute)
    raise Problem(t("`{typed}` is not a time of day. Write it like `09:00`.", typed=excerpt(typed, 30)))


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
