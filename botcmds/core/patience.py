"""How long a command waits for a platform. All its waits together fit the 20 s that the plugin gives it."""

import asyncio
from collections.abc import Awaitable
from contextvars import ContextVar
from typing import TypeVar

from botcmds.base.i18n import t
from botcmds.core.platforms import PlatformError

CONNECT_SECONDS = 3.0
"""Without a connection nothing has been sent, so giving up early cannot double an answer."""
ANSWER_SECONDS = 6.0
UPLOAD_SECONDS = 12.0

Result = TypeVar("Result")
_giving_up: ContextVar[asyncio.TimerHandle | None] = ContextVar("giving up", default=None)


class Unresponsive(PlatformError):
    """The call was cancelled, so none of its retries goes out later."""


async def promptly(call: Awaitable[Result], *, uploads: bool = False) -> Result:
    try:
        async with asyncio.timeout(UPLOAD_SECONDS if uploads else ANSWER_SECONDS) as limit:
            giving_up = asyncio.get_running_loop().call_later(CONNECT_SECONDS, limit.reschedule, 0)
            before = _giving_up.set(giving_up)
            try:
                return await call
            finally:
                giving_up.cancel()
                _giving_up.reset(before)
    except TimeoutError:
        raise Unresponsive(str(t("the platform cannot be reached"))) from None


def note_connection() -> None:
    """The call under way has a connection to its platform."""
    if giving_up := _giving_up.get():
        giving_up.cancel()
