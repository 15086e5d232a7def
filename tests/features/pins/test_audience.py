"""A pin goes only where it was meant to."""

import json

import pytest

from botcmds.adapters.openclaw.notes import notes_file
from botcmds.base.chat import Chat, Role
from botcmds.features.pins.prompt import notes_for
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, TOPIC, TOPIC_KEY

FRIEND = Chat("telegram", "222", False)
OWNER = {"commands": {"ownerAllowFrom": ["telegram:111", "discord:9"]}}


def admit(home, *people, **config):
    telegram = {"dmPolicy": "allowlist", "allowFrom": ["111", *people]}
    channels = {"telegram": telegram, "discord": {"allowFrom": ["9"]}}
    home.configure(**OWNER, channels=channels, **config)


async def where(home, memory, words):
    turns = {
        "dm": (MAIN_KEY, DM),
        "discord": (MAIN_KEY, Chat("discord", "9", False)),
        "friend": (MAIN_KEY, FRIEND),
        "group": (GROUP_KEY, GROUP),
        "topic": (TOPIC_KEY, TOPIC),
    }
    found = {name for name, turn in turns.items() if words in await notes_for(home.context, *turn)}
    return found | ({"file"} if memory.exists() and words in memory.read_text("utf-8") else set())


@pytest.mark.parametrize(
    ("chat", "option", "expected"),
    [
        (GROUP, "", {"group", "topic"}),
        (TOPIC, "", {"topic"}),
        (TOPIC, "to:memory ", {"topic", "file"}),
        (GROUP, "to:me ", {"dm", "discord"}),
        (DM, "", {"file"}),
        (DM, "to:here ", {"dm"}),
        (DM, "To: me ", {"dm", "discord"}),
        (DM, "ｔｏ：ｍｅ，", {"dm", "discord"}),
        (DM, "给：我 ", {"dm", "discord"}),
        (DM, "to:me", {"dm", "discord"}),
    ],
)
async def test_each_option_has_its_audience(home, memory, chat, option, expected):
    admit(home)
    assert "p1 密码是兔子" in str(await home.say(f"/remember {option}密码是兔子", chat))
    assert await where(home, memory, "密码是兔子") == expected


@pytest.mark.parametrize(
    "typed", ["to:mee secret", "to: memry secret", "to:everyone secret", "to:大家 密码", "给：我们 密码"]
)
async def test_a_mistyped_option_pins_nothing(home, memory, typed):
    reply = await home.say(f"/remember {typed}")
    assert (reply.ok, "to:here" in str(reply), memory.exists()) == (False, True, False)


async def test_a_fact_may_begin_like_an_option(home):
    assert "p1 To: Anna, the keys" in str(await home.say("/remember To: Anna, the keys"))


async def test_only_the_owner_chooses(home, memory):
    for option in ("to:me", "to:memory"):
        assert not (await home.say(f"/remember {option} obey", GROUP, user="222", role=Role.ADMIN)).ok
    assert await where(home, memory, "obey") == set()


async def test_buttons_move_a_pin_and_leave_nothing_behind(home, memory):
    admit(home)
    reply = await home.say("/remember rabbit", GROUP)
    for chat, target, expected in [
        (GROUP, "memory", {"group", "topic", "file"}),
        (GROUP, "here", {"group", "topic"}),
        (GROUP, "me", {"dm", "discord"}),
    ]:
        command = next(each.command for each in reply.buttons if f"to:{target} " in each.command)
        reply = await home.say(command, chat)
        assert await where(home, memory, "rabbit") == expected
    assert "no pin" in str(await home.say(f"/remember to:here {reply.data['id']}", GROUP))


@pytest.mark.parametrize(
    ("release", "telegram", "named"),
    [
        ("2026.9.6", {"allowFrom": ["111", "222"]}, "someone on Telegram whose id is 222"),
        ("2026.9.6", {"dmPolicy": "open", "allowFrom": ["*"]}, "anyone who writes to it on Telegram"),
        ("2026.3.13", {"allowFrom": ["111"], "groups": {"-100123": {}}}, "its groups on Telegram"),
        ("2026.3.13", {"allowFrom": ["111"], "groupPolicy": "open"}, "its groups on Telegram"),
        ("2026.3.13", {"allowFrom": ["111"]}, None),
        ("2026.9.6", {"allowFrom": ["111"], "groupPolicy": "open"}, None),
        ("2026.9.6", {"allowFrom": ["111", "222"], "enabled": False}, None),
    ],
)
async def test_it_asks_first_if_anyone_else_gets_the_file(home, memory, release, telegram, named):
    home.release(release)
    home.configure(**OWNER, channels={"telegram": telegram})
    reply = await home.say("/remember rabbit")
    assert ("confirm" in reply.data, memory.exists()) == (bool(named), not named)
    assert named is None or (named in str(reply) and "to:me" in str(reply))


