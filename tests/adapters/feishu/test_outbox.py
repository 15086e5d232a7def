import subprocess
import sys
from dataclasses import replace

import pytest

from botcmds.adapters.feishu import PLATFORM
from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import plain
from botcmds.core.platforms import CannotListen, PlatformError
from tests.support.feishu import GROUP
from tests.support.loopback import free_port

TEAM = Chat("feishu", GROUP, True, way=Way.COMPANION, address=GROUP)
HELLO = Reply([plain("hello")])
ASKING = replace(HELLO, buttons=[Button(plain("Yes"), "/session confirm 1")])


async def completed(outbox, message, chat=TEAM):
    chat = replace(chat, way=Way.BRIDGE, address="")
    return await outbox.complete(Request("/remember", chat, Sender("ou_a"), event_id=message.id))


@pytest.mark.parametrize("line", ["记" * 300, '"\\' * 150, "<" * 300, "word " * 9000])
async def test_a_long_reply_is_split_with_nothing_lost(outbox, bot, line):
    count = 45_000 // len(line)
    await outbox.responder(TEAM).send(replace(ASKING, lines=[plain(line)] * count))
    assert len(bot.sent) > 1
    assert "".join("".join(card.text for card in bot.sent).split()) == "".join(line.split()) * count
    assert [bool(card.buttons) for card in bot.sent] == [False] * (len(bot.sent) - 1) + [True]


async def test_progress_updates_the_card_and_a_file_follows_in_the_topic(server, outbox, bot):
    topic = server.open_topic()
    request = await completed(outbox, server.post("/probe", **topic))
    responder = outbox.responder(request.chat, request.event_id)
    card = await responder.send(HELLO)
    await responder.edit(card, Reply([plain("half way")]))
    await responder.send(replace(HELLO, files=[Attachment("报告.csv", b"a,b", "text/csv")]))
    assert (bot.sent[1].id, bot.sent[1].text, bot.sent[1].is_edit) == (card, "half way", True)
    assert bot.sent[3].file == ("报告.csv", b"a,b")
    assert {message.thread_id for message in bot.sent} == {topic["thread_id"]}


async def test_an_empty_file_is_refused_by_name(outbox):
    with pytest.raises(PlatformError, match="empty file"):
        await outbox.responder(TEAM).send(replace(HELLO, files=[Attachment("a.csv", b"", "text/csv")]))


async def test_buttons_are_typed_on_the_assistants_app(outbox, bot):
    await outbox.responder(Chat("feishu", bot.open_id("owner"), False, way=Way.BRIDGE)).send(ASKING)
    (card,) = bot.sent
    assert (card.chat_id, card.buttons, card.text) == (bot.dm("owner"), {}, "hello\nYes: /session confirm 1")


async def test_a_later_notice_reaches_the_stored_topic(server, outbox, bot):
    first = server.post("/session notify on", thread_id="omt_1")
    stored = (await completed(outbox, first)).chat.dumps()
    await outbox.responder(Chat.loads(stored)).send(HELLO)
    assert (bot.sent[0].chat_id, bot.sent[0].thread_id) == (GROUP, "omt_1")


async def test_the_answer_to_a_recalled_command_still_arrives(server, outbox, bot):
    await outbox.responder(TEAM, server.post("/probe", recalled=True).id).send(HELLO)
    assert [(card.chat_id, card.parent_id) for card in bot.sent] == [(GROUP, None)]


async def test_complete_adds_the_topic_the_time_and_the_quote(server, outbox):
    topic = server.open_topic()
    in_topic = await completed(outbox, message := server.post("/remember", **topic))
    assert (in_topic.chat.thread, in_topic.chat.thread_alias) == (topic["root_id"], topic["thread_id"])
    assert (in_topic.sent_at, in_topic.quoted) == (message.time, None)
    fact = server.post("Ask @_user_1 first", mentions=("member",))
    quoting = await completed(outbox, server.post("/remember", root_id=fact.id, parent_id=fact.id))
    assert (quoting.chat.thread, quoting.quoted) == (fact.id, "Ask @member first")


@pytest.mark.parametrize(("person", "expected"), [("founder", True), ("admin", True), ("member", False)])
async def test_admins_are_the_owner_and_managers(outbox, bot, person, expected):
    assert await outbox.is_admin(TEAM, Sender("ou_elsewhere", own_id=bot.open_id(person))) is expected


