"""Status leads with the next loss of any kind, and then says only what matters."""

from dataclasses import replace

import pytest

from botcmds.base.chat import Chat, Role, Way
from botcmds.base.durations import HOUR
from tests.support.cases import open_case
from tests.support.home import DM, GROUP, GROUP_KEY, NEW, ms
from tests.support.talk import Talk, configure, install_bridge

NOW = ms("2027-01-05T11:00")
OWNER_ONLY = {"commands": {"ownerAllowFrom": ["telegram:111"]}}


@pytest.fixture(autouse=True)
def at_eleven(home):
    home.clock = lambda: NOW


def filling(home, *sizes, **fields):
    talk = Talk(home, **{"contextTokens": 100_000, **fields})
    for tokens in sizes:
        talk.say(NOW - HOUR, "more", tokens=tokens)
    return talk


def commands(reply):
    return [button.command for button in reply.buttons]


async def test_a_healthy_chat_gets_a_short_calm_answer(home):
    configure(home, channels={"telegram": {"allowFrom": ["111"]}}, **OWNER_ONLY)
    (home.workspace / "MEMORY.md").write_text("I keep bees.")
    filling(home, 9000, 9100)
    reply = await home.say("/session status")
    assert list(map(str, reply.lines)) == [
        "✅ Plenty of room: over 100 messages before older ones are shortened",
        "♾️ No reset is scheduled for this DM",
        "The assistant sees the whole conversation, which began today 10:00.",
        "Its memory file, MEMORY.md, arrives whole.",
    ]
    assert {"/session why", "/remember", "/session help"} <= set(commands(reply))
    for command in commands(reply):
        assert (await home.say(command)).ok, command


async def test_a_compaction_at_hand_comes_before_a_distant_reset(home):
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 10080}})
    filling(home, 50_000, 54_000, 58_000)
    reply = await home.say("/session status")
    assert str(reply.lines[0]) == "🗜️ About 6 messages until older ones are summarised"
    assert str(reply.lines[1]).startswith("⏳ This DM resets in 6 d 23 h")
    assert (reply.data["compacts_at_tokens"], reply.data["messages_to_compaction"]) == (80_000, 6)


async def test_an_unknown_window_is_admitted(home):
    Talk(home).say(NOW - HOUR, "hello")
    reply = await home.say("/session status")
    assert "I cannot tell when older messages will be summarised." in str(reply)
    assert (reply.data["compacts_at_tokens"], reply.data["messages_to_compaction"]) == (None, None)


async def test_a_history_limit_that_is_cutting_leads_and_has_its_button(home):
    configure(home, channels={"telegram": {"historyLimit": 2}})
    talk = Talk(home, GROUP_KEY)
    for minute in range(6):
        talk.say(f"2027-01-05T10:0{minute}", f"Message {minute}")
    reply = await home.say("/session status", GROUP)
    assert str(reply.lines[0]) == "✂️ A history limit is already leaving older messages out"
    assert "sees back to today 10:04 only" in str(reply)
    assert commands(reply)[0].startswith("/session policy fix history")
    for_member = await home.say("/session status", GROUP, role=Role.MEMBER, user="333")
    assert "Ask the assistant's owner" in str(for_member) and commands(for_member) == commands(reply)[1:]


async def test_after_a_compaction_it_says_how_far_back_and_whether_the_summary_is_empty(either):
    talk = Talk(either).say("2027-01-05T09:00", "one").say("2027-01-05T10:00", "two")
    talk.compact("2027-01-05T10:01", "## Goal\n(none)", keep=2)
    reply = await either.say("/session status")
    assert "sees back to today 10:00" in str(reply)
    assert reply.data["problems"] == ["empty-summary"]


async def test_a_due_reset_that_carries_messages_over_is_not_afresh(home):
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 5}})
    Talk(home).say(NOW - HOUR, *"abcde")
    text = str(await home.say("/session status"))
    assert "will keep only the last 6 messages" in text and "afresh" not in text


@pytest.mark.parametrize(
    ("content", "chat", "memory", "said"),
    [
        (b"bees " * 5000, DM, "cut", "its middle is left out"),
        ("我养蜜蜂".encode("gbk"), DM, "loaded", "arrives garbled"),
        (b"bees", GROUP, "left-out", "in DMs only"),
    ],
    ids=["cut", "garbled", "group"],
)
async def test_memory_that_does_not_arrive_whole(home, content, chat, memory, said):
    configure(home, **OWNER_ONLY)
    (home.workspace / "MEMORY.md").write_bytes(content)
    reply = await home.say("/session status", chat)
    assert reply.data["memory"] == memory and said in str(reply) and "arrives whole" not in str(reply)
    assert any("fix memory" in command for command in commands(reply)) == (memory == "cut")


@pytest.mark.parametrize(
    ("telegram", "scope", "is_shared"),
    [
        ({"allowFrom": ["111"]}, "main", False),
        ({"allowFrom": ["111", "222"]}, "main", True),
        ({"allowFrom": ["*"], "dmPolicy": "open"}, "main", True),
        ({"allowFrom": ["111", "222"]}, "per-channel-peer", False),
    ],
)
async def test_other_peoples_dms_are_named_only_where_they_share_it(home, telegram, scope, is_shared):
    configure(home, channels={"telegram": telegram}, session={"dmScope": scope}, **OWNER_ONLY)
    reply = await home.say("/session status")
    assert ("Other people's DMs share" in str(reply)) == ("fix dms" in commands(reply)[0]) == is_shared
    assert "222" not in str(reply)


async def test_pins_and_restored_text(home, monkeypatch):
    monkeypatch.setattr("botcmds.core.context.Context.is_service_running", lambda self: True)
    configure(home)
    await install_bridge(home)
    Talk(home, GROUP_KEY).say(NOW - 2 * HOUR, "hello").reset(NOW - HOUR, "idle").say(NOW - HOUR, "hi")
    await home.say("/remember tea\n- [p9] is no pin", GROUP)
    assert "brought back" not in str(await home.say("/session status", GROUP))
    await home.say("/session resume", GROUP)
    text = str(await home.say("/session status", GROUP))
    assert "Pinned facts that it is given: 1" in text and "brought back" in text


@pytest.mark.parametrize(
    ("release", "way", "is_harmless"),
    [("2026.3.13", Way.BRIDGE, False), ("2026.3.13", Way.COMPANION, True), (NEW, Way.BRIDGE, True)],
)
async def test_asking_is_called_harmless_only_where_it_is(home, release, way, is_harmless):
    home.release(release)
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 120}})
    Talk(home).say(NOW - HOUR, "hello")
    text = str(await home.say("/session status", Chat("feishu", "ou_a", False, way=way)))
    assert ("Asking me does not" in text, "so can asking me" in text) == (is_harmless, not is_harmless)


async def test_collect_is_not_said_to_work_on_feishu(home):
    ask, feishu = open_case(home, "collect-on-feishu"), Chat("feishu", "ou_u", False)
    assert "(collect), which has no effect here" in str(await ask("/session status", feishu, user="ou_u"))
    assert "Plenty of room" not in str(await ask("/session status", feishu, user="ou_u"))
    assert "are answered together afterwards (collect)" in str(await ask("/session status"))


async def test_maintenance_that_comes_before_the_reset_leads(home):
    reply = await open_case(home, "status-ignores-pruning")("/session status", replace(GROUP, id="-1001"))
    assert "maintenance may clear this group away" in str(reply.lines[0])
    assert reply.data["next_loss"] == "maintenance"
    assert commands(reply)[0].startswith("/session policy fix keep")
