"""Situations that users report, with the right answers."""

import os
import sqlite3
from dataclasses import replace

import pytest

from botcmds.base.chat import Chat, Role
from botcmds.openclaw import installation
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, NEW, OLD, TOPIC, TOPIC_KEY, ms

IDLE_WEEK = {"mode": "idle", "idleMinutes": 10080}


def fields(reply, *names):
    return tuple(reply.data[name] for name in names)


async def test_without_config_an_old_release_resets_at_four(home):
    home.release(OLD)
    home.talked(last="2027-01-04T23:00")
    reply = await home.say("/session status", at="2027-01-05T09:00")
    assert fields(reply, "state", "mode", "at_hour", "reset_by") == ("expired", "daily", 4, "daily")
    assert "daily at 04:00, from the built-in default" in str(reply)


async def test_without_config_a_new_release_never_resets(home):
    home.talked(last="2027-01-04T23:00")
    reply = await home.say("/session status", at="2027-01-05T09:00")
    assert fields(reply, "state", "mode", "resets_at", "reset_by") == ("active", "none", None, None)
    assert "No reset is scheduled" in str(reply)


@pytest.mark.parametrize("release", [OLD, NEW])
async def test_a_block_without_a_mode_is_daily(home, release):
    home.release(release)
    home.configure(session={"reset": {"idleMinutes": 720}})
    home.talked(last="2027-01-04T23:26")
    reply = await home.say("/session status", at="2027-01-05T08:20")
    assert fields(reply, "state", "reset_by", "findings") == ("expired", "daily", ["block-without-mode"])
    assert "/session policy set dm idle 12h" in str(reply)


async def test_a_long_idle_limit_does_not_switch_daily_off(home):
    home.configure(session={"reset": {"mode": "daily", "idleMinutes": 10080}})
    home.talked(last="2027-01-04T22:00")
    reply = await home.say("/session status", at="2027-01-04T22:48")
    assert fields(reply, "resets_at", "findings") == ("2027-01-05T04:00:00+08:00", ["idle-behind-daily"])
    assert str(reply.lines[0]) == "⏳ This DM resets in 5 h 12 min, tomorrow 04:00 (Asia/Shanghai)"


async def test_chatting_does_not_postpone_a_daily_reset(home):
    home.configure(session={"reset": {"mode": "daily", "atHour": 4}})
    home.talked(started="2027-01-04T23:00", last="2027-01-05T03:59")
    assert "Chatting will not postpone it" in str(await home.say("/session status", at="2027-01-05T03:59:30"))
    reply = await home.say("/session status", at="2027-01-05T04:01")
    assert reply.data["state"] == "expired"
    assert "your next message in this DM starts afresh" in str(reply.lines[0])


async def test_both_zones_show_when_they_differ(home):
    home.env["BOTCMDS_TIMEZONE"] = "UTC"
    home.configure(
        session={"reset": {"mode": "daily"}}, agents={"defaults": {"userTimezone": "Asia/Shanghai"}}
    )
    home.talked(last="2027-01-05T09:00")
    reply = await home.say("/session status", at="2027-01-05T09:30")
    assert "today 04:00 (UTC), which is today 12:00 (Asia/Shanghai)" in str(reply)
    assert reply.data["resets_at"] == "2027-01-05T04:00:00+00:00"


async def test_a_thread_left_on_daily_is_named(home):
    home.configure(session={"reset": IDLE_WEEK, "resetByType": {"thread": {"mode": "daily"}}})
    home.talked(TOPIC_KEY, last="2027-01-04T23:00")
    reply = await home.say("/session status", TOPIC, at="2027-01-04T23:01")
    assert fields(reply, "session_key", "type", "reset_by") == (TOPIC_KEY, "thread", "daily")
    assert "from session.resetByType.thread" in str(reply)
    assert "Idle limit: 7 d, from session.reset.idleMinutes" in str(reply)
    assert "thread-still-daily" in (await home.say("/session policy")).data["findings"]


