"""The SDK's client, with retries and with errors that are safe to show."""

import asyncio
import warnings
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

import aiohttp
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
from telegram.request import BaseRequest, RequestData
from telegram.warnings import PTBDeprecationWarning

from botcmds.base.chat import Bot
from botcmds.core.platforms import CannotListen, PlatformError

from ..network import NETWORK_ERRORS, path_to

Result = TypeVar("Result")
_ATTEMPTS = 4
_TIMEOUT_SECONDS = 20
_LONGEST_WAIT_SECONDS = 65

warnings.filterwarnings("ignore", category=PTBDeprecationWarning, message=".*retry_after")


class Client:
    def __init__(self, bot: Bot) -> None:
        self._secret, self._username = bot.secret, ""
        root = bot.api_root.rstrip("/") or "https://api.telegram.org"
        self._request = _Transport(root, bot)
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

    async def username(self) -> str:
        self._username = self._username or (await self.call(self.bot.get_me)).username or ""
        return self._username

    async def aclose(self) -> None:
        await self._request.shutdown()

    def _safe(self, error: TelegramError) -> PlatformError:
        if isinstance(error, InvalidToken):
            return CannotListen("Telegram rejects the token")
        if isinstance(error, Conflict):
            # Telegram ends the older of two polls, so this may be no more than one look by someone else.
            rival = "a webhook" if "webhook" in error.message.lower() else "another program"
            return PlatformError(f"{rival} receives this bot's messages; give botcmds a bot of its own")
        return PlatformError(" ".join(error.message.replace(self._secret, "[hidden]").split())[:200])


def _wait_after(error: TelegramError, attempt: int) -> float | None:
    if isinstance(error, RetryAfter):
        asked = error.retry_after
        seconds = asked.total_seconds() if isinstance(asked, timedelta) else asked
        return seconds if seconds <= _LONGEST_WAIT_SECONDS else None
    is_passing = isinstance(error, NetworkError) and not isinstance(error, BadRequest | TimedOut)
    return attempt / 2 if is_passing else None


class _Transport(BaseRequest):
    """Carries the SDK's requests over aiohttp, to share the other platforms' proxies and certificates."""

    def __init__(self, root: str, bot: Bot) -> None:
        path = path_to(root, bot)
        self._session = aiohttp.ClientSession(connector=path.connector, proxy=path.proxy)

    @property
    def read_timeout(self) -> float:
        return _TIMEOUT_SECONDS

    async def initialize(self) -> None:
        """The session connects when first used."""

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        if self._session.closed:
            raise TelegramError("the connection to Telegram was closed")
        form = aiohttp.FormData(request_data.json_parameters if request_data else {}, quote_fields=False)
        for name, (filename, content, media_type) in (
            request_data.multipart_data.items() if request_data else ()
        ):
            form.add_field(name, content, filename=filename, content_type=media_type)
        # A long poll asks for a longer wait.
        patience = read_timeout if isinstance(read_timeout, int | float) else _TIMEOUT_SECONDS
        timeout = aiohttp.ClientTimeout(
            6 * _TIMEOUT_SECONDS, sock_connect=_TIMEOUT_SECONDS, sock_read=patience
        )
        try:
            async with self._session.request(method, url, data=form, timeout=timeout) as response:
                return response.status, await response.read()
        except aiohttp.ConnectionTimeoutError:
            raise NetworkError("cannot reach Telegram (no answer)") from None
        except TimeoutError:
            raise TimedOut("Telegram did not answer in time") from None
        except NETWORK_ERRORS as error:
            raise NetworkError(f"cannot reach Telegram ({type(error).__name__})") from None
