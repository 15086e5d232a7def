from contextlib import suppress
from datetime import time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botcmds.base.durations import (
    MINUTE,
    format_minutes,
    format_span,
    parse_duration,
    parse_minutes,
    typed_minutes,
)
from botcmds.base.i18n import language
from botcmds.base.reply import Problem
from botcmds.base.times import local, moment_of, next_time, parse_clock, parse_moment
from botcmds.openclaw.policy.expiry import Clocks
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.releases import ERAS
from botcmds.openclaw.stores.base import Entry
from tests.support.home import ms

ZONES = st.sampled_from(["America/New_York", "Australia/Lord_Howe", "America/Santiago", "UTC"]).map(ZoneInfo)
MOMENTS = st.integers(1_770_000_000_000, 1_830_000_000_000)


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [
        *[("30m", 30), ("2H", 120), ("1h30m", 90), ("1 h 30 min", 90), ("1.5 hours", 90), ("７ｄ", 10080)],
        *[
            ("30分钟", 30),
            ("2小时", 120),
            ("半小时", 30),
            ("一个半小时", 90),
            ("两天", 2880),
            ("四十五分钟。", 45),
        ],
    ],
)
def test_durations_as_people_type_them(typed, minutes):
    assert parse_minutes(typed) == minutes


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "m",
        "-5m",
        "1h30",
        "30m1h",
        "1m1m",
        "1,5h",
        "1 fortnight",
        "二三天",
        "一百二分钟",
        "half",
        "90s",
        "0m",
        "٣m",
    ],
)
def test_what_is_no_whole_number_of_minutes_is_refused(typed):
    with pytest.raises(Problem):
        parse_minutes(typed)


def test_a_bare_number_is_asked_about():
    with pytest.raises(Problem, match="90m, 90h or 90d"):
        parse_duration("90")


@given(st.integers(1, 10**8), st.sampled_from(["en", "zh"]))
def test_what_is_shown_can_be_typed_back(minutes, name):
    with language(name):
        assert parse_minutes(typed_minutes(minutes)) == parse_minutes(str(format_minutes(minutes))) == minutes


@given(st.integers(1000, 10**11))
def test_a_countdown_never_promises_too_much(span):
    assert span * 0.5 < parse_duration(str(format_span(span))) <= span


@given(st.text("0123456789 .:hmsd半十两个分钟小时点ap-") | st.text())
def test_any_text_is_a_value_or_a_problem(text):
    with suppress(Problem):
        assert parse_duration(text) >= 0
    with suppress(Problem):
        assert isinstance(parse_clock(text), time)


@pytest.mark.parametrize(
    ("typed", "clock"),
    [("09:00", (9, 0)), ("9.30", (9, 30)), ("12am", (0, 0)), ("12 pm", (12, 0)), ("晚上9点半", (21, 30))],
)
def test_times_of_day(typed, clock):
    assert parse_clock(typed) == time(*clock)


@given(MOMENTS, ZONES, st.integers(0, 23))
def test_the_next_time_of_day_is_within_a_day_and_a_bit(moment, zone, hour):
    assert moment_of(local(moment, zone)) == moment
    assert 0 < next_time(time(hour), moment, zone) - moment <= 25 * 60 * MINUTE


@given(st.sampled_from(ERAS), ZONES, MOMENTS, st.integers(0, 23), st.none() | st.integers(1, 3000))
def test_a_deadline_is_the_first_stale_millisecond(traits, zone, started, hour, idle):
    clocks = Clocks(traits, Policy("daily", hour, idle), Entry(started, started, started), zone)
    deadline = clocks.verdict(started).deadline
    assert clocks.stale_by(deadline)
    assert not any(map(clocks.stale_by, [deadline - 1, *range(started, deadline, 10 * MINUTE)]))


@pytest.mark.parametrize(
    ("typed", "minutes"),
    {
        "1小时半": 90,
        "1个半小时": 90,
        "两个半钟头": 150,
        "一天半": 2160,
        "半天": 720,
        "一个月": 43200,
        "半个月": 21600,
        "一个礼拜": 10080,
        "一百二十分钟": 120,
        "一刻钟": 15,
        "一小时零五分钟": 65,
        "两小时三十分": 150,
        "an hour": 60,
        "half an hour": 30,
        "an hour and a half": 90,
        "two and a half hours": 150,
        "one hour and thirty minutes": 90,
        "twenty-five minutes": 25,
        "a hundred and twenty minutes": 120,
        "a week": 10080,
        "1 month": 43200,
        "1 hour, 5 minutes": 65,
    }.items(),
)
def test_lengths_in_words(typed, minutes):
    assert parse_minutes(typed) == minutes


@pytest.mark.parametrize(
    ("typed", "moment"),
    {
        "明早9点": "06T09:00",
        "明天早上九点半": "06T09:30",
        "明晚八点": "06T20:00",
        "今晚12点": "06T00:00",
        "今晚1点": "06T01:00",
        "晚上1点": "06T01:00",
        "晚上十一点一刻": "05T23:15",
        "中午12点": "05T12:00",
        "中午1点": "05T13:00",
        "中午11点半": "05T11:30",
        "凌晨四点": "06T04:00",
        "下午两点零五分": "05T14:05",
        "后天8点": "07T08:00",
        "tomorrow 9": "06T09:00",
        "tomorrow 11": "06T11:00",
        "tomorrow at nine": "06T09:00",
        "9am tomorrow": "06T09:00",
        "tomorrow morning at 7:30": "06T07:30",
        "tonight at 11": "05T23:00",
        "nine thirty pm": "05T21:30",
        "1 at night": "06T01:00",
        "noon": "05T12:00",
        "tomorrow noon": "06T12:00",
        "midnight": "06T00:00",
        "4 o'clock": "06T04:00",
    }.items(),
)
def test_moments_in_words(typed, moment):
    assert parse_moment(typed, ms("2027-01-05T10:00"), ZoneInfo("Asia/Shanghai")) == ms(f"2027-01-{moment}")


@pytest.mark.parametrize(
    ("typed", "cause"), [("今早8点", "has passed"), ("tomorrow", "time of day"), ("25点", "25点")]
)
def test_what_is_no_coming_moment_is_refused(typed, cause):
    with pytest.raises(Problem, match=cause):
        parse_moment(typed, ms("2027-01-05T10:00"), ZoneInfo("Asia/Shanghai"))