async def test_a_topic_does_not_inherit_the_group_rule(home):
    home.configure(session={"reset": {"mode": "daily"}, "resetByType": {"group": IDLE_WEEK}})
    assert (await home.say("/session status", GROUP)).data["mode"] == "idle"
    reply = await home.say("/session status", TOPIC)
    assert fields(reply, "mode", "state") == ("daily", "none")
    assert "thread-not-inheriting" in reply.data["findings"]


async def test_idle_ends_one_millisecond_after_the_limit_and_asking_moves_nothing(home):
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 5}})
    store = home.talked(last="2027-01-05T10:00")
    before = {path: path.read_bytes() for path in store.parent.iterdir()}
    on_time = await home.say("/session status", at="2027-01-05T10:05:00.000")
    assert fields(on_time, "state", "resets_at") == ("active", "2027-01-05T10:05:00.001+08:00")
    assert (await home.say("/session status", at="2027-01-05T10:05:00.001")).data["state"] == "expired"
    assert {path: path.read_bytes() for path in store.parent.iterdir()} == before


@pytest.mark.parametrize("minutes", [52_560_000, 2**53 - 1])
async def test_a_century_of_idle_is_effectively_never(home, minutes):
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": minutes}})
    home.talked(last="2027-01-05T10:00")
    text = str(await home.say("/session status", at="2027-01-05T11:00"))
    assert "effectively never resets" in text
    assert "2126" not in text


@pytest.mark.parametrize("typed", ["at 09:00", "AT 9", "at ９：００", "9am", "at 早上9点"])
async def test_a_forecast_is_for_the_next_such_time(home, typed):
    home.configure(session={"reset": {"mode": "daily"}})
    home.talked(last="2027-01-04T23:00")
    reply = await home.say(f"/session status {typed}", at="2027-01-04T23:30", lang="en")
    assert reply.data["state"] == "expired"
    assert "As of tomorrow 09:00" in str(reply)


@pytest.mark.parametrize(
    ("release", "chat", "key", "is_skipped"),
    [
        ("2026.3.13", DM, MAIN_KEY, True),
        ("2026.4.22", DM, MAIN_KEY, False),
        ("2026.3.13", GROUP, GROUP_KEY, False),
        ("2026.3.13", TOPIC, TOPIC_KEY, False),
        ("2026.3.24", TOPIC, TOPIC_KEY, True),
        ("2026.2.17", Chat("discord", "555", True), "agent:main:discord:channel:555", True),
        ("2026.3.13", Chat("feishu", "ou_a", False), MAIN_KEY, False),
    ],
)
async def test_the_headline_says_where_a_release_skips_a_due_reset(home, release, chat, key, is_skipped):
    home.release(release)
    home.talked(key, last="2027-01-04T23:00")
    reply = await home.say("/session status", chat, at="2027-01-05T09:00")
    assert ("skips it" in str(reply.lines[0])) == ("reset-skipped" in reply.data["findings"]) == is_skipped


async def test_a_locked_conversation_never_expires(home):
    home.configure(session={"reset": {"mode": "daily"}})
    home.talked(last="2027-01-01T12:00", modelSelectionLocked=True)
    assert fields(await home.say("/session status", at="2027-01-05T12:00"), "state", "resets_at") == (
        "active",
        None,
    )


async def test_policy_marks_the_winner_and_what_it_hides(home):
    home.configure(
        session={"reset": IDLE_WEEK, "resetByType": {"group": IDLE_WEEK}, "resetByChannel": {"telegram": {}}}
    )
    reply = await home.say("/session policy", GROUP)
    assert [str(line)[0] for line in reply.lines[1:5]] == [
        "✅",
        "🚫",
        "🚫",
        "➕",
    ]  # The hour is the default's.
    assert {"channel-hides-rest", "block-without-mode"} <= set(reply.data["findings"])


