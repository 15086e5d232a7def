import asyncio
import io
import stat
import sys
from functools import partial

import aiohttp
import psutil
import pytest

from botcmds.adapters.openclaw import calls
from botcmds.adapters.openclaw.client import call
from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.adapters.openclaw.sealing import Endpoint, Secret
from botcmds.adapters.openclaw.server import MAX_REQUEST_BYTES
from botcmds.app import App
from botcmds.core.platforms import PlatformError
from botcmds.openclaw.config.secrets import assistant_bot
from tests.support.discord import DiscordServer
from tests.support.discord_world import CHANNEL, THREAD
from tests.support.home import GROUP, GROUP_KEY, MAIN_KEY, OWNER, serving, until
from tests.support.loopback import free_port

MESSAGE = {"channel": "telegram", "from": f"telegram:{OWNER}", "senderId": OWNER, "sessionKey": MAIN_KEY}


async def command(endpoint, text, **fields):
    return (await call(endpoint, "/command", {"message": MESSAGE | {"text": text} | fields}, 60))["text"]


async def status_of(endpoint, path, body):
    async with aiohttp.request("POST", f"http://127.0.0.1:{endpoint.port}{path}", data=body) as response:
        return response.status


async def test_a_command_is_answered_once(endpoint):
    assert "No conversation in this DM yet" in await command(endpoint, "/session status", messageId="7")
    assert await command(endpoint, "/session status", messageId="7") == ""


async def test_a_group_is_told_to_type_what_openclaw_lets_its_members_type(endpoint):
    in_group = {"from": f"telegram:group:{GROUP.id}", "sessionKey": GROUP_KEY}
    assert "Did you mean `/session status`?" in await command(endpoint, "/sess stauts")
    assert "Did you mean `/sess status`?" in await command(endpoint, "/sess stauts", **in_group)
    assert "`/sess policy idle 10m`" in await command(endpoint, "/sess policy idle", **in_group)


async def test_a_broken_config_is_explained(home, endpoint):
    home.config_path.write_text("{oops", encoding="utf-8")
    assert "config cannot be read" in await command(endpoint, "/sess status")


async def test_a_call_without_the_secret_is_refused(home, endpoint):
    payload = {"message": MESSAGE | {"text": "/session status"}}
    for_another_path = endpoint.secret.seal(payload, b"/claim")
    for body in (b"", b'{"message": {}}', Secret().seal(payload, b"/command"), for_another_path):
        assert await status_of(endpoint, "/command", body) == 401
    assert not home.events()


async def test_a_request_over_the_limit_is_refused(endpoint):
    assert await status_of(endpoint, "/command", io.BytesIO(bytes(MAX_REQUEST_BYTES + 1))) == 413


async def test_it_listens_on_loopback_and_only_the_owner_can_read_the_secret(home, endpoint):
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == endpoint.port] == ["127.0.0.1"]
    if sys.platform != "win32":
        assert stat.S_IMODE(endpoint_file(home.context.openclaw.locations).stat().st_mode) == 0o600


async def test_the_file_appears_once_installed_and_goes_on_stopping(home):
    home.env["BOTCMDS_BRIDGE_PORT"] = str(port := free_port())
    path = endpoint_file(home.context.openclaw.locations)
    async with serving(home.app):
        await until(lambda: any(c.laddr.port == port for c in psutil.Process().net_connections()))
        assert not path.parent.exists()
        await home.app.bridge.install(home.context)
        await until(path.exists)
        assert Endpoint.loads(path.read_bytes()).port == port
    assert not path.exists()


async def test_a_taken_port_is_named(home):
    async with await asyncio.start_server(print, "127.0.0.1", 0) as other:
        port = other.sockets[0].getsockname()[1]
        home.env["BOTCMDS_BRIDGE_PORT"] = str(port)
        with pytest.raises(PlatformError, match=str(port)):
            await home.app.bridge.listen(home.app, print)


@pytest.mark.parametrize(("thread", "placed"), [(THREAD, f"{CHANNEL} {THREAD}"), ("404", "unknown")])
async def test_a_discord_threads_parent_is_asked_for_once(home, endpoint, monkeypatch, thread, placed):
    async def notes(app, key, chat):
        return f"{chat.id} {chat.thread}" if chat else "unknown"

    monkeypatch.setattr(App, "notes_for_turn", notes)
    monkeypatch.setattr(calls, "LOOKUP_SECONDS", 50)
    message = {"channel": "discord", "from": f"discord:channel:{thread}", "threadId": thread, "senderId": "1"}
    turn = partial(call, endpoint, "/notes", {"sessionKey": "k", "message": message}, 60)
    async with DiscordServer() as discord:
        bot = discord.add_bot()
        home.configure(channels={"discord": {"token": bot.token}}, env={"DISCORD_API_URL": discord.api_root})
        view = await home.context.openclaw.view()
        assert assistant_bot(view, "discord", "default").api_root == discord.api_root
        for _ in range(2):
            assert await asyncio.gather(turn(), turn()) == [{"text": placed}] * 2
        assert [each.path for each in bot.calls if "/channels/" in each.path] == [f"/channels/{thread}"]


async def test_doctor_tells_whether_botcmds_answers(home):
    async def failures():
        return [str(check.text) for check in await home.app.bridge.check(home.context) if not check.ok]

    assert "not installed" in (await failures())[0]
    await home.app.bridge.install(home.context)
    assert await failures() == ["The bridge gets no answer from botcmds."]
    async with serving(home.app):
        await until(endpoint_file(home.context.openclaw.locations).exists)
        assert await failures() == []
