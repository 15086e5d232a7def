"""The SDK's client, with retries and with errors that are safe to show."""

import asyncio
import warnings
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

import telegram
from telegram.error import (
    BadRequest,
    Conflict,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
    TimedOut,
)
from telegram.warnings import PTBDeprecationWarning

from botcmds.base.chat import Bot
from botcmds.core.platforms import CannotListen, PlatformError

from .transport import Transport

Result = TypeVar("Result")
_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 65

warnings.filterwarnings("ignore", category=PTBDeprecationWarning, message=".*retry_after")


class Api:
    def __init__(self, bot: Bot) -> None:
        self._secret = bot.secret
        root = bot.api_root.rstrip("/") or "https://api.telegram.org"
        self._request = Transport(root, bot.proxy)
        self.bot = telegram.Bot(
            bot.secret, f"{root}/bot", request=self._request, get_updates_request=self._request
        )

    async def call(self, method: Callable[[], Awaitable[Result]], attempts: int = _ATTEMPTS) -> Result:
        """Raises PlatformError. A timeout is not retried, as the message may have arrived."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return await method()
            except TelegramError as error:
                wait = _wait_after(error, attempt)
                if wait is None or attempt >= attempts:
                    raise self._safe(error) from None
            await asyncio.sleep(wait)

    async def close(self) -> None:
        await self._request.shutdown()

    def _safe(self, error: TelegramError) -> PlatformError:
        if isinstance(error, InvalidToken):
            return CannotListen("Telegram rejects the token")
        if isinstance(error, Conflict):
            return CannotListen("another program receives this bot's messages; give botcmds a bot of its own")
        return PlatformError(" ".join(error.message.replace(self._secret, "[hidden]").split())[:200])


def _wait_after(error: TelegramError, attempt: int) -> float | None:
    if isinstance(error, RetryAfter):
        asked = error.retry_after
        seconds = asked.total_seconds() if isinstance(asked, timedelta) else asked
        return seconds if seconds <= _LONGEST_WAIT_SECONDS else None
    is_passing = isinstance(error, NetworkError) and not isinstance(error, BadRequest | TimedOut)
    return attempt / 2 if is_passing else None
