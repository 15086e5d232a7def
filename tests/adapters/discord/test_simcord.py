"""The adapter against simcord, a Discord that someone else wrote."""

import discord
import pytest

from botcmds.adapters.discord.listener import Companion
from botcmds.adapters.discord.outbox import DiscordOutbox
from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import plain

BOT = Bot("discord", "default", "unused")


@pytest.fixture
async def simcord_bot(core):
    return Companion(core, BOT, lambda: None)


@pytest.fixture
def env(core, simcord_env):
    core.outboxes[BOT] = DiscordOutbox(BOT, simcord_env.bot)
    return simcord_env


@pytest.fixture
def guild(env):
    return env.create_guild()


@pytest.fixture
def channel(guild):
    return guild.create_text_channel("general")


@pytest.fixture
def member(env, guild):
    return guild.add_member(env.create_user("member"))


async def test_a_personal_reply_is_ephemeral_and_its_button_comes_back(core, channel, member):
    core.reply = Reply([plain("Sure?")], buttons=[Button(plain("Yes"), "/session confirm 7")], personal=True)
    result = await member.slash(channel, "session policy set", target="dm", rule="idle 7d")
    assert (result.response.content, result.ephemeral, result.deferred) == ("Sure?", True, False)
    await member.click(result.response, label="Yes")
    assert [request.text for request, *_ in core.served] == [
        "/session policy set dm idle 7d",
        "/session confirm 7",
    ]


async def test_progress_pages_and_files(core, channel, member):
    await member.slash(channel, "probe run", turns=5, pad=0, opening="你好")
    request, responder, message = await core.next()
    await responder.edit(message, Reply([plain("5 of 5")]))
    await responder.send(Reply([plain("a" * 1500)] * 2, files=[Attachment("report.md", b"a", "text/plain")]))
    assert request.text == "/probe run 5 pad:0 你好"
    assert [each.content for each in channel.history()] == ["5 of 5", "a" * 1500, "a" * 1500]
    assert channel.last_message.attachments[0].filename == "report.md"


async def test_a_dm_and_a_later_notice(env, core):
    user = env.create_user("owner")
    await user.slash("remember", fact="@everyone likes *tea*")
    request, *_ = await core.next()
    assert (request.text, request.chat.id) == ("/remember @everyone likes *tea*", str(user.id))
    await core.outboxes[BOT].responder(request.chat).send(Reply([plain("notice")]))
    assert user.dm_channel.last_message.content == "notice"


@pytest.mark.parametrize("kind", ["thread", "post"])
async def test_both_halves_agree_on_threads_roles_and_rights(env, core, guild, member, kind):
    role = guild.create_role("moderators")
    moderator = guild.add_member(env.create_user("moderator"), roles=[role])
    if kind == "thread":
        parent = guild.create_text_channel("general")
        await env.settle()
        await env.bot.get_channel(parent.id).create_thread(name="a", type=discord.ChannelType.public_thread)
    else:
        parent = guild.create_forum_channel("questions")
        await env.settle()
        await env.bot.get_channel(parent.id).create_thread(name="a", content="first")
    await env.bot.get_channel(parent.id).set_permissions(
        env.bot.get_guild(guild.id).get_role(role.id), manage_channels=True
    )
    (thread,) = parent.threads
    outbox = core.outboxes[BOT]
    for person, is_admin in ((moderator, True), (member, False)):
        await person.slash(thread, "session status")
        heard, *_ = await core.next()
        bare = Chat("discord", str(thread.id), True, way=Way.COMPANION)
        completed = await outbox.complete(Request(heard.text, bare, Sender(str(person.id))))
        assert (heard.chat.id, heard.chat.thread) == (str(parent.id), str(thread.id))
        assert completed.chat == heard.chat
        assert completed.sender.role_ids == heard.sender.role_ids == ((str(role.id),) if is_admin else ())
        assert await outbox.is_admin(heard.chat, heard.sender) is heard.sender.is_admin is is_admin
