"""The bridge behind a proxy, and cut off from its platform."""

import asyncio
import contextlib
import logging

import pytest

from botcmds.adapters.openclaw.client import call
from botcmds.core import patience
from tests.support.gateway import NotInstalled
from tests.support.home import GROUP, GROUP_KEY, OWNER, until
from tests.support.loopback import free_port
from tests.support.plugin_host import arrival, plugin_host
from tests.support.telegram import TelegramServer, supergroup

# Nothing can listen on port 0, so only a proxy leads there. The loopback Bot API serves as one.
BEHIND_THE_PROXY = "http://127.0.0.2:0"


async def configure(home, channel, account, **config):
    account = {"allowFrom": [OWNER], "groupPolicy": "open", **account}
    home.configure(channels={channel: account}, commands={"ownerAllowFrom": [f"{channel}:{OWNER}"]}, **config)
    await home.context.openclaw.view()


async def command(endpoint, text="/sess status", channel="telegram", **fields):
    message = {"channel": channel, "from": f"{channel}:{OWNER}", "senderId": OWNER, "messageId": "7"}
    return (await call(endpoint, "/command", {"message": message | {"text": text} | fields}, 20))["text"]


@pytest.fixture
async def silent():
    """A server that takes connections and never answers. Gives its address and the open connections."""
    connections = []

    async def hold(reader, writer):
        connections.append(writer)
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            await reader.read()
        connections.remove(writer)

    async with await asyncio.start_server(hold, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", connections
        for writer in connections:
            writer.close()


@pytest.mark.parametrize("variable", ["http_proxy", "OPENCLAW_PROXY_URL"])
async def test_the_gateways_own_proxy_carries_the_answer_and_is_never_stored(
    home, endpoint, caplog, variable
):
    caplog.set_level(logging.DEBUG, "botcmds")
    async with TelegramServer() as server, contextlib.AsyncExitStack() as stack:
        bot = server.add_bot("assistant_bot")
        server.say("hello", supergroup(int(GROUP.id)))
        await configure(home, "telegram", {"botToken": bot.token, "apiRoot": BEHIND_THE_PROXY})
        env = {variable: server.url.replace("//", "//me:hunter2@"), "no_proxy": ""}
        try:
            run = await stack.enter_async_context(plugin_host(home.context.openclaw.locations, env))
        except NotInstalled as reason:
            pytest.skip(str(reason))
        assert (await run(arrival("/sess status")))["result"] == {"handled": True, "text": ""}
        assert "No conversation" in (await bot.next_sent()).text
    assert home.events()
    assert "hunter2" not in caplog.text
    assert not [path for path in home.root.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("channel", ["telegram", "feishu", "discord"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_behind_a_dead_proxy_the_answer_goes_through_openclaw_once(
    home, endpoint, silent, monkeypatch, caplog, channel, scheme
):
    monkeypatch.setattr(patience, "CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(patience, "ANSWER_SECONDS", 60)
    address, connections = silent
    root = BEHIND_THE_PROXY.replace("http", "https")
    account = {
        "telegram": {"botToken": "1:a", "apiRoot": root},
        "feishu": {"appId": "cli_a", "appSecret": "a", "domain": root},
        "discord": {"token": "a.b.c"},
    }
    proxy = {"proxyUrl": f"{scheme}://me:hunter2@{address}"}
    await configure(home, channel, account[channel], proxy=proxy, env={"DISCORD_API_URL": root})
    await home.app.outbox_of(await home.app.assistant_bot(channel, "default"))  # Importing an SDK is slow.
    assert "No conversation" in await command(endpoint, channel=channel)
    assert "cannot be reached" in caplog.text and "hunter2" not in caplog.text
    await until(lambda: not connections, timeout=10)
    assert await command(endpoint, channel=channel) == ""


async def test_a_platform_that_never_answers_holds_up_neither_the_admin_check_nor_the_reply(
    home, endpoint, silent, monkeypatch
):
    monkeypatch.setattr(patience, "CONNECT_SECONDS", 0.1)
    monkeypatch.setattr(patience, "ANSWER_SECONDS", 0.3)
    await configure(home, "telegram", {"botToken": "1:a", "apiRoot": f"http://{silent[0]}"})
    member = {"from": f"telegram:group:{GROUP.id}", "sessionKey": GROUP_KEY, "senderId": "222"}
    assert "could not check" in await command(endpoint, "/sess policy idle 5m", **member)


async def test_a_platform_that_was_reached_gets_time_to_answer(home, endpoint, monkeypatch):
    monkeypatch.setattr(patience, "CONNECT_SECONDS", 0.9)
    async with TelegramServer() as server:
        bot = server.add_bot("assistant_bot")
        server.say("hello")
        bot.fail("sendMessage", 429, retry_after=1)
        await configure(home, "telegram", {"botToken": bot.token, "apiRoot": server.url})
        assert await command(endpoint) == ""


async def test_a_closed_port_is_given_up(home, endpoint, monkeypatch, caplog):
    monkeypatch.setattr(patience, "CONNECT_SECONDS", 0.1)
    await configure(home, "telegram", {"botToken": "1:a", "apiRoot": f"http://127.0.0.1:{free_port()}"})
    assert "No conversation" in await command(endpoint)
    assert "through OpenClaw instead" in caplog.text
