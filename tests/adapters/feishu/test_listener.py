"""The listening half, in the real service."""

import asyncio
import contextlib
import json
import logging

import pytest

from botcmds.base.chat import Chat
from botcmds.base.reply import Button, Reply
from botcmds.base.text import plain
from botcmds.cli.checks import _platforms
from tests.conversation.feishu import FeishuDriver
from tests.support.feishu import GROUP
from tests.support.home import serving, until

ASKING = Reply([plain("Sure?")], buttons=[Button(plain("Yes"), "/session confirm 1")])


@pytest.fixture
async def feishu(home):
    async with FeishuDriver() as driver:
        home.env |= driver.env
        home.configure(channels={"feishu": driver.assistant}, session={"dmScope": "per-peer"})
        yield driver


@contextlib.asynccontextmanager
async def listening(home, feishu, answer=None):
    """Gives the requests that reach the core. `answer` stands in for the core's reply."""
    requests, real = [], home.app.answer

    async def record(request):
        requests.append(request)
        return answer or await real(request)

    home.app.answer = record
    async with serving(home.app):
        await feishu.connected()
        yield requests


def write_settings(home, text):
    (home.root / "botcmds").mkdir(exist_ok=True)
    (home.root / "botcmds" / "settings.toml").write_text(text, encoding="utf-8")


async def test_a_sender_is_known_by_the_assistants_id_after_one_look_up(home, feishu):
    async with listening(home, feishu, ASKING) as requests:
        for where in ("dm", "group"):
            await feishu.say("/session status", where)
            assert (await feishu.seen()).where == where
    dm, group = requests
    assert (dm.chat.id, dm.sender.id, group.sender.id) == (feishu.users["owner"],) * 3
    assert (dm.sender.own_id, dm.sender.aliases) == (feishu.bot.open_id("owner"), ("uowner",))
    assert (group.text, group.chat.id, group.addressed) == ("/session status", GROUP, True)
    assert feishu.assistant_app.calls == ["GET /open-apis/contact/v3/users/on_owner"]


async def test_an_unknown_sender_is_told_how_to_link_and_the_link_works(home, feishu, caplog):
    feishu.assistant_app.scopes.clear()
    home.configure(
        channels={"feishu": feishu.assistant | {"allowFrom": ["uowner"]}}, session={"dmScope": "per-peer"}
    )
    async with listening(home, feishu):
        await feishu.say("/session status")
        refusal = (await feishu.seen()).text
    assert "[feishu.links]" in refusal
    assert feishu.bot.open_id("owner") in refusal
    assert "contact:contact.base:readonly" in caplog.text
    await home.restart()
    await until(lambda: not feishu.bot.sockets)
    write_settings(home, f'[feishu.links]\n{feishu.bot.open_id("owner")} = "{feishu.users["owner"]}"')
    async with listening(home, feishu) as requests:
        await feishu.say("/session status")
        assert "No conversation" in (await feishu.seen()).text
    assert requests[0].chat.id == feishu.users["owner"]


@pytest.mark.parametrize("where", ["dm", "group", "thread"])
async def test_a_press_and_a_later_notice_reach_the_chat_of_the_card(home, feishu, where):
    async with listening(home, feishu, ASKING) as requests:
        await feishu.say("/session policy undo", where)
        await feishu.press(await feishu.seen(), "/session confirm 1")
        assert (await feishu.seen()).where == where
        await home.context.messenger.notify(Chat.loads(requests[0].chat.dumps()), ASKING)
        assert (await feishu.seen()).where == where
    typed, pressed = requests
    assert (pressed.text, pressed.chat, pressed.sender) == ("/session confirm 1", typed.chat, typed.sender)
    assert pressed.event_id != typed.event_id


async def test_what_is_not_for_us_is_acknowledged_and_ignored(home, feishu):
    server, bot = feishu.server, feishu.bot
    async with listening(home, feishu, ASKING) as requests:
        await feishu.say("/session policy undo", "group")
        forwarded = await feishu.seen()
        forwarded.raw.chat_id = "oc_elsewhere"
        await feishu.press(forwarded, "/session confirm 1")
        await server.say(bot, "lunch?", mentions=[])
        await server.say(bot, "/session status @_user_1", mentions=["assistant"])
        await server.say(bot, "/session status", person="assistant")
        await server.say(bot, {"image_key": "k"}, "dm", kind="image")
        await server.push(bot, "im.message.message_read_v1", {})
        await server.say(bot, "/session help", mentions=[])
        await feishu.seen()
        await until(lambda: len(bot.acks) == 8)
    assert [(r.text, r.addressed) for r in requests[1:]] == [("/session help", False)]
    assert {ack["code"] for ack in bot.acks} == {200}


