"""Feishu and Lark."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from botcmds.core.platforms import Bot, Outbox, Platform

if TYPE_CHECKING:
    from botcmds.app import App


class Feishu:
    async def outbox(self, bot: Bot) -> Outbox:
        await _load_sdk()
        from .outbox import FeishuOutbox

        return FeishuOutbox(bot)

    async def listen(self, app: "App", bot: Bot, ready: Callable[[], None]) -> None:
        await _load_sdk()
        from .listener import listen

        await listen(app, bot, ready)


async def _load_sdk() -> None:
    await asyncio.to_thread(import_module, f"{__name__}.api")


PLATFORM: Platform = Feishu()
