"""Opening gateway sockets, at a pace that keeps the bot's token safe."""

import time
from collections import deque

import aiohttp
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from botcmds.base.chat import Bot
from botcmds.core.platforms import PlatformError

from .rest import Rest

MAX_SOCKETS = 5
WITHIN_SECONDS = 60


class PacedSockets(Rest):
    """discord.py reconnects without a pause, and Discord resets a token that starts too many sessions."""

    def __init__(self, bot: Bot) -> None:
        super().__init__(bot)
        self._opened: deque[float] = deque(maxlen=MAX_SOCKETS)

    async def ws_connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        if len(self._opened) == MAX_SOCKETS and time.monotonic() - self._opened[0] < WITHIN_SECONDS:
            raise PlatformError("Discord keeps dropping the connection")
        self._opened.append(time.monotonic())
        # Discord's own count also covers a process that keeps being restarted.
        gateway = await self.request(Route("GET", "/gateway/bot"))
        limit = gateway["session_start_limit"]
        if limit["remaining"] < limit["total"] / 2:
            minutes = limit["reset_after"] // 60_000 + 1
            raise PlatformError(f"half of today's Discord connections are spent; they renew in {minutes} min")
        wanted = URL(url)
        if wanted.host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            wanted = URL(gateway["url"]).with_query(wanted.query)
        return await super().ws_connect(str(wanted), compress=compress)
