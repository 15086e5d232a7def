"""Bad credentials, dropped sockets, proxies and shutdown."""

import asyncio
import contextlib
import struct
import subprocess
import sys
from dataclasses import replace

import pytest
from yarl import URL

from botcmds.adapters.discord import PLATFORM
from botcmds.core.platforms import CannotListen, PlatformError
from tests.support.loopback import free_port


async def listen(core, credentials):
    await PLATFORM.listen(core, credentials, lambda: None)


def test_the_sdk_is_not_imported_with_the_platform():
    script = "import sys, botcmds.adapters.discord; print({'discord', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


async def test_a_bad_token_is_final(core, credentials):
    with pytest.raises(CannotListen, match="rejects the bot token"):
        await listen(core, replace(credentials, secret="wrong"))


async def test_a_token_revoked_on_the_socket_is_final(bot, core, credentials):
    bot.close_with = 4004
    with pytest.raises(CannotListen, match="rejects the bot token"):
        await listen(core, credentials)


async def test_a_token_pasted_with_its_prefix_works(bot, core, credentials):
    async with core.listening(replace(credentials, secret=f"Bot {bot.token}")):
        assert (await bot.handshakes.wait_for())["d"]["token"] == bot.token


async def test_an_interactions_endpoint_is_named(bot, core, credentials):
    bot.application["interactions_endpoint_url"] = "https://example.invalid/"
    with pytest.raises(CannotListen, match="Interactions Endpoint URL"):
        await listen(core, credentials)


async def test_an_unreachable_discord_is_worth_another_try(core, credentials):
    with pytest.raises(PlatformError, match="cannot reach Discord") as caught:
        await listen(core, replace(credentials, api_root=f"http://127.0.0.1:{free_port()}"))
    assert not isinstance(caught.value, CannotListen)


async def test_a_dropped_socket_resumes_and_misses_nothing(server, bot, core, listener):
    bot.drop()
    await server.pick(bot, "/session why")
    request, *_ = await core.next()
    assert request.text == "/session why"
    assert bot.sessions_left == 999


async def test_a_socket_that_keeps_closing_ends_the_attempt(bot, core, credentials):
    bot.close_with = 4000
    with pytest.raises(PlatformError, match="keeps dropping"):
        await listen(core, credentials)
    assert len(bot.handshakes) <= 5


async def test_half_of_the_daily_sessions_are_never_touched(bot, core, credentials):
    bot.sessions_left = 499
    with pytest.raises(PlatformError, match="renew in 61 min"):
        await listen(core, credentials)
    assert not bot.handshakes


@pytest.mark.parametrize("network_is_dead", [False, True])
async def test_cancelling_leaves_nothing_behind(bot, core, credentials, network_is_dead, monkeypatch):
    monkeypatch.setattr("botcmds.adapters.discord.listener.GOODBYE_SECONDS", 0.2)
    async with core.listening(credentials) as task:
        if network_is_dead:
            bot.freeze()
    assert task.cancelled()
    left = [task.get_coro().__qualname__ for task in asyncio.all_tasks()]
    assert not [name for name in left if name.startswith(("Client", "ConnectionState", "Companion"))]


@contextlib.asynccontextmanager
async def relay(scheme, port):
    """A proxy that leads to one loopback port. Yields its address and all that it carried."""
    carried = bytearray()

    async def pipe(reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while data := await reader.read(65536):
                carried.extend(data)
                writer.write(data)

    async def serve(reader, writer):
        upstream_reader, upstream = await asyncio.open_connection("127.0.0.1", port)
        if scheme == "socks5":
            await reader.read(16)
            writer.write(b"\5\0")
            await reader.read(64)
            writer.write(b"\5\0\0\1\x7f\0\0\1" + struct.pack(">H", port))
        await asyncio.gather(pipe(reader, upstream), pipe(upstream_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as proxy:
        yield f"{scheme}://127.0.0.1:{proxy.sockets[0].getsockname()[1]}", carried


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_the_socket_and_the_answers_go_through_the_proxy(server, bot, core, credentials, scheme):
    async with relay(scheme, URL(server.url).port) as (proxy, carried):
        proxied = replace(credentials, proxy=proxy)
        async with core.listening(proxied):
            await server.pick(bot, "/session status")
            await core.next()
        await (await core.outbox_of(proxied)).close()
    assert b"INTERACTION_CREATE" in carried
    assert b"/callback" in carried


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_dead_proxy_is_named_without_its_password(core, credentials, scheme):
    with pytest.raises(PlatformError, match="Proxy") as caught:
        await listen(core, replace(credentials, proxy=f"{scheme}://me:hunter2@127.0.0.1:{free_port()}"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "socks5://127.0.0.1", "http://127.0.0.1:port"])
async def test_a_malformed_proxy_is_named(core, credentials, proxy):
    with pytest.raises(CannotListen, match="http://host:port"):
        await listen(core, replace(credentials, proxy=proxy))
