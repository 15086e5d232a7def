"""What the loopback servers share: a port of their own, and a log that can be waited on."""

import asyncio
import socket

from aiohttp import web


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Log(list):
    """An append-only list whose readers wake as soon as it grows."""

    def __init__(self):
        super().__init__()
        self._grown = asyncio.Event()

    def append(self, item):
        super().append(item)
        self._grown.set()
        self._grown = asyncio.Event()

    async def wait_for(self, wanted=lambda item: True, *, since=0, timeout=60):
        """The first wanted item from position `since` on, present or future."""
        async with asyncio.timeout(timeout):
            while True:
                if since >= len(self):
                    await self._grown.wait()
                elif wanted(self[since]):
                    return self[since]
                else:
                    since += 1


class LoopbackServer:
    """Serves `routes()` at `url` for the length of an `async with`."""

    def routes(self):
        raise NotImplementedError

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exc_info):
        await self._runner.cleanup()