@pytest.mark.parametrize(
    ("release", "session", "finding"),
    [
        (NEW, {"reset": {"mode": "idle"}}, "idle-without-minutes"),
        (NEW, {"reset": {"mode": "none", "idleMinutes": 5}}, "idle-ignored"),
        (NEW, {"resetByChannel": {"Telegram": IDLE_WEEK}}, "channel-key-ignored"),
        (OLD, {"resetByType": {"dm": IDLE_WEEK, "direct": IDLE_WEEK}}, "dm-key-ignored"),
        (
            NEW,
            {"reset": {"mode": "idle", "idleMinutes": 60}, "resetByType": {"direct": {"mode": "daily"}}},
            "idle-inherited",
        ),
        ("2026.2.3", {"resetByType": {"direct": IDLE_WEEK}}, "unknown-type"),
        ("2027.1.1", {}, "newer-release"),
    ],
)
async def test_traps_have_stable_ids_and_a_fix(home, release, session, finding):
    home.release(release)
    home.configure(session=session)
    reply = await home.say("/session policy")
    assert finding in reply.data["findings"]
    assert f"[{finding}]\nFix: " in str(reply)


async def test_an_unknown_release_is_admitted_only_where_it_matters(home):
    home.release("")
    reply = await home.say("/session status")
    assert (reply.ok, reply.data["findings"]) == (False, ["release-unknown"])
    assert "BOTCMDS_OPENCLAW_VERSION" in str(reply)
    home.configure(session={"reset": IDLE_WEEK})
    assert (await home.say("/session status")).data["idle_minutes"] == 10080


async def test_the_release_comes_from_the_best_source_and_follows_an_upgrade(home, monkeypatch):
    monkeypatch.setattr(installation, "STATE_LOOK_SECONDS", 0)
    home.release("")
    home.configure(meta={"lastTouchedVersion": "2026.7.1-2"})
    assert (await home.say("/session status")).data["mode"] == "daily"
    (home.state / "state").mkdir()
    connection = sqlite3.connect(home.state / "state" / "openclaw.sqlite", isolation_level=None)
    connection.execute("create table schema_meta as select 'primary' as meta_key, '2026.9.2' as app_version")
    assert (await home.say("/session status")).data["mode"] == "none"
    home.context.openclaw.report("2026.3.13", "UTC")
    assert (await home.context.openclaw.view()).version == (2026, 3, 13)
    connection.execute("update schema_meta set app_version = '2026.9.6'")
    connection.close()
    assert (await home.context.openclaw.view()).version == (2026, 9, 6)


async def test_the_zone_that_the_gateway_reported_outlives_a_restart(home):
    home.env |= {"BOTCMDS_TIMEZONE": "", "TZ": "Europe/Berlin"}
    assert str((await home.context.openclaw.view()).zone) == "Europe/Berlin"
    home.configure(env={"vars": {"TZ": "America/New_York"}})
    assert str((await home.context.openclaw.view()).zone) == "America/New_York"
    home.context.openclaw.report(NEW, "UTC")
    await home.restart()
    assert str((await home.context.openclaw.view()).zone) == "UTC"


async def test_the_gateways_key_beats_the_derived_one(home):
    home.talked("agent:ops:acp:binding:1", last="2027-01-05T10:00")
    reply = await home.say(
        "/session status", GROUP, session_key="agent:ops:acp:binding:1", at=ms("2027-01-05T11:00")
    )
    assert fields(reply, "session_key", "state") == ("agent:ops:acp:binding:1", "active")


async def test_language_follows_the_platform_then_the_typing_then_the_setting(home):
    assert "还没有对话" in str(await home.say("/session status", lang="zh-hans"))
    assert "还没有对话" in str(await home.say("/session 状态", lang="de"))
    assert "No conversation" in str(await home.say("/session 状态", lang="en-GB"))
    await home.restart()
    home.env["BOTCMDS_LANGUAGE"] = "zh_CN"
    assert "还没有对话" in str(await home.say("/session status", replace(DM, id="9"), role=Role.MEMBER))


