"""`botcmds run`: the companions, the bridge and the background jobs, none able to stop another."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from functools import partial

from botcmds.app import App
from botcmds.base.durations import DAY
from botcmds.base.i18n import language
from botcmds.base.reply import Problem
from botcmds.base.times import now_ms
from botcmds.core import deduplicate as deliveries
from botcmds.core.platforms import Bot, CannotListen, PlatformError, load_platform
from botcmds.core.service_lock import keep_beating, sole_service
from botcmds.features.notify.watcher import watch_resets
from botcmds.features.pins.jobs import keep_pins
from botcmds.features.pins.store import prune as prune_pins
from botcmds.features.probe.jobs import probe_jobs
from botcmds.features.timeouts.jobs import enforce_timeouts
from botcmds.openclaw.config.secrets import is_assistants

FIRST_RETRY_SECONDS = 1.0
# Discord resets a bot's token after 1,000 log-ins in a day, which this keeps far away.
LONGEST_RETRY_SECONDS = 300.0
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_BATCH = 500
_HARM = {
    "telegram": "two pollers on one token keep evicting each other",
    "feishu": "Feishu would hand each message to only one of the two",
    "discord": "each would wipe the other's slash commands",
}

log = logging.getLogger(__name__)


async def run(app: App) -> None:
    """Serve until cancelled. Raises Problem if another is serving this home."""
    with sole_service(app.settings.home), language(app.settings.language):
        app.is_serving = True
        jobs: dict[str, Callable[[], Awaitable[None]]] = {
            "bridge": lambda: app.bridge.listen(app, partial(log.info, "bridge: listening")),
            "timeouts": partial(enforce_timeouts, app),
            "resets": partial(watch_resets, app),
            "pins": partial(keep_pins, app),
            "probes": partial(probe_jobs, app),
            "heartbeat": partial(keep_beating, app.settings.home),
            "retention": partial(_prune, app),
        }
        for bot in app.settings.companions:
            name = f"{bot.channel} ({bot.account})"
            jobs[name] = partial(_listen, app, bot, partial(log.info, "%s: listening", name))
        try:
            async with asyncio.TaskGroup() as group:
                for name, job in jobs.items():
                    group.create_task(_supervise(name, job))
        finally:
            app.is_serving = False


async def _supervise(name: str, job: Callable[[], Awaitable[None]]) -> None:
    pause = FIRST_RETRY_SECONDS
    while True:
        started = time.monotonic()
        try:
            await job()
            return
        except CannotListen as error:
            log.error("%s: not listening: %s", name, error)
            return
        except Exception as error:
            if time.monotonic() - started > LONGEST_RETRY_SECONDS:
                pause = FIRST_RETRY_SECONDS
            is_expected = isinstance(error, PlatformError | Problem | OSError | sqlite3.Error)
            log.warning("%s: %s; trying again in %d s", name, error, pause, exc_info=not is_expected)
        await asyncio.sleep(pause)
        pause = min(pause * 2, LONGEST_RETRY_SECONDS)


async def _listen(app: App, bot: Bot, ready: Callable[[], None]) -> None:
    # Without a readable config this raises, as there is no telling whose credentials they are.
    if is_assistants(await app.openclaw.fresh_view(), bot):
        raise CannotListen(
            f"these are the assistant's own credentials, and {_HARM[bot.channel]}. "
            "Create a second bot for botcmds, or use `botcmds install`, which needs none."
        )
    platform = load_platform(bot.channel)
    assert platform, "the settings only know channels that have an adapter"
    await platform.listen(app, bot, ready)


async def _prune(app: App) -> None:
    while True:
        now = now_ms()
        while app.events.prune(now - app.settings.retention_days * DAY, _PRUNE_BATCH):
            await asyncio.sleep(0.05)
        prune_pins(app.db, now)
        app.db.rows("delete from deliveries where at < ?", now - deliveries.KEPT_FOR)
        app.db.rows("delete from confirmations where expires_at < ?", now - DAY)
        await asyncio.sleep(_PRUNE_EVERY_SECONDS)
