import pytest

from botcmds.core import scheduler
from tests.conversation.discord import DiscordDriver
from tests.conversation.feishu import FeishuDriver
from tests.conversation.telegram import TelegramDriver
from tests.support.home import serving

DRIVERS = {"telegram": TelegramDriver, "discord": DiscordDriver, "feishu": FeishuDriver}
SESSION = {"reset": {"mode": "idle", "idleMinutes": 600}, "resetByType": {"thread": {"mode": "daily"}}}


@pytest.fixture(params=DRIVERS)
async def chat(request, home, monkeypatch):
    """A companion on one platform's real SDK, beside an OpenClaw home that admits the driver's people."""
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 0.05)
    async with DRIVERS[request.param]() as driver:
        home.env |= driver.env
        commands = {"ownerAllowFrom": [f"{driver.channel}:{driver.users['owner']}"]}
        home.configure(session=SESSION, channels={driver.channel: driver.assistant}, commands=commands)
        async with serving(home.app):
            await driver.connected()
            yield driver
        await home.restart()
