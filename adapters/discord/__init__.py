"""Discord, on discord.py."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from botcmds.base.chat import Bot
from botcmds.core.platforms import Host, Outbox


class Discord:
    """The SDK takes a while to import, so a thread does it while the other platforms go on."""

    async def outbox(self, bot: Bot) -> Outbox:
        await asyncio.to_thread(import_module, f"{__name__}.outbox")
        from .outbox import DiscordOutbox

        return DiscordOutbox.of(bot)

    async def listen(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        await asyncio.to_thread(import_module, f"{__name__}.listener")
        from .listener import Companion

        await Companion(host, bot, ready).listen()


PLATFORM = Discord()
