"""What a running botcmds does about its plugin after an upgrade."""

import asyncio

import pytest

from botcmds.adapters.openclaw import upkeep
from botcmds.adapters.openclaw.layout import CONVERSATION_ACCESS, plugin_folder
from botcmds.adapters.openclaw.plugin_files import installed_revision, revision
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.rpc.client import GatewayClient
from tests.conversation.telegram import TelegramDriver
from tests.support.home import OLD, OWNER, serving, until, view_of


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(upkeep, "LOOK_SECONDS", 0.02)


async def outdated(home):
    await home.app.bridge.install(home.context)
    folder = plugin_folder(home.context.openclaw.locations)
    (folder / "setup.json").write_bytes(b'{"revision": "earlier"}')
    return folder


async def test_the_files_are_refreshed_and_the_owner_is_told_once_to_restart(home, monkeypatch):
    monkeypatch.setattr(GatewayClient, "version", lambda *_: asyncio.sleep(0, OLD))
    monkeypatch.setattr(GatewayClient, "call", lambda *_, **__: asyncio.sleep(0, {"revision": "earlier"}))
    home.release(OLD)
    async with TelegramDriver() as driver:
        owners = {"ownerAllowFrom": [f"telegram:{OWNER}"]}
        home.configure(channels={"telegram": driver.assistant}, commands=owners)
        folder = await outdated(home)
        async with serving(home.app):
            told = await driver.assistant_bot.next_sent(60)
            await until(lambda: home.context.db.row("select 1 from facts where name = 'bridge_told'"))
        assert installed_revision(folder) == revision(home.app.commands)
        assert "openclaw gateway restart" in told.text and str(told.params["chat_id"]) == OWNER
        await home.restart()
        async with serving(home.app):
            await asyncio.sleep(0.5)
        assert len(driver.assistant_bot.sent) == 1


async def test_a_key_that_a_newer_openclaw_needs_is_added(home):
    del home.env["BOTCMDS_OPENCLAW_VERSION"]
    home.configure(meta={"lastTouchedVersion": "2026.3.13"})
    await home.app.bridge.install(home.context)
    async with serving(home.app):
        await until(lambda: home.context.db.row("select 1 from facts where name = 'bridge_settled'"))
        assert dig(view_of(home.context).data, *CONVERSATION_ACCESS) is None
        home.context.openclaw.report("2026.9.6", None)
        await until(lambda: dig(view_of(home.context).data, *CONVERSATION_ACCESS))


async def test_a_plugin_that_the_owner_switched_off_is_left_alone(home):
    folder = await outdated(home)
    home.configure(plugins={"entries": {"botcmds": {"enabled": False}}})
    async with serving(home.app):
        await asyncio.sleep(0.5)
    assert installed_revision(folder) == "earlier"
