"""Telegram, on python-telegram-bot."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from botcmds.base.chat import Bot
from botcmds.core.platforms import Host, Outbox


class Telegram:
    """A thread imports the SDK, so that the other platforms go on meanwhile."""

    async def outbox(self, bot: Bot) -> Outbox:
        await asyncio.to_thread(import_module, f"{__name__}.outbox")
        from .outbox import TelegramOutbox

        return TelegramOutbox(bot)

    async def listen(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        await asyncio.to_thread(import_module, f"{__name__}.listener")
        from .listener import listen

        await listen(host, bot, ready)


PLATFORM = Telegram()
