"""Counting each message once, the limits, and the event log."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from botcmds.base.chat import Role, Way
from botcmds.base.durations import DAY
from botcmds.base.times import now_ms
from botcmds.storage import event_log as events
from botcmds.storage.event_log import Event
from tests.support.home import DM, GROUP, serving, until

BY_COMPANION, BY_BRIDGE = replace(GROUP, way=Way.COMPANION), replace(GROUP, way=Way.BRIDGE)


async def test_one_message_seen_by_both_ways_in_is_answered_once(home):
    first = await home.say("/session@bot status", BY_COMPANION, event_id="7", sent_at=50_000)
    # In a basic group each bot has its own id for the message.
    second = await home.say("/session status", BY_BRIDGE, event_id="31", sent_at=50_000)
    assert (bool(first), second) == (True, None)


async def test_two_messages_seen_by_both_are_answered_twice(home):
    order = [(BY_BRIDGE, "1"), (BY_BRIDGE, "2"), (BY_COMPANION, "8"), (BY_COMPANION, "9")]
    replies = [await home.say("/session status", chat, event_id=id_, sent_at=50_000) for chat, id_ in order]
    assert list(map(bool, replies)) == [True, True, False, False]


@pytest.mark.parametrize("other", [{"sent_at": 60_000}, {"user": "222"}, {"text": "/session policy"}])
async def test_another_message_is_not_taken_for_a_twin(home, other):
    await home.say("/session status", BY_COMPANION, event_id="7", sent_at=50_000)
    assert await home.say(
        **{"text": "/session status", "sent_at": 50_000} | other, chat=BY_BRIDGE, event_id="8"
    )


async def test_a_press_or_an_interaction_is_nobodys_twin(home):
    await home.say("/session status", BY_COMPANION, event_id="7")
    assert await home.say("/session status", BY_BRIDGE, event_id="8", sent_at=now_ms())


async def test_the_log_says_who_ran_what_and_holds_no_chat_text(home):
    assert await home.say("an ordinary secret") is None
    await home.say("/remember a pinned secret", GROUP)
    await home.say("/session policy undo", GROUP, user="333", role=Role.MEMBER)
    await home.say("/session staus a typed secret")
    logged = [(e["kind"], e["chat"], e["user"], e["command"], e["outcome"]) for e in home.events()]
    assert logged == [
        ("change", GROUP.id, "111", "remember", "ok"),
        ("command", GROUP.id, "333", "session policy undo", "refused"),
        ("command", DM.id, "111", "", "failed"),
    ]
    assert "secret" not in str(home.events())


async def test_an_overlong_command_is_refused(home):
    assert "at most 4096 characters" in str(await home.say("/remember " + "x" * 10_000_000))


async def test_each_sender_has_a_limit_a_minute(home):
    home.env["BOTCMDS_COMMANDS_PER_MINUTE"] = "3"
    home.configure(channels={"telegram": {"groupPolicy": "open"}})
    replies = [await home.say("/session status", GROUP, user=user, role=None) for user in "111121"]
    assert [reply.ok for reply in replies] == [True, True, True, False, True, False]
    assert "more than 3 commands a minute" in str(replies[-1])


async def test_a_bug_gives_a_plain_reply_and_leaks_nothing(home, monkeypatch):
    async def broken(call):
        raise KeyError("/home/private")

    monkeypatch.setitem(home.app.dispatcher.handlers, "session status", broken)
    reply = await home.say("/session status", GROUP)
    assert (reply.ok, "private" in str(reply)) == (False, False)


async def test_with_the_database_locked_status_answers_a_change_fails_and_the_log_catches_up(home):
    await home.say("/session policy")
    home.context.db.connection.execute("pragma busy_timeout = 10")
    with closing(sqlite3.connect(home.context.db.path, isolation_level=None)) as other:
        other.execute("begin immediate")
        assert (await home.say("/session status", event_id="1")).ok
        refused = await home.say("/session policy idle 5m", GROUP)
        assert (refused.ok, "locked" in str(refused)) == (False, True)
    assert "5 min" not in str(await home.say("/session status", GROUP))
    assert [event["outcome"] for event in home.events()] == ["ok", "ok", "failed", "ok"]


@pytest.mark.parametrize("pragma", ["query_only = 1", "max_page_count = 1"], ids=["read-only", "full"])
async def test_a_database_that_takes_no_more_never_acknowledges_a_change(home, pragma):
    home.context.db.connection.execute(f"pragma {pragma}")
    chats = [replace(GROUP, id=f"-{number}{'0' * 900}") for number in range(1, 20)]
    replies = [await home.say("/session policy idle 5m", chat) for chat in chats]
    assert "cannot use its own database" in str(replies[-1])
    for chat, reply in zip(chats, replies, strict=True):
        assert ("5 min" in str(await home.say("/session status", chat))) == reply.ok


async def test_a_database_from_a_newer_botcmds_is_left_alone(home):
    home.context.db.connection.execute("pragma user_version = 999")
    await home.restart()
    assert "newer botcmds" in str(await home.say("/session policy idle 5m", GROUP))


async def test_old_and_surplus_events_are_pruned(home, monkeypatch):
    monkeypatch.setattr(events, "MAX_EVENTS", 1000)
    with home.context.db.transaction():
        for age in [1] * 1500 + [91] * 10 + [89] * 10:
            home.context.events.add(Event(now_ms() - age * DAY, "command", DM, "session status", "ok"))
    async with serving(home.app):
        await until(lambda: len(home.events()) == 990)
        await asyncio.sleep(0)
    assert min(event["at"] for event in home.events()) > now_ms() - 90 * DAY


async def test_a_missing_argument_is_explained(home):
    assert str(await home.say("/session policy set")).splitlines()[1:] == [
        "Usage: /session policy set <target> <rule>",
        "<target> dm, group, thread, a channel or all",
        "<rule> idle 7d, daily 4 or never",
    ]


async def test_a_reset_came_by_no_way_in(home):
    home.context.events.add(Event(now_ms(), "reset", GROUP, "idle", "seen"))
    assert home.events()[0]["way"] == ""
