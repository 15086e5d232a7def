"""How an interaction is answered: at once, deferred, and after its token has died."""

import asyncio

import pytest

from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import plain

REPORT = Attachment("探测 report.md", "轮次".encode(), "text/markdown")


def said(text, **fields):
    return Reply([plain(text)], **fields)


def is_callback(call):
    return call.path.endswith("/callback")


def standing(server):
    return [(message["content"], bool(message["flags"])) for message in server.messages.values()]


@pytest.mark.parametrize(
    ("where", "personal", "hidden"), [("group", True, True), ("group", False, False), ("dm", True, False)]
)
async def test_a_ready_reply_takes_one_call(server, bot, core, listener, where, personal, hidden):
    core.reply = said("ready", personal=personal, files=[REPORT])
    await server.pick(bot, "/session status", where)
    sent = await bot.next_sent()
    assert (sent.content, sent.hidden, sent.files) == ("ready", hidden, {REPORT.name: REPORT.content})
    assert [call.body["type"] for call in bot.calls if is_callback(call)] == [4]


@pytest.mark.parametrize("personal", [True, False])
@pytest.mark.parametrize("command", ["/session status", "/remember"])
async def test_after_deferring_the_reply_decides_who_sees_it(
    server, bot, core, listener, defer_at_once, command, personal
):
    core.reply = said("late", personal=personal)
    await server.pick(bot, command, "group")
    assert (await bot.calls.wait_for(is_callback)).body["type"] == 5
    core.release.set()
    await core.next()
    assert standing(server) == [("late", personal)]


async def test_a_deferred_command_with_no_answer_leaves_nothing_waiting(
    server, bot, core, listener, defer_at_once
):
    core.reply = None
    await server.pick(bot, "/remember", "group")
    await bot.calls.wait_for(is_callback)
    core.release.set()
    await bot.calls.wait_for(lambda call: call.method == "DELETE")
    assert standing(server) == []


async def test_every_page_of_a_personal_reply_is_hidden(server, bot, core, listener):
    core.reply = Reply([plain("a" * 1500)] * 3, personal=True)
    await server.pick(bot, "/session log", "group")
    await core.next()
    assert standing(server) == [("a" * 1500, True)] * 3


async def test_progress_replaces_the_message_and_its_buttons(server, bot, core, listener):
    core.reply = said("0 of 2", buttons=[Button(plain("Stop"), "/probe stop")])
    await server.pick(bot, "/probe", "thread")
    _, responder, message = await core.next()
    await responder.edit(message, said("2 of 2"))
    await responder.send(said("result"))
    assert [(sent.content, sent.is_edit, sent.buttons) for sent in bot.sent] == [
        ("0 of 2", False, ["/probe stop"]),
        ("2 of 2", True, []),
        ("result", False, []),
    ]


async def test_work_that_outlives_the_token_and_the_connection_still_reports(server, bot, core, listener):
    interaction = await server.pick(bot, "/probe", "thread")
    _, responder, message = await core.next()
    listener.cancel()
    await asyncio.wait([listener])
    interaction.expired = True
    await responder.edit(message, said("progress"))
    await responder.send(said("result", files=[REPORT]))
    assert [(sent.content, sent.where, sent.is_edit, list(sent.files)) for sent in bot.sent[1:]] == [
        ("progress", "thread", True, []),
        ("result", "thread", False, [REPORT.name]),
    ]


async def test_a_late_personal_reply_goes_to_the_askers_dm(server, bot, core, listener):
    core.reply = said("working", personal=True)
    interaction = await server.pick(bot, "/probe memory tea", "group")
    _, responder, message = await core.next()
    interaction.expired = True
    await responder.edit(message, said("progress", personal=True))
    await responder.send(said("secret", personal=True))
    assert [(sent.content, sent.where) for sent in bot.sent[1:]] == [("secret", "dm")]


async def test_a_token_past_its_life_is_not_tried(server, bot, core, listener, monkeypatch):
    monkeypatch.setattr("botcmds.adapters.discord.interaction.TOKEN_LIFE", 0)
    interaction = await server.pick(bot, "/probe", "group")
    assert (await bot.next_sent()).where == "group"
    assert not any(interaction.payload["token"] in call.path for call in bot.calls)


@pytest.mark.parametrize("status", [429, 500])
async def test_a_passing_fault_delays_the_reply(server, bot, core, listener, status):
    bot.faults.append(status)
    await server.pick(bot, "/session status")
    await core.next()
    assert standing(server) == [("done", False)]


async def test_a_file_over_the_limit_does_not_lose_the_text(server, bot, core, listener):
    server.upload_limit = 1
    core.reply = said("verdict", files=[REPORT])
    await server.pick(bot, "/probe last")
    await core.next()
    verdict, note = bot.sent
    assert (verdict.content, verdict.files) == ("verdict", {})
    assert REPORT.name in note.content
    assert "upload limit" in note.content


async def test_no_page_can_ping_whichever_way_it_goes(server, bot, core, listener):
    core.reply = long = Reply([plain("@everyone " * 150)] * 2)
    interaction = await server.pick(bot, "/probe", "group")
    _, responder, message = await core.next()
    await responder.edit(message, long)
    interaction.expired = True
    await responder.edit(message, long)
    assert [sent.body["allowed_mentions"] for sent in bot.sent] == [{"parse": []}] * 6


async def test_a_hidden_answer_outlives_the_connection(server, bot, core, listener):
    core.reply = said("working", personal=True)
    await server.pick(bot, "/session status", "group")
    _, responder, message = await core.next()
    listener.cancel()
    await asyncio.wait([listener])
    await responder.edit(message, said("edited", personal=True))
    await responder.send(said("result", personal=True))
    assert standing(server) == [("edited", True), ("result", True)]
