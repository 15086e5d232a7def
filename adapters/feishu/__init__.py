"""Feishu and Lark."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from botcmds.base.chat import Bot
from botcmds.core.platforms import Host, Outbox, Platform


class Feishu:
    async def outbox(self, bot: Bot) -> Outbox:
        await _load_sdk()
        from .outbox import FeishuOutbox

        return FeishuOutbox(bot)

    async def listen(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        await _load_sdk()
        from .listener import listen

        await listen(host, bot, ready)


async def _load_sdk() -> None:
    await asyncio.to_thread(import_module, f"{__name__}.client")


PLATFORM: Platform = Feishu()
