"""The core, as adapters and the command line see it."""

import asyncio
import logging
from collections.abc import Coroutine, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from botcmds.base.chat import Request
from botcmds.base.reply import Reply
from botcmds.core import dispatch
from botcmds.core.messenger import Messenger
from botcmds.core.platforms import Bridge, PlatformError, Responder, load_bridge
from botcmds.core.rate_limit import RateLimit
from botcmds.core.settings import load_settings
from botcmds.openclaw.config.secrets import gateway_endpoint
from botcmds.openclaw.installation import Installation
from botcmds.storage.database import Database, Facts
from botcmds.storage.event_log import EventLog

if TYPE_CHECKING:
    from botcmds.openclaw.rpc.client import GatewayClient

PROGRESS_SECONDS = 3.0
"""Telegram allows a group 20 messages a minute, edits included."""

log = logging.getLogger(__name__)


class App:
    def __init__(self, env: Mapping[str, str], *, busy_seconds: float = 1.0) -> None:
        """`busy_seconds` is how long a locked database may hold up the event loop."""
        self.settings = load_settings(env)
        self.db = Database(self.settings.home, busy_seconds)
        self.events = EventLog(self.db)
        self.openclaw = Installation(env, self.settings, Facts(self.db))
        self.messenger = Messenger(self)
        self.rate_limit = RateLimit(self.settings.commands_per_minute)
        self.is_serving = False
        self._tasks: set[asyncio.Task[Any]] = set()

    @cached_property
    def gateway(self) -> "GatewayClient":
        from botcmds.openclaw.rpc.client import GatewayClient

        identity = self.settings.home / "device.pem"
        return GatewayClient(
            lambda: gateway_endpoint(self.openclaw.view(), self.settings.gateway_url), identity
        )

    @cached_property
    def bridge(self) -> Bridge:
        return load_bridge()

    async def answer(self, request: Request) -> Reply | None:
        """None if the line is not ours, or was answered already."""
        return await dispatch.answer(self, request)

    async def serve(self, request: Request, responder: Responder) -> None:
        if reply := await self.answer(request):
            await self.deliver(reply, responder)

    async def deliver(self, reply: Reply, responder: Responder) -> None:
        """Send a reply, and leave its long work running. A failed send is logged."""
        message = await _send(responder, reply)
        if reply.then:
            self.spawn(_follow(reply, responder, message))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run in the background until it ends, or until `close`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.messenger.close()
        if "gateway" in vars(self):
            await self.gateway.close()
        self.events.flush()
        self.db.close()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("Background work failed", exc_info=error)


async def _send(responder: Responder, reply: Reply) -> str | None:
    try:
        return await responder.send(reply)
    except PlatformError as error:
        log.warning("A reply could not be sent: %s", error)
        return None


async def _follow(first: Reply, responder: Responder, message: str | None) -> None:
    """Run the long work, showing its latest progress without ever making it wait."""
    assert first.then
    latest = shown = first

    async def report(reply: Reply) -> None:
        nonlocal latest
        latest = reply

    async def show() -> None:
        nonlocal shown
        if message is not None and latest is not shown:
            shown = latest
            try:
                await responder.edit(message, shown)
            except PlatformError as error:
                log.warning("Progress could not be shown: %s", error)

    async def keep_showing() -> None:
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            await show()

    showing = asyncio.create_task(keep_showing())
    try:
        result = await first.then(report)
    finally:
        showing.cancel()
    await show()
    await _send(responder, result)
