"""The native menu, and the requests that picking from it makes."""

import re
from dataclasses import replace

import pytest

from botcmds.adapters.discord.menu import menu
from botcmds.app import COMMANDS
from botcmds.base.chat import Bot, Chat, Sender, Way
from botcmds.base.reply import Button, Reply
from botcmds.base.text import plain
from tests.support.discord import DiscordServer
from tests.support.discord_world import CHANNEL, FORUM, GUILD, HELPER_ROLE, POST, STAFF_ROLE, THREAD, USERS

PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | 1 << 15


def nodes(entries):
    for entry in entries:
        yield entry
        yield from nodes(entry.get("options", []))


def test_every_entry_is_described_in_chinese():
    for node in nodes(menu(COMMANDS)):
        assert re.search("[\u4e00-\u9fff]", node["description_localizations"]["zh-CN"]), node["description"]


async def test_every_command_can_be_picked_with_all_its_options(server, bot, core, listener):
    for command in COMMANDS:
        values = {a.name: a.bounds[0] if a.bounds else (*a.choices, "字")[0] for a in command.arguments}
        await server.pick(bot, command.typed(values))
        request, *_ = await core.next()
        assert request.text == command.typed(values)


async def test_an_outdated_menu_entry_still_reaches_the_core(server, bot, core, listener):
    await server.pick(bot, "/session retired")
    request, *_ = await core.next()
    assert (request.text, request.addressed) == ("/session retired", True)


async def test_commands_are_synced_only_when_they_differ(bot, core, credentials):
    async def syncs_after_a_start():
        async with core.listening(credentials):
            return sum(call.method == "PUT" for call in bot.calls)

    assert await syncs_after_a_start() == 1
    assert await syncs_after_a_start() == 1
    next(node for node in nodes(bot.commands) if node["name"] == "pad").pop("min_value")
    assert await syncs_after_a_start() == 2
    bot.commands[0]["description_localizations"] = None
    assert await syncs_after_a_start() == 3


async def test_no_privileged_intent_is_asked_for(bot, listener):
    identify = await bot.handshakes.wait_for()
    assert identify["d"]["intents"] & PRIVILEGED_INTENTS == 0


@pytest.mark.parametrize(
    ("where", "chat"),
    [
        ("dm", Chat("discord", USERS["member"], False)),
        ("group", Chat("discord", CHANNEL, True, guild=GUILD)),
        ("thread", Chat("discord", CHANNEL, True, THREAD, guild=GUILD)),
        ("post", Chat("discord", FORUM, True, POST, guild=GUILD)),
    ],
)
async def test_the_chat_is_named_as_openclaw_names_it(server, bot, core, listener, where, chat):
    interaction = await server.pick(bot, "/session status", where, "member", locale="zh-CN")
    request, *_ = await core.next()
    assert request.chat == replace(chat, way=Way.COMPANION)
    assert (request.event_id, request.locale) == (interaction.payload["id"], "zh-CN")


async def test_roles_and_rights_are_those_of_whoever_pressed(server, bot, core, listener):
    core.reply = Reply([plain("Sure?")], buttons=[Button(plain("Yes"), "/session confirm 7")])
    await server.pick(bot, "/session resume", "thread", "admin")
    asked, *_ = await core.next()
    await server.press(bot, await bot.next_sent(), "/session confirm 7", "member")
    pressed, *_ = await core.next()
    assert asked.sender == Sender(USERS["admin"], "admin", role_ids=(STAFF_ROLE,), is_admin=True)
    assert pressed.sender == Sender(USERS["member"], "member", role_ids=(HELPER_ROLE,), is_admin=False)
    assert (pressed.text, pressed.chat) == ("/session confirm 7", asked.chat)


async def test_accounts_with_different_roots_share_a_process(server, bot, core, listener):
    async with DiscordServer() as other:
        second = other.add_bot()
        async with core.listening(Bot("discord", "work", second.token, api_root=other.api_root)):
            for each_server, each_bot, account in ((other, second, "work"), (server, bot, "default")):
                await each_server.pick(each_bot, "/session status")
                request, *_ = await core.next()
                assert request.chat.account == account
    assert len(bot.sent) == len(second.sent) == 1
