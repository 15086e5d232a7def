"""The long connection: the SDK's frames, pings and acknowledgements, on the caller's event loop.

The SDK's own `start` takes one global loop for good, so it serves one app, cannot stop and ignores proxies.
"""

import asyncio
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qs, urlsplit

import aiohttp

from botcmds.core.platforms import PlatformError

from ..network import NETWORK_ERRORS
from . import sdk
from .api import Api, unreachable

HEARTBEAT_SECONDS = 30

OnEvent = Callable[[dict[str, Any]], object]
"""Must return at once: the acknowledgement waits for it, and carries what it returns."""


class _Dispatcher:
    def __init__(self, on_event: OnEvent) -> None:
        self._on_event = on_event

    def _do_without_validation(self, payload: bytes) -> object:
        return self._on_event(json.loads(payload))


async def receive_events(api: Api, on_event: OnEvent, ready: Callable[[], None]) -> None:
    """Runs until cancelled, or raises PlatformError when the connection ends."""
    endpoint = await api.socket_endpoint()
    async with await _open(api, endpoint.URL) as socket:
        client = sdk.SocketClient(api.bot.app_id, api.bot.secret, event_handler=_Dispatcher(on_event))
        client._conn = SimpleNamespace(send=socket.send_bytes)
        client._service_id = parse_qs(urlsplit(endpoint.URL).query)[sdk.socket_constants.SERVICE_ID][0]
        if endpoint.ClientConfig:
            client._configure(endpoint.ClientConfig)
        pings = asyncio.create_task(client._ping_loop())
        try:
            ready()
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.BINARY:
                    await client._handle_message(frame.data)
        finally:
            client._cache._cron.cancel()
            await _stop(pings, client)
    raise PlatformError("the connection to Feishu was closed")


async def _open(api: Api, url: str) -> aiohttp.ClientWebSocketResponse:
    timeout = aiohttp.ClientWSTimeout(ws_close=0.5)
    try:
        return await api.http.ws_connect(url, heartbeat=HEARTBEAT_SECONDS, timeout=timeout)
    except aiohttp.WSServerHandshakeError as error:
        reason = error.headers.get(sdk.socket_constants.HEADER_HANDSHAKE_MSG) if error.headers else None
        raise PlatformError(f"Feishu refused the connection: {reason or error.status}") from None
    except NETWORK_ERRORS as error:
        raise unreachable(error) from None


async def _stop(pings: asyncio.Task[None], client: Any) -> None:
    # The SDK's loop sleeps in a `finally`, so a cancellation during a ping waits out one interval.
    client._ping_interval = 0
    pings.cancel()
    await asyncio.wait([pings])
