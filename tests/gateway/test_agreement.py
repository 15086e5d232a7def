"""botcmds' reading of a config, against what the real gateway does with it."""

import json
import re

import pytest

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.cli.checks import examine
from botcmds.core.access import owners
from botcmds.openclaw.channels.admission import admits
from tests.support.bridged import bridged
from tests.support.gateway import RealGateway, merged
from tests.support.telegram import User, dm, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]

OPEN = {"requireMention": False}
GATEWAY = {
    "start": False,
    "env": {"TZ": "America/Santiago"},
    "config": {
        "session": {"dmScope": "per-channel-peer", "identityLinks": {"Li": ["telegram:112"]}},
        "accessGroups": {"team": {"type": "message.senders", "members": {"telegram": ["112"]}}},
        "commands": {"ownerAllowFrom": ["telegram:111"]},
        "channels": {
            "telegram": {
                "allowFrom": ["111", "accessGroup:team"],
                "groupPolicy": "allowlist",
                "groups": {
                    "*": None,
                    "-1001": OPEN,
                    "-1002": OPEN | {"groupPolicy": "open"},
                    "-1003": OPEN | {"allowFrom": ["113"], "topics": {"5": {"enabled": False}}},
                },
            }
        },
    },
}
IDLE = {"mode": "idle", "idleMinutes": 5}
CONFIGS = [
    {"session": {"reset": {"mode": "none"}}},
    {"session": {"resetByType": {"dm": IDLE}}},
    {"session": {"resetByType": {"channel": IDLE}}},
    {"session": {"idleMinutes": 90}},
    {"session": {"resetByChannel": {"Lark": {}}, "reset": {"atHour": 0}}},
    {"session": {"reset": {"idleMinutes": "5"}}},
    {"session": {"reset": IDLE | {"timezone": "UTC"}}},
    {"sessions": {}},
    {"agents": {"defaults": {"reset": IDLE}}},
    {"messages": {"queue": {"debounceMs": 5}}},
    {"messages": {"queue": {"byChannel": {"feishu": "steer"}}}},
]


@pytest.mark.releases("new", "old")
async def test_what_botcmds_calls_rejected_is_what_the_release_rejects(gateway):
    original, app = gateway.config_path.read_bytes(), App(gateway.env)
    try:
        for changes in CONFIGS:
            gateway.config_path.write_text(
                json.dumps(merged(gateway.base_config(), changes)), encoding="utf-8"
            )
            is_rejected = any(
                finding.rejected for finding in (await app.context.openclaw.view()).validated().findings
            )
            validated = await gateway.cli("config", "validate")
            assert is_rejected == bool(validated.returncode), (changes, validated.stdout, validated.stderr)
    finally:
        gateway.config_path.write_bytes(original)
        await app.close()


@pytest.mark.releases("old")
async def test_an_edit_under_a_running_old_gateway_is_noticed(gateway):
    original, app = gateway.config_path.read_bytes(), App(gateway.env)
    gateway.write_config({})
    await gateway.start()
    try:
        assert not (await app.context.openclaw.view()).is_newer_than_gateway()
        gateway.write_config({"session": {"reset": IDLE}})
        assert (await app.context.openclaw.view()).is_newer_than_gateway()
    finally:
        await gateway.stop()
        gateway.config_path.write_bytes(original)
        await app.close()


async def test_pairing_admits_to_a_dm_and_an_unlisted_group_stays_closed(gateway):
    telegram = {"dmPolicy": "pairing", "groupPolicy": None, "groups": None, "groupAllowFrom": ["114"]}
    config = {"channels": {"defaults": {"groupPolicy": "open"}, "telegram": telegram}, "commands": None}
    user, chat, sender = User(114), Chat("telegram", "114", False), Sender("114")
    await gateway.stop()
    # A home of its own, as approving a pairing rewrites the config.
    async with RealGateway(config=config) as gateway:
        app = App(gateway.env)
        challenge = await gateway.turn("let me in", user=user)
        assert not admits((await app.context.openclaw.view()), chat, sender)
        code = re.search(r"approve telegram (\w+)", str(challenge.reply))[1]
        assert (await gateway.cli("pairing", "approve", "telegram", code)).returncode == 0
        assert admits((await app.context.openclaw.view()), chat, sender)
        assert owners(app.settings, (await app.context.openclaw.view()), "telegram", "default") == ["114"]
        assert not admits((await app.context.openclaw.view()), Chat("telegram", "-1009", True), sender)
        gateway.telegram.say("@assistant_bot in a group", supergroup(-1009), user=user, to=gateway.bot)
        assert (await gateway.turn("in a DM", user=user)).request
        assert [request for request in gateway.model.requests if "in a group" in request.prompt] == []
        await app.close()


async def test_botcmds_admits_and_routes_as_the_gateway_does(gateway):
    people = [User(111), User(112), User(113)]
    rooms = [supergroup(-1001), supergroup(-1002), topic(4, -1003), topic(5, -1003), supergroup(-1004)]
    async with bridged(gateway, BOTCMDS_OPENCLAW_VERSION="", TZ="UTC") as app:
        expected, view = set(), (await app.context.openclaw.view())
        for user in people:
            for place in (dm(user), *rooms):
                thread = str(place.topic) if place.topic else None
                chat = Chat("telegram", str(place.id), place.id < 0, thread, way=Way.COMPANION)
                text, sender = f"from {user.id} in {place.id} {place.topic}.", Sender(str(user.id))
                if not admits(view, chat, sender):
                    gateway.telegram.say(text, place, user=user, to=gateway.bot)
                    continue
                expected.add(text)
                assert (await gateway.turn(text, place, user=user)).request
                assert (await app.answer(Request("/session status", chat, sender))).data["state"] == "active"
        await gateway.turn("the last word")
        prompts = [request.prompt for request in gateway.model.requests]
        assert len(expected) == 8
        assert len(prompts) == len(expected) + 1, "the gateway answered someone whom botcmds would refuse"
        view = await app.context.openclaw.view()
        assert (view.version, str(view.zone)) == ((2026, 9, 6), "America/Santiago")
        assert view.workspace("main") == gateway.workspace


async def test_doctor_finds_nothing_wrong_with_a_working_set_up(gateway):
    async with bridged(gateway) as app:
        report = await examine(app)
    assert [(result.area, str(result.text)) for result in report.results if result.status == "failed"] == []
    assert {"gateway", "bridge", "telegram", "owner"} <= {result.area for result in report.results}