@pytest.mark.parametrize(
    ("release", "age", "is_pending"), [(OLD, 60, True), (OLD, -60, False), (NEW, 60, False)]
)
async def test_an_edit_that_a_running_gateway_may_not_have_taken_up(home, release, age, is_pending):
    home.release(release)
    home.env["TMPDIR"] = str(home.root)
    lock = home.context.openclaw.locations.gateway_lock(home.env)
    lock.parent.mkdir()
    lock.touch()
    os.utime(lock, (0, home.config_path.stat().st_mtime - age))
    assert ("restart-pending" in (await home.say("/session status")).data["findings"]) == is_pending


@pytest.mark.parametrize(("stamped", "saved", "is_pending"), [(1, 1, False), (1, 60, True), (60, 60, True)])
async def test_what_a_gateway_saves_as_it_starts_is_no_edit(home, stamped, saved, is_pending):
    home.release(OLD)
    home.env["TMPDIR"], started = str(home.root), ms("2027-01-01T09:00") / 1000
    home.configure(meta={"lastTouchedAt": f"2027-01-01T01:{stamped // 60:02}:{stamped % 60:02}Z"})
    lock = home.context.openclaw.locations.gateway_lock(home.env)
    lock.parent.mkdir()
    lock.touch()
    os.utime(lock, (0, started))
    os.utime(home.config_path, (0, started + saved))
    assert ("restart-pending" in (await home.say("/session status")).data["findings"]) == is_pending


async def test_a_forecast_names_the_chats_own_timeout_when_that_came_first(home, monkeypatch):
    async def enforced(app):
        return None

    monkeypatch.setattr("botcmds.sessions.forecast.why_not_enforced", enforced)
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 120}})
    home.talked(GROUP_KEY, last="2027-01-05T16:25")
    await home.say("/session policy idle 5m", GROUP, at="2027-01-05T16:27")
    reply = await home.say("/session status", GROUP, at="2027-01-05T20:00")
    assert reply.data["expired_at"] == "2027-01-05T16:30:00+08:00"


async def test_a_group_is_told_that_the_fix_is_the_owners(home):
    home.configure(session={"reset": {}})
    for line in ("/session status", "/session policy"):
        assert "Fix, for the owner: " in str(await home.say(line, GROUP, role=Role.MEMBER))


async def test_a_damaged_database_gives_no_countdown(home):
    home.configure(session={"reset": {"mode": "idle", "idleMinutes": 10080}})
    home.talked(GROUP_KEY, last="2027-01-05T16:25")
    await home.say("/session policy idle 30m", GROUP, at="2027-01-05T16:27")
    database = home.context.db.path
    await home.restart()
    database.write_bytes(b"not a database" * 100)
    reply = await home.say("/session status", GROUP, at="2027-01-05T16:30")
    assert str(reply.lines[0]) == "❔ I cannot tell when this group resets"
    assert (reply.data["resets_at"], reply.data["findings"]) == (None, ["database-unavailable"])
    assert "cannot read botcmds' database" in str(await home.say("/session policy", GROUP))


@pytest.mark.parametrize("line", ["/session status", "/session policy"])
async def test_a_traps_fix_is_a_button_for_the_owner_alone(home, line):
    home.configure(session={"reset": {"idleMinutes": 720}})
    assert (await home.say(line, GROUP)).buttons[0].command == "/session policy set group idle 12h"
    for_member = await home.say(line, GROUP, role=Role.MEMBER, user="333")
    assert not any("policy" in button.command for button in for_member.buttons)


async def test_policy_says_what_the_queue_mode_does_on_this_channel(home):
    assert "joins the work in progress. (steer, from the built-in default)" in str(
        await home.say("/session policy")
    )
    on_feishu = str(await home.say("/session policy", Chat("feishu", "ou_a", False)))
    assert "waits for its own turn" in on_feishu and "steer" not in on_feishu