async def test_a_missing_scope_is_named(outbox, bot):
    assert [check.ok for check in await outbox.check()] == [True, True]
    bot.scopes.remove("im:chat:readonly")
    with pytest.raises(PlatformError, match="lacks the scope im:chat:readonly"):
        await outbox.is_admin(TEAM, Sender("ou_a"))
    (failed,) = (check for check in await outbox.check() if not check.ok)
    assert "im:chat:readonly" in str(failed.fix)


async def test_a_wrong_secret_is_told_without_showing_it(outbox, bot):
    secret, bot.secret = bot.secret, "renewed"
    (check,) = await outbox.check()
    assert not check.ok
    assert "app id or secret" in str(check.text)
    assert secret not in str(check.text)


async def test_sending_survives_a_rate_limit_an_outage_and_a_revoked_token(outbox, bot):
    await outbox.responder(TEAM).send(HELLO)
    bot.faults, bot.token = [429, 500], "t-renewed"
    await outbox.responder(TEAM).send(HELLO)
    assert len(bot.sent) == 2
    bot.faults = [500] * 3
    with pytest.raises(PlatformError, match="try later"):
        await outbox.responder(TEAM).send(HELLO)


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ("", "https://open.feishu.cn"),
        ("Lark", "https://open.larksuite.com"),
        ("https://a.cn/", "https://a.cn"),
    ],
)
async def test_domains(domain, expected):
    outbox = await PLATFORM.outbox(Bot("feishu", "default", "secret", "cli_a", domain))
    await outbox.close()
    assert outbox.client.domain == expected


@pytest.mark.parametrize(
    ("setting", "named"), [({"api_root": "larks"}, "domain"), ({"proxy": "ftp://a:pw@b"}, "proxy")]
)
async def test_a_bad_setting_is_named(server, bot, setting, named):
    with pytest.raises(CannotListen, match=named) as caught:
        await PLATFORM.outbox(replace(server.credentials(bot), **setting))
    assert "pw" not in str(caught.value)


def test_the_sdk_is_loaded_late_and_off_the_event_loop():
    script = """
import asyncio, gc, sys, threading
threads = set()
def note(event, arguments):
    if event == "import" and arguments[0].startswith("lark_oapi"):
        threads.add(threading.current_thread())
sys.addaudithook(note)
from botcmds.adapters.feishu import PLATFORM
from botcmds.base.chat import Bot
async def main():
    await (await PLATFORM.outbox(Bot("feishu", "default", "secret", "cli_a", "http://127.0.0.1"))).close()
print(len(threads))
asyncio.run(main())
print(len(threads), threading.main_thread() in threads, hasattr(sys.modules["lark_oapi"], "core"))
print(gc.isenabled())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["0", "1", "False", "True", "True"]


async def test_a_file_survives_a_token_revoked_before_its_upload(outbox, bot):
    responder = outbox.responder(TEAM)
    await responder.send(HELLO)
    bot.token = "t-renewed"
    await responder.attach(Attachment("a.csv", b"a,b", "text/csv"))
    assert bot.sent[1].file == ("a.csv", b"a,b")


async def test_complete_undoes_what_openclaw_adds(server, outbox):
    message = server.post("/remember", **server.open_topic())
    text = '/remember ask <at user_id="ou_b">R&amp;D</at>'
    request = await outbox.complete(
        Request(text, TEAM, Sender("ou_a"), event_id=message.id, quoted="A topic")
    )
    assert (request.text, request.quoted) == ("/remember ask @R&D", None)


async def test_an_unreachable_proxy_is_one_line_without_its_password(server, bot):
    proxy = f"socks5://me:hunter2@127.0.0.1:{free_port()}"
    outbox = await PLATFORM.outbox(replace(server.credentials(bot), proxy=proxy))
    (check,) = await outbox.check()
    await outbox.close()
    assert str(check.text) == "Feishu cannot be reached (ProxyConnectionError)."


async def test_an_unpublished_app_is_told_to_publish(outbox, bot):
    bot.is_published = False
    (check,) = await outbox.check()
    assert not check.ok and "publish a version" in str(check.text)


@pytest.mark.parametrize(
    ("visibility", "ok", "words"),
    [
        ({"is_all": True}, True, "everyone"),
        (
            {"is_all": False, "visible_list": {"open_ids": ["ou_a"]}},
            True,
            "People: 1; departments and groups: 0",
        ),
        ({"is_all": False, "visible_list": {"open_ids": []}}, False, "People: 0"),
    ],
)
async def test_the_availability_range_is_told(outbox, bot, visibility, ok, words):
    assert "self_manage" in str((await outbox.check())[-1].text)
    bot.scopes.add("application:application:self_manage")
    bot.visibility = visibility
    check = (await outbox.check())[-1]
    assert check.ok is ok and words in str(check.text)
