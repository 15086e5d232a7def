from dataclasses import replace

import pytest
from discord import Permissions

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import plain
from botcmds.core.platforms import PlatformError
from tests.support.discord_world import (
    CHANNEL,
    FORUM,
    FOUNDER,
    GUILD,
    HELPER_ROLE,
    POST,
    THREAD,
    USERS,
)

MEMBER = Sender(USERS["member"])
IN_THREAD = Chat("discord", CHANNEL, True, THREAD, guild=GUILD, way=Way.BRIDGE)
QUESTION = Reply([plain("Sure?")], buttons=[Button(plain("Yes"), "/session confirm 7")])
LOGIN = ["/users/@me", "/oauth2/applications/@me"]
MANAGE_CHANNELS = str(Permissions(manage_channels=True).value)


@pytest.mark.parametrize(
    ("given", "parent", "thread"),
    [
        ((CHANNEL, None), CHANNEL, None),
        ((THREAD, None), CHANNEL, THREAD),
        ((CHANNEL, THREAD), CHANNEL, THREAD),
        ((POST, None), FORUM, POST),
    ],
)
async def test_a_bridge_request_gets_its_parent_guild_and_roles(outbox, given, parent, thread):
    chat = Chat("discord", given[0], True, given[1], way=Way.BRIDGE)
    request = await outbox.complete(Request("/session status", chat, MEMBER))
    assert request.chat == replace(chat, id=parent, thread=thread, guild=GUILD)
    assert request.sender.role_ids == (HELPER_ROLE,)


async def test_a_threads_parent_is_found_without_a_sender(bot, outbox):
    assert await outbox.locate(Chat("discord", THREAD, True, way=Way.BRIDGE)) == IN_THREAD


async def test_the_channel_is_remembered_but_roles_are_not(server, bot, outbox):
    request = Request("/session status", IN_THREAD, MEMBER)
    await outbox.complete(request)
    server.world.roles.clear()
    assert (await outbox.complete(request)).sender.role_ids == ()
    assert sum(call.path == f"/channels/{THREAD}" for call in bot.calls) == 1


@pytest.mark.parametrize(
    ("user", "overwrites", "expected"),
    [
        (FOUNDER, [], True),
        (USERS["admin"], [], True),
        (MEMBER.id, [], False),
        (MEMBER.id, [(GUILD, "deny"), (HELPER_ROLE, "allow")], True),
        (MEMBER.id, [(MEMBER.id, "deny"), (HELPER_ROLE, "allow")], False),
        (USERS["stranger"], [(HELPER_ROLE, "allow")], False),
    ],
)
async def test_admins_follow_roles_and_the_parents_overwrites(server, outbox, user, overwrites, expected):
    server.world.channels[CHANNEL]["permission_overwrites"] = [
        {"id": id_, "type": int(id_ == MEMBER.id), "allow": "0", "deny": "0", side: MANAGE_CHANNELS}
        for id_, side in overwrites
    ]
    assert await outbox.is_admin(IN_THREAD, Sender(user)) is expected


async def test_a_failed_look_up_raises(outbox):
    with pytest.raises(PlatformError, match="404: Unknown Channel"):
        await outbox.is_admin(replace(IN_THREAD, id="1"), MEMBER)


@pytest.mark.parametrize("is_group", [True, False])
async def test_an_id_that_is_no_number_is_named(outbox, is_group):
    with pytest.raises(PlatformError, match="'general' is not a Discord id"):
        await outbox.responder(Chat("discord", "general", is_group)).send(QUESTION)


async def test_on_the_assistants_bot_buttons_become_commands_and_nothing_else_is_touched(bot, outbox):
    await outbox.responder(IN_THREAD, reply_to="5").send(QUESTION)
    (sent,) = bot.sent
    assert (sent.content, sent.buttons, sent.where) == ("Sure?\nYes: `/session confirm 7`", [], "thread")
    assert sent.body["message_reference"]["message_id"] == 5
    assert sent.body["allowed_mentions"] == {"parse": [], "replied_user": False}
    assert [call.path for call in bot.calls] == [*LOGIN, f"/channels/{THREAD}/messages"]
    assert not bot.handshakes


async def test_a_notice_reaches_a_stored_dm(server, bot, outbox):
    stored = Chat("discord", MEMBER.id, False, way=Way.COMPANION).dumps()
    responder = outbox.responder(Chat.loads(stored))
    await responder.edit(await responder.send(QUESTION), Reply([plain("Done")]))
    assert [(sent.buttons, sent.is_edit) for sent in bot.sent] == [
        (["/session confirm 7"], False),
        ([], True),
    ]
    assert bot.sent[0].message["channel_id"] == server.world.dm(bot.id, MEMBER.id)["id"]


async def test_a_missing_permission_to_attach_is_named(bot, outbox):
    bot.faults.append(403)
    await outbox.responder(IN_THREAD).send(
        Reply([plain("Report")], files=[Attachment("a", b"a", "text/csv")])
    )
    assert bot.sent[0].content == "Report"
    assert "Attach Files" in bot.sent[1].content


async def test_a_retried_upload_is_whole_and_keeps_its_nonce(bot, outbox):
    bot.faults.append(429)
    await outbox.responder(IN_THREAD).send(
        Reply([plain("Report")], files=[Attachment("a", b"abc", "text/csv")])
    )
    first, second = bot.calls[len(LOGIN) :]
    assert first == second
    assert (second.files, second.body["enforce_nonce"]) == ({"a": b"abc"}, True)


async def test_check_changes_nothing(bot, outbox):
    assert [check.ok for check in await outbox.check()] == [True]
    assert {call.method for call in bot.calls} == {"GET"}


@pytest.mark.parametrize("token", ["wrong.token.value", "wrong.token\nvalue", "wrong.令牌"])
async def test_check_names_a_bad_token_without_showing_it(core, credentials, token):
    outbox = await core.outbox_of(replace(credentials, secret=token))
    for _ in range(2):
        (check,) = await outbox.check()
        assert not check.ok
        assert "token" in str(check.text)
        assert "wrong" not in str(check.text)
