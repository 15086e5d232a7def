"""A client for the OpenClaw gateway's WebSocket RPC."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botcmds.base.i18n import gettext_noop
from botcmds.openclaw.rpc.protocol import Endpoint, GatewayDown, Json

if TYPE_CHECKING:
    from botcmds.openclaw.rpc.connection import Connection

DEFAULT_TIMEOUT = 30.0


class GatewayClient:
    """Connects on the first call, and again after a drop. Calls may overlap; none is ever sent twice."""

    def __init__(self, endpoint: Callable[[], Awaitable[Endpoint]], identity_file: Path) -> None:
        self._endpoint = endpoint
        self._identity_file = identity_file
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    async def call(
        self,
        method: str,
        params: Mapping[str, Any] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        final: bool = False,
    ) -> Json:
        """Return the answer's payload. With `final`, wait past "accepted" for the outcome of a run."""
        async with _answered_within(timeout):
            connection = await self._connected()
            return await connection.request(method, params or {}, final)

    async def version(self, timeout: float = DEFAULT_TIMEOUT) -> str:
        async with _answered_within(timeout):
            return (await self._connected()).version

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _connected(self) -> "Connection":
        # aiohttp and cryptography are slow to import, and most commands never call the gateway.
        from botcmds.openclaw.rpc.connection import Connection

        async with self._connecting:
            if self._connection and self._connection.is_open:
                return self._connection
            await self.close()
            connection = Connection(await self._endpoint())
            try:
                await connection.open(self._identity_file)
            except BaseException:
                await connection.close()
                raise
            self._connection = connection
            return connection


@contextlib.asynccontextmanager
async def _answered_within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise GatewayDown(gettext_noop("The gateway did not answer in time")) from None
