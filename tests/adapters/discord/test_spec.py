"""Every kind of request that the adapter makes, checked against Discord's own OpenAPI description."""

import json
import os
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import plain
from tests.support.discord import Call
from tests.support.discord_world import CHANNEL, THREAD, USERS

FULL = Reply(
    [plain("a" * 1500)] * 2,
    buttons=[Button(plain("Stop"), "/probe stop")],
    files=[Attachment("report.md", b"a", "text/markdown")],
)


@pytest.fixture(scope="module")
def spec():
    if not (folder := os.environ.get("BOTCMDS_TEST_SPECS")):
        pytest.skip("set BOTCMDS_TEST_SPECS to a folder that holds discord-openapi.json")
    return json.loads((Path(folder) / "discord-openapi.json").read_bytes())


def ids_as_text(body):
    """discord.py writes ids as numbers. Discord takes both, but its description names only strings."""
    return json.loads(re.sub(r'("(?:\w+_)?id": )(\d+)', r'\1"\2"', json.dumps(body)))


def validate(spec, call):
    """Returns the operation's id."""
    templates = [path for path in spec["paths"] if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), call.path)]
    operation = spec["paths"][min(templates, key=lambda path: path.count("{"))][call.method.lower()]
    assert set(call.query) <= {parameter["name"] for parameter in operation.get("parameters", [])}
    if call.body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        Draft202012Validator({**schema, "components": spec["components"]}).validate(ids_as_text(call.body))
    return operation["operationId"]


def test_the_check_can_fail(spec):
    button = {"type": 2, "style": 2, "custom_id": "x" * 101}
    body = {"components": [{"type": 1, "components": [button]}]}
    with pytest.raises(ValidationError):
        validate(spec, Call("POST", "/channels/1/messages", {}, body, {}))


async def test_every_request_follows_the_spec(spec, server, bot, core, listener, outbox, monkeypatch):
    core.reply = Reply(FULL.lines[:1], buttons=FULL.buttons, files=FULL.files, personal=True)
    await server.pick(bot, "/probe", "group")
    _, responder, message = await core.next()
    await responder.edit(message, FULL)

    monkeypatch.setattr("botcmds.adapters.discord.interaction.DEFER_AFTER", 0)
    core.release.clear()
    before = len(bot.calls)
    await server.pick(bot, "/probe", "group")
    await bot.calls.wait_for(since=before)
    core.release.set()
    await core.next()

    sender = Sender(USERS["admin"])
    in_thread = Chat("discord", CHANNEL, True, THREAD, way=Way.BRIDGE)
    for chat in (in_thread, Chat("discord", sender.id, False, way=Way.COMPANION)):
        responder = outbox.responder(chat, reply_to=message)
        await responder.edit(await responder.send(FULL), FULL)
    await outbox.complete(Request("/probe", in_thread, sender))
    await outbox.is_admin(in_thread, sender)
    await outbox.check()

    assert {validate(spec, call) for call in bot.calls} == {
        *("get_my_user", "get_my_oauth2_application", "get_bot_gateway", "list_my_guilds"),
        *("list_application_commands", "bulk_set_application_commands", "create_interaction_response"),
        *("execute_webhook", "update_webhook_message"),
        *("update_original_webhook_message", "delete_original_webhook_message"),
        *("create_dm", "create_message", "update_message", "get_channel", "get_guild", "get_guild_member"),
    }
