"""Discord, on discord.py."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from botcmds.core.platforms import Bot, Outbox

if TYPE_CHECKING:
    from botcmds.app import App


class Discord:
    """The SDK takes a while to import, so a thread does it while the other platforms go on."""

    async def outbox(self, bot: Bot) -> Outbox:
        await asyncio.to_thread(import_module, f"{__name__}.outbox")
        from .outbox import DiscordOutbox

        return DiscordOutbox.of(bot)

    async def listen(self, app: "App", bot: Bot, ready: Callable[[], None]) -> None:
        await asyncio.to_thread(import_module, f"{__name__}.listener")
        from .listener import Companion

        await Companion(app, bot, ready).listen()


PLATFORM = Discord()
