from dataclasses import replace

import pytest

from botcmds.base.chat import Way
from botcmds.features.overnight.jobs import send_morning_reports
from botcmds.sessions.reset_log import record_session_end
from tests.support.home import GROUP, GROUP_KEY, ms
from tests.support.talk import Talk, configure
from tests.support.telegram import TelegramServer

EVENING, MORNING = "2027-01-05T22:00", "2027-01-06T08:00"
DAILY = {"reset": {"mode": "daily", "atHour": 4}}
UNQUOTED = {"channels": {"telegram": {"historyLimit": 0}}}
"""Telegram would otherwise quote a group's latest messages, whatever the history holds."""


async def note(home, session, chat=GROUP, lang=None, **config):
    home.configure(session=session, **config)
    home.talked(GROUP_KEY, last="2027-01-05T21:30")
    reply = await home.say("/probe overnight", chat, at=EVENING, lang=lang)
    assert reply.data == {"report_at": "2027-01-06T08:00:00+08:00"}
    return reply


@pytest.mark.parametrize(
    ("session", "ended_by", "says"),
    [
        ({}, None, "survived the night"),
        ({"reset": {"mode": "daily", "atHour": 9}}, None, "next reset is due today 09:00"),
        (DAILY, "daily", "Rule: daily at 04:00, from session.reset"),
        ({"resetByType": {"group": {"mode": "idle", "idleMinutes": 120}}}, "idle", "expired yesterday 23:30"),
    ],
)
async def test_the_morning_names_the_rule_though_nobody_has_written_since(home, session, ended_by, says):
    assert "send /probe overnight again from tomorrow 08:00" in str(await note(home, session))
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert reply.data == {
        "survived": ended_by is None,
        "ended_by": ended_by,
        "in_sight": None,
    } and says in str(reply)


async def test_a_reset_that_a_message_has_since_carried_out(home):
    await note(home, DAILY)
    await record_session_end(home.context, GROUP_KEY, "daily", ms("2027-01-06T07:00"), "s1")
    home.talked(GROUP_KEY, last="2027-01-06T07:00", sessionId="s2")
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert reply.data["ended_by"] == "daily" and "daily at 04:00" in str(reply)


async def test_a_manual_reset_is_not_blamed_on_a_rule(home):
    await note(home, DAILY)
    await record_session_end(home.context, GROUP_KEY, "new", ms("2027-01-05T23:00"), "s1")
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert reply.data["ended_by"] == "new" and "Rule" not in str(reply)


async def test_an_early_riser_is_told_of_a_loss_at_once(home):
    await note(home, DAILY)
    assert "Noted this" in str(await home.say("/probe overnight", GROUP, at="2027-01-05T23:00"))
    assert (await home.say("/probe overnight", GROUP, at="2027-01-06T06:00")).data["ended_by"] == "daily"


async def test_there_must_be_something_to_watch(home):
    home.configure(session=DAILY)
    assert not (await home.say("/probe overnight", GROUP, at=EVENING)).ok
    home.talked(GROUP_KEY, last="2027-01-04T21:30")
    assert not (await home.say("/probe overnight", GROUP, at=EVENING)).ok


async def test_the_service_reports_once_in_the_askers_language_even_after_a_restart(home):
    async with TelegramServer() as telegram:
        bot = telegram.add_bot("assistant_bot")
        channels = {"telegram": {"botToken": bot.token, "apiRoot": telegram.url}}
        await note(home, DAILY, replace(GROUP, way=Way.BRIDGE), "zh", channels=channels)
        await home.restart()
        for now, count in (("2027-01-06T07:59", 0), (MORNING, 1), ("2027-01-06T08:01", 1)):
            assert await send_morning_reports(home.context, ms(now), set()) == set()
            assert len(bot.sent) == count
        assert "没能" in bot.sent[0].text and "04:00" in bot.sent[0].text
        await home.restart()


@pytest.mark.parametrize(
    ("timeout", "ended_by", "says"), [("12h", None, "due today 09:30"), ("2h", "timeout", "Own timeout")]
)
async def test_the_report_counts_the_chats_own_timeout(home, monkeypatch, timeout, ended_by, says):
    async def enforced(context):
        return None

    monkeypatch.setattr("botcmds.sessions.forecast.why_not_enforced", enforced)
    await note(home, {"reset": {"mode": "idle", "idleMinutes": 10080}})
    await home.say(f"/session policy idle {timeout}", GROUP, at=EVENING)
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert (reply.data["ended_by"], says in str(reply)) == (ended_by, True)


def talk_on(talk):
    talk.say("2027-01-06T07:00", *(f"Message {number}" for number in range(5)))


@pytest.mark.parametrize(
    ("config", "night", "survived", "in_sight", "says"),
    [
        ({}, talk_on, True, True, "still sees"),
        (UNQUOTED, lambda talk: talk.compact("2027-01-06T02:00"), True, False, "A summary has replaced"),
        (UNQUOTED, lambda talk: talk.compact("2027-01-06T02:00", keep=2), True, True, "still sees"),
        ({"channels": {"telegram": {"historyLimit": 1}}}, talk_on, True, False, "no longer sent"),
        ({}, lambda talk: talk.reset("2027-01-06T02:00", "new"), False, False, "/session resume"),
        ({}, lambda talk: talk.reset("2027-01-06T05:00", "daily", keep=6), False, True, "still sees"),
        ({"session": DAILY}, lambda talk: None, False, True, "Keep it overnight"),
    ],
)
async def test_it_says_whether_last_nights_words_are_in_sight(home, config, night, survived, in_sight, says):
    home.configure(**config)
    talk = Talk(home, GROUP_KEY).say("2027-01-05T21:30", "The key is under the flowerpot")
    await home.say("/probe overnight", GROUP, at=EVENING)
    night(talk)
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert (reply.data["survived"], reply.data["in_sight"]) == (survived, in_sight) and says in str(reply)
    assert ("/session resume" in str(reply)) == (not survived and not in_sight)


async def test_a_rule_that_was_changed_since_is_not_advised_against(home):
    await note(home, DAILY)
    configure(home, "2027-01-05T20:00", session=DAILY)
    await record_session_end(home.context, GROUP_KEY, "daily", ms("2027-01-06T07:00"), "s1")
    home.talked(GROUP_KEY, last="2027-01-06T07:00", sessionId="s2")
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 10080}})
    reply = await home.say("/probe overnight", GROUP, at=MORNING)
    assert "changed since" in str(reply) and "Keep it overnight" not in str(reply)