async def test_the_acknowledgement_does_not_wait_for_the_work(home, feishu):
    async with listening(home, feishu):
        home.app.answer = lambda request: asyncio.Event().wait()
        await feishu.say("/probe")
        assert (await feishu.bot.acks.wait_for(timeout=20))["code"] == 200
        await feishu.bot.calls.wait_for(lambda call: call == "ping", timeout=20)


async def test_rich_text_in_several_frames_with_a_quote(home, feishu):
    server = feishu.server
    fact = server.post("周五发布")
    rows = [[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " /remember"}]]
    message = server.post("", root_id=fact.id, parent_id=fact.id, mentions=("companion",))
    message.kind, message.content = "post", json.dumps({"title": "", "content": rows})
    async with listening(home, feishu, ASKING) as requests:
        await server.deliver(feishu.bot, message, parts=3)
        assert (await feishu.seen()).where == "group"
        feishu.bot.scopes.remove("im:message:readonly")
        await server.deliver(feishu.bot, message)
        assert "lacks the scope im:message:readonly" in (await feishu.seen()).text
    assert [(r.text, r.quoted) for r in requests] == [("/remember", "周五发布"), ("/remember", None)]


async def test_several_accounts_in_one_process_and_a_bad_one_stops_no_other(home, feishu, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    server = feishu.server
    work = server.add_app("work")
    accounts = {"work": (work.app_id, work.secret), "typo": ("cli_typo", "wrong")}
    tables = (
        f'[feishu.accounts.{name}]\napp_id = "{i}"\napp_secret = "{s}"' for name, (i, s) in accounts.items()
    )
    write_settings(home, "\n".join(tables))
    async with listening(home, feishu, ASKING) as requests:
        await server.connected(work)
        await until(
            lambda: "feishu (typo): not listening: Feishu refused the app id or secret" in caplog.text
        )
        for bot in (work, feishu.bot):
            await server.say(bot, "/session status")
            await bot.sent.wait_for(timeout=20)
    assert [request.chat.account for request in requests] == ["work", "default"]
    await until(lambda: not work.sockets and not feishu.bot.sockets)
    assert "secret-ticket" not in caplog.text + capsys.readouterr().out


@contextlib.asynccontextmanager
async def proxy_to(url):
    """An HTTP and SOCKS proxy to one server. Gives its address and the bytes that passed."""
    passed = bytearray()

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                passed.extend(data)
                writer.write(data)

    async def relay(reader, writer):
        head = await reader.read(65536)
        upstream_reader, upstream = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        if head.startswith(b"\5"):
            writer.write(b"\5\0")
            await reader.read(65536)
            writer.write(b"\5\0\0\1" + bytes(6))
        else:
            upstream.write(head)
        await asyncio.gather(copy(reader, upstream), copy(upstream_reader, writer))

    proxy = await asyncio.start_server(relay, "127.0.0.1", 0)
    with contextlib.closing(proxy):
        yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}", passed


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_calls_and_the_socket_go_through_the_proxy(home, feishu, scheme):
    async with proxy_to(feishu.server.url) as (address, passed):
        home.env["BOTCMDS_FEISHU_PROXY"] = f"{scheme}://{address}"
        async with listening(home, feishu, ASKING):
            await feishu.say("/session status")
            card = (await feishu.seen()).raw
            await until(lambda: card.id.encode() in passed, timeout=20)
        await home.restart()
    assert b"im.message.receive_v1" in passed


async def test_it_connects_before_the_app_is_published_and_knows_its_mentions_after(home, feishu):
    feishu.bot.is_published = False
    async with listening(home, feishu, ASKING) as requests:
        feishu.bot.is_published = True
        await feishu.server.say(feishu.bot, "/session status")
        await until(lambda: requests)
    assert (requests[0].text, requests[0].addressed) == ("/session status", True)
    assert len(feishu.bot.connections) == 1


async def test_a_command_that_quotes_a_recalled_message_is_answered(home, feishu):
    recalled = feishu.server.post("Oops", recalled=True)
    async with listening(home, feishu, ASKING) as requests:
        await feishu.server.say(feishu.bot, "/remember", parent_id=recalled.id, root_id=recalled.id)
        await until(lambda: feishu.bot.sent, timeout=20)
    assert requests[0].quoted is None


async def test_doctor_checks_that_the_assistants_app_can_look_people_up(home, feishu):
    assistant = feishu.server.apps[feishu.assistant["appId"]]

    async def findings():
        results = _platforms(home.app, await home.context.openclaw.view())
        return [str(each.fix) async for each in results if each.fix]

    assert await findings() == []
    assistant.contacts = []
    assert ["contacts range" in fix for fix in await findings()] == [True]
    assistant.scopes.remove("contact:contact.base:readonly")
    assert ["contact:contact.base:readonly" in fix for fix in await findings()] == [True]
