"""Who may do what: every command, against every role, chat type and way in."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from botcmds.app import COMMANDS
from botcmds.base.chat import Chat, Role, Sender, Way
from botcmds.cli.checks import examine
from botcmds.core.access import names_owner, owners
from botcmds.openclaw.channels.owners import openclaw_owners
from tests.support.home import DM, GROUP, NEW, OLD, OWNER, TOPIC

STRANGER, MEMBER, ADMIN = "444", "333", "222"
TELEGRAM = {"dmPolicy": "allowlist", "allowFrom": [OWNER, ADMIN, MEMBER], "groups": {GROUP.id: {}}}
# Written out, not taken from the command table, so that a slip there shows here.
NEEDS = {
    Role.MEMBER: [
        *("session status", "session policy", "session why", "session log", "session help"),
        *("session resume at 0", "session resume off", "session autorecall"),
        *("session notify", "session confirm abc", "remember", "recall tea"),
    ],
    Role.ADMIN: [
        *("session policy idle 5m", "session policy default", "session resume", "session notify on"),
        *("session resume 2", "session resume list", "session autorecall on", "session autorecall off"),
        *(
            "remember tea",
            "forget p1",
            "probe",
            "probe again",
            "probe stop",
            "probe last",
            "probe compare",
            "probe overnight",
        ),
    ],
    Role.OWNER: [
        *("session policy set dm never", "session policy preset heavy", "session policy queue steer"),
        *(
            "session policy fix keep 90d",
            "session policy undo",
            "session all",
            "probe memory tea",
            "probe 5 expect:yes Say yes",
        ),
    ],
}


def is_refused(reply):
    return any(finding.startswith("needs-") for finding in reply.data.get("findings", ()))


async def say(home, text, chat, user):
    return await home.say(text, chat if chat.is_group else replace(chat, id=user), user=user, role=None)


def test_the_table_covers_every_command():
    lines = [line for lines in NEEDS.values() for line in lines]
    assert [c.path for c in COMMANDS if not any(f"{line} ".startswith(f"{c.path} ") for line in lines)] == []


@pytest.mark.parametrize("way", Way)
@pytest.mark.parametrize("chat", [DM, GROUP, TOPIC], ids=["dm", "group", "thread"])
@pytest.mark.parametrize("role", Role, ids=lambda role: role.name.lower())
async def test_every_command_for_every_role(home, way, chat, role):
    # In a DM, a person is an admin if the conversation is theirs alone.
    session = {"dmScope": "per-peer" if role is Role.ADMIN else "main"}
    home.configure(
        channels={"telegram": TELEGRAM}, commands={"ownerAllowFrom": [f"telegram:{OWNER}"]}, session=session
    )
    sender = Sender([STRANGER, MEMBER, ADMIN, OWNER][role], is_admin=role is Role.ADMIN)
    chat = replace(chat, way=way, id=chat.id if chat.is_group else sender.id)
    claimed = role if way is Way.SHELL and role else None
    someone_else = {"user": "555", "role": Role.ADMIN if chat.is_group else Role.OWNER}
    option = "to:here" if chat.is_group else "to:memory"
    assert (await home.say(f"/remember {option} coffee", chat, **someone_else)).data["id"] == "p1"
    for needed, lines in NEEDS.items():
        for line in lines:
            reply = await home.say(f"/{line}", chat, user=sender, role=claimed)
            is_own_business = role and not chat.is_group and line == "session notify on"
            if line == "forget p1" and role < Role.OWNER and not chat.is_group:
                assert not reply.ok  # The owner's pins are not even named to others.
            elif line in ("probe memory tea", "session all") and chat.is_group:
                assert is_refused(reply)
            else:
                assert is_refused(reply) == (role < needed and not is_own_business), f"/{line}: {reply}"
            assert "botcmds failed" not in str(reply)


async def test_a_refusal_gives_a_would_be_owner_the_line_to_add(home):
    home.configure(channels={"telegram": TELEGRAM})
    assert 'ownerAllowFrom: ["telegram:111"]' in str(await say(home, "/session policy undo", DM, OWNER))


@pytest.mark.parametrize(
    ("allowed", "named", "is_owner"),
    [
        (["tg:111"], [], False),
        ([111, 222], [], False),
        (["*"], [], False),
        (["*", "111"], [], False),
        (["111"], ["discord:111"], False),
        (["*"], ["*"], False),
        (["*"], ["111"], True),
        (["111", "222"], ["Telegram:111"], True),
    ],
)
async def test_who_is_the_owner(home, allowed, named, is_owner):
    home.configure(channels={"telegram": {"allowFrom": allowed}}, commands={"ownerAllowFrom": named})
    assert is_refused(await say(home, "/session policy undo", DM, OWNER)) != is_owner


@pytest.mark.parametrize(
    ("allowed", "named", "owners"),
    [
        (["tg:111", 222], [], ["111", "222"]),
        (["*", "111"], [], []),
        (["111"], ["discord:5"], ["111"]),
        (["111"], ["slack:U1"], []),
        (["111"], ["telegram:222"], ["222"]),
    ],
)
async def test_an_older_release_takes_its_allowlist_for_owners(home, allowed, named, owners):
    home.release(OLD)
    channels = {"telegram": {"allowFrom": allowed}, "discord": {}}
    home.configure(channels=channels, commands={"ownerAllowFrom": named})
    assert openclaw_owners((await home.context.openclaw.view()), "telegram", "default") == owners


@pytest.mark.parametrize(
    ("release", "config", "step"),
    [
        (NEW, {}, 'config: commands: { ownerAllowFrom: ["telegram:ID"] }'),
        (
            NEW,
            {"commands": {"native": True}},
            'inside commands in OpenClaw\'s config: ownerAllowFrom: ["telegram:ID"],',
        ),
        (
            NEW,
            {"commands": {"ownerAllowFrom": ["discord:555"]}},
            'Add "telegram:ID" to the commands.ownerAllowFrom list',
        ),
        (OLD, {"commands": {"ownerAllowFrom": []}}, 'Add "telegram:ID" to the commands.ownerAllowFrom list'),
    ],
)
async def test_the_step_that_makes_an_owner_replaces_nothing(home, release, config, step):
    home.release(release)
    home.configure(channels={"telegram": {"allowFrom": ["*"]}}, **config)
    refusal = str(await say(home, "/session policy undo", DM, OWNER))
    [check] = [result for result in (await examine(home.app)).results if result.area == "owner"]
    assert step.replace("ID", OWNER) in refusal and "555" not in refusal
    assert step.replace("ID", "<id>") in str(check.fix)


async def test_owners_by_allowlist_are_not_displaced_by_the_advice(home):
    home.release(OLD)
    home.configure(channels={"telegram": {"allowFrom": [OWNER], "groupPolicy": "open"}})
    refusal = str(await say(home, "/session policy undo", GROUP, MEMBER))
    assert "owners list in botcmds' settings" in refusal and "ownerAllowFrom" not in refusal


@pytest.mark.parametrize("way", [Way.COMPANION, Way.BRIDGE])
@pytest.mark.parametrize(
    ("lists", "allowed"),
    [
        ({"telegram": ["tg:333"], "*": ["*"]}, [MEMBER]),
        ({"*": [111]}, [OWNER]),
        ({"telegram": []}, []),
        ({"discord": []}, [OWNER, MEMBER]),
        ({"telegram": ["*"]}, [OWNER, MEMBER]),
    ],
)
async def test_the_list_of_who_may_give_commands_binds_all_but_botcmds_own_owners(home, way, lists, allowed):
    home.env["BOTCMDS_OWNERS"] = f"telegram:{ADMIN}"
    home.configure(channels={"telegram": TELEGRAM}, commands={"allowFrom": lists, "ownerAllowFrom": [OWNER]})
    people, chat = (ADMIN, OWNER, MEMBER, STRANGER), replace(GROUP, way=way)
    assert [user for user in people if (await say(home, "/session status", chat, user)).ok] == [
        ADMIN,
        *allowed,
    ]


@pytest.mark.parametrize("way", [Way.COMPANION, Way.BRIDGE])
@pytest.mark.parametrize(
    ("chat", "block", "is_admitted"),
    [
        (GROUP, {"groupPolicy": "disabled", "groups": {GROUP.id: {"groupPolicy": "open"}}}, False),
        (DM, {"allowFrom": [OWNER], "direct": {"*": {"requireTopic": True}}}, False),
        (replace(DM, thread="7"), {"allowFrom": [OWNER], "direct": {"*": {"requireTopic": True}}}, True),
    ],
)
async def test_a_closed_chat_is_closed_on_both_ways_in(home, way, chat, block, is_admitted):
    home.configure(channels={"telegram": block})
    assert is_refused(await say(home, "/session status", replace(chat, way=way), OWNER)) != is_admitted


async def test_pairing_admits_to_dms_only_and_makes_no_owner(home):
    home.configure(channels={"telegram": {}})
    (home.state / "state").mkdir()
    with closing(sqlite3.connect(home.state / "state" / "openclaw.sqlite")) as connection, connection:
        connection.execute("create table channel_pairing_allow_entries (channel_key, account_id, entry)")
        connection.execute("insert into channel_pairing_allow_entries values ('telegram', 'default', '111')")
    assert (await say(home, "/session status", DM, OWNER)).ok
    assert is_refused(await say(home, "/session policy undo", DM, OWNER))
    assert is_refused(await say(home, "/session status", GROUP, OWNER))
    assert is_refused(await say(home, "/session status", DM, STRANGER))


@pytest.mark.parametrize(("release", "is_admitted"), [(OLD, True), ("2026.9.6", False)])
async def test_pairing_files_count_only_on_releases_that_read_them(home, release, is_admitted):
    home.release(release)
    (home.state / "credentials").mkdir()
    (home.state / "credentials" / "telegram-allowFrom.json").write_text(
        json.dumps({"allowFrom": [OWNER]}), "utf-8"
    )
    assert is_refused(await say(home, "/session status", DM, OWNER)) != is_admitted


DISCORD, FEISHU = Chat("discord", "5", True, "7", guild="9"), Chat("feishu", "oc_a", True)


@pytest.mark.parametrize(
    ("chat", "block", "is_admitted"),
    [
        (DM, {"dmPolicy": "open"}, False),
        (DM, {"dmPolicy": "disabled", "allowFrom": ["*"]}, False),
        (DM, {"allowFrom": ["accessGroup:team"]}, True),
        (DM, {"allowFrom": ["accessGroup:missing"]}, False),
        (GROUP, {"groupPolicy": "open"}, True),
        (GROUP, {"groupPolicy": "open", "groups": {"-1": {}}}, False),
        (DM, {"enabled": False, "allowFrom": ["*"], "accounts": {"default": {"enabled": True}}}, False),
        (GROUP, {"allowFrom": [OWNER]}, False),
        (GROUP, {"groupAllowFrom": [OWNER]}, False),
        (GROUP, {"groups": {GROUP.id: {}}, "allowFrom": ["2"], "groupAllowFrom": []}, True),
        (GROUP, {"groups": {"*": {}}}, False),
        (GROUP, {"groups": {GROUP.id: {}}}, True),
        (GROUP, {"groups": {GROUP.id: {}}, "allowFrom": ["2"]}, False),
        (GROUP, {"groups": {GROUP.id: {"groupPolicy": "open"}}, "allowFrom": ["2"]}, True),
        (TOPIC, {"groupPolicy": "open", "groups": {"*": {"topics": {"42": {"enabled": False}}}}}, False),
        (TOPIC, {"groupPolicy": "open", "groups": {"*": {"topics": {"42": {"allowFrom": ["2"]}}}}}, False),
        (DISCORD, {}, False),
        (DISCORD, {"guilds": {"9": {}}}, True),
        (DISCORD, {"guilds": {"9": {"channels": {"5": {}}}}}, True),
        (DISCORD, {"guilds": {"9": {"channels": {"6": {}}}}}, False),
        (DISCORD, {"guilds": {"9": {"users": ["2"], "roles": ["88"]}}}, True),
        (DISCORD, {"guilds": {"9": {"users": ["111"], "channels": {"5": {"users": ["2"]}}}}}, False),
        (DISCORD, {"guilds": {"9": {"roles": ["*"]}}}, True),
        (DISCORD, {"guilds": {"9": {"roles": ["77"]}}}, False),
        (DISCORD, {"guilds": {"*": {}}}, True),
        (DISCORD, {"guilds": {"9": {"channels": {"*": {}, "staff": {"users": ["2"]}}}}}, False),
        (FEISHU, {"groupAllowFrom": ["oc_a"]}, True),
        (FEISHU, {"groups": {"*": {}}}, False),
        (FEISHU, {"groups": {"oc_a": {}}, "groupSenderAllowFrom": ["ou_b"]}, False),
    ],
)
async def test_admission_follows_openclaws_rules(home, chat, block, is_admitted):
    team = {"type": "message.senders", "members": {"telegram": [OWNER]}}
    unused = {"groupPolicy": "open"}
    home.configure(channels={chat.channel: block, "defaults": unused}, accessGroups={"team": team})
    reply = await home.say("/session status", chat, user=Sender(OWNER, role_ids=("88",)), role=None)
    assert reply.ok == is_admitted


@pytest.mark.parametrize(
    ("chat", "block", "admitted_on"),
    [
        (DM, {"allowFrom": ["2"], "accounts": {"default": {"allowFrom": ["*"]}}}, "2026.3.13"),
        (GROUP, {"groupPolicy": "open", "accounts": {"default": {}}}, NEW),
        (GROUP, {"groups": {GROUP.id: {}}, "accounts": {"default": {"groups": {}}}}, NEW),
        (DISCORD, {"groupPolicy": "open", "accounts": {"default": {}}}, NEW),
        (FEISHU, {"groups": {"oc_a": {}}}, NEW),
    ],
)
@pytest.mark.parametrize("release", ["2026.3.13", NEW])
async def test_admission_that_differs_by_release(home, chat, block, admitted_on, release):
    home.release(release)
    home.configure(channels={chat.channel: block})
    assert (await say(home, "/session status", chat, OWNER)).ok == (release == admitted_on)


@pytest.mark.parametrize(("rule", "is_admitted"), [("roles", True), ("users", False)])
async def test_the_bridge_leaves_discord_roles_to_the_gateway(home, rule, is_admitted):
    home.configure(channels={"discord": {"guilds": {"9": {rule: ["88"]}}}})
    assert (await say(home, "/session status", replace(DISCORD, way=Way.BRIDGE), MEMBER)).ok == is_admitted


async def test_a_leftover_pairing_does_not_count_against_an_allowlists_owner(home):
    home.release(OLD)
    home.configure(channels={"telegram": {"dmPolicy": "allowlist", "allowFrom": [OWNER]}})
    (home.state / "credentials").mkdir()
    (home.state / "credentials" / "telegram-allowFrom.json").write_bytes(b'{"allowFrom": ["222"]}')
    assert not is_refused(await say(home, "/session policy undo", DM, OWNER))


async def test_on_a_channel_without_an_adapter_only_the_owner_is_an_admin(home):
    home.configure(commands={"ownerAllowFrom": ["slack:U1"]})
    chat = Chat("slack", "C1", True, way=Way.BRIDGE)
    assert (await say(home, "/session status", chat, "U2")).ok
    assert is_refused(await say(home, "/session policy idle 5m", chat, "U2"))
    assert (await say(home, "/session policy idle 5m", chat, "U1")).ok


async def test_a_broken_config_tells_a_stranger_nothing_and_the_owner_where(home):
    home.configure(channels={"telegram": {"allowFrom": [OWNER]}}, commands={"ownerAllowFrom": [OWNER]})
    await say(home, "/session status", DM, OWNER)
    home.config_path.write_bytes(b"{ half")
    assert "config" not in str(await say(home, "/session status", DM, STRANGER))
    assert str(home.config_path) in str(await say(home, "/session status", DM, OWNER))


async def test_an_unlinked_person_is_never_shown_a_conversation_by_guess(home):
    home.configure(channels={"feishu": {"groupPolicy": "open", "groupSessionScope": "group_sender"}})
    reply = await home.say("/session status", FEISHU, user=Sender("ou_x", unlinked=True), role=None)
    assert (reply.ok, "ou_x = " in str(reply)) == (False, True)


@pytest.mark.parametrize("is_in_settings", [True, False])
async def test_an_owner_may_be_written_with_a_space(home, is_in_settings):
    entry = f"Telegram: {OWNER}"
    home.env["BOTCMDS_OWNERS"] = entry if is_in_settings else ""
    home.configure(commands={"ownerAllowFrom": [] if is_in_settings else [entry]})
    settings, view = home.context.settings, await home.context.openclaw.view()
    if is_in_settings:
        assert owners(replace(settings, owners=(entry,)), view, "telegram", "default") == [OWNER]
    assert owners(settings, view, "telegram", "default") == [OWNER]
    assert names_owner(settings, view, DM, Sender(OWNER))
