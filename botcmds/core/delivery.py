"""Sending a reply, and following its long work."""

import logging

from botcmds.base.reply import Reply
from botcmds.core.platforms import PlatformError, Responder
from botcmds.core.scheduler import Scheduler, every

PROGRESS_SECONDS = 3.0
"""Telegram allows a group 20 messages a minute, edits included."""

log = logging.getLogger(__name__)


async def deliver(scheduler: Scheduler, reply: Reply, responder: Responder) -> None:
    """Send a reply, and leave its long work running. A failed send is logged."""
    message = await _send(responder, reply)
    if reply.then:
        scheduler.spawn(_follow(scheduler, reply, responder, message))


async def _send(responder: Responder, reply: Reply) -> str | None:
    try:
        return await responder.send(reply)
    except PlatformError as error:
        log.warning("A reply could not be sent: %s", error)
        return None


async def _follow(scheduler: Scheduler, first: Reply, responder: Responder, message: str | None) -> None:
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

    showing = scheduler.spawn(every(PROGRESS_SECONDS, show, waits_first=True))
    try:
        result = await first.then(report)
    finally:
        showing.cancel()
    await show()
    await _send(responder, result)
