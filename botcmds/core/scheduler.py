"""Work in the background. No job can stop another."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any

from botcmds.base.reply import Problem
from botcmds.core.platforms import CannotListen, PlatformError

FIRST_RETRY_SECONDS = 1.0
# Discord resets a bot's token after 1,000 log-ins in a day, which this keeps far away.
LONGEST_RETRY_SECONDS = 300.0

Job = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self) -> None:
        self.is_running = False
        self._tasks: set[asyncio.Task[Any]] = set()

    async def run(self, jobs: Mapping[str, Job]) -> None:
        """Until cancelled."""
        self.is_running = True
        try:
            async with asyncio.TaskGroup() as group:
                for name, job in jobs.items():
                    group.create_task(_supervise(name, job))
        finally:
            self.is_running = False

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run in the background until it ends, or until `close`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("Background work failed", exc_info=error)


async def _supervise(name: str, job: Job) -> None:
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