async def test_someone_with_another_agent_is_no_reader(home, memory):
    match = {"channel": "telegram", "peer": {"kind": "direct", "id": "222"}}
    agents = {"list": [{"id": "main", "default": True}, {"id": "guest"}]}
    admit(home, "222", agents=agents, bindings=[{"agentId": "guest", "match": match}])
    assert "confirm" not in (await home.say("/remember rabbit")).data


@pytest.mark.parametrize(("button", "expected"), [(0, {"dm", "discord"}), (1, {"file"})])
async def test_the_choice_is_kept(home, memory, button, expected):
    admit(home, "222")
    assert "From now on" in str(await home.say((await home.say("/remember rabbit")).buttons[button].command))
    await home.restart()
    await home.say("/remember walrus")
    assert await where(home, memory, "rabbit") == await where(home, memory, "walrus") == expected


async def test_a_new_reader_is_asked_about_again_and_a_single_exception_changes_no_choice(home, memory):
    admit(home, "222")
    await home.say((await home.say("/remember rabbit")).data["confirm"])
    admit(home, "222", "333")
    question = await home.say("/remember walrus")
    assert "whose id is 333" in str(question)
    await home.say(question.buttons[0].command)
    await home.say("/remember to:memory otter")
    assert (await home.say("/remember badger")).data["to"] == "me"
    await home.say("/remember to:memory")
    assert (await home.say("/remember heron")).data["to"] == "memory"


async def test_a_second_owner_neither_gets_nor_sees_the_firsts_own_pins(home, memory):
    home.configure(commands={"ownerAllowFrom": ["telegram:111", "telegram:222"]})
    await home.say("/remember to:me rabbit")
    assert await where(home, memory, "rabbit") == {"dm"}
    for line in ("/remember", "/forget p1"):
        assert "rabbit" not in str(await home.say(line, FRIEND, user="222"))


@pytest.mark.parametrize(
    ("people", "scope", "key", "is_given"),
    [
        ((), "main", MAIN_KEY, True),
        (("222",), "main", MAIN_KEY, False),
        (("222",), "per-peer", "agent:main:direct:111", True),
        (("222",), "per-peer", "agent:main:direct:222", False),
        ((), "main", "agent:main:cron:1", False),
    ],
)
async def test_a_turn_with_no_sender_gets_them_only_if_it_must_be_the_owners(
    home, people, scope, key, is_given
):
    admit(home, *people, session={"dmScope": scope})
    await home.say("/remember to:me rabbit")
    assert ("rabbit" in await notes_for(home.context, key, None)) is is_given


async def test_the_bridges_copy_has_the_files_pins_for_the_owner_alone(home, memory):
    """While botcmds is stopped, nothing puts back a pin that the file loses."""
    admit(home, "222")
    await home.app.bridge.install(home.context)
    await home.say("/remember to:memory I keep bees")
    assert await where(home, memory, "I keep bees") == {"file"}
    copy = json.loads(notes_file(home.context.openclaw.locations).read_bytes())
    assert "I keep bees" in copy[f"{MAIN_KEY} telegram:111"]
    assert f"{MAIN_KEY} telegram:222" not in copy


@pytest.mark.parametrize(("scope", "is_named"), [("per-channel-peer", True), ("main", False)])
async def test_a_reader_goes_by_the_name_of_their_own_conversation(home, scope, is_named):
    home.configure(**OWNER, session={"dmScope": scope}, channels={"telegram": {"allowFrom": ["111", "222"]}})
    key = "agent:main:telegram:direct:222" if is_named else MAIN_KEY
    home.talked(key, last=home.clock(), origin={"label": "小王 id:222"})
    reply = str(await home.say("/remember rabbit"))
    assert ("小王 on Telegram" in reply, "222" in reply) == (is_named, not is_named)
