"""Work in the background. No job can stop another."""

import asyncio
import heapq
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from botcmds.base.durations import SECOND
from botcmds.base.reply import Problem
from botcmds.core.platforms import CannotListen, PlatformError

FIRST_RETRY_SECONDS = 1.0
# Discord resets a bot's token after 1,000 log-ins in a day, which this keeps far away.
LONGEST_RETRY_SECONDS = 300.0
RECOVERED_AFTER_SECONDS = 60.0
_BETWEEN_BATCHES_SECONDS = 0.02

Job = Callable[[], Awaitable[None]]
Result = TypeVar("Result")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobFailure:
    reason: str
    is_stopped: bool
    """It will not be started again."""


class Scheduler:
    def __init__(self) -> None:
        self.is_running = False
        self.failures: dict[str, JobFailure] = {}
        """By name, the jobs that have stopped, or that failed and have not run for long since."""
        self._tasks: set[asyncio.Task[Any]] = set()

    async def run(self, jobs: Mapping[str, Job]) -> None:
        """Until cancelled."""
        self.is_running = True
        try:
            async with asyncio.TaskGroup() as group:
                for name, job in jobs.items():
                    group.create_task(self._supervise(name, job))
        finally:
            self.is_running = False

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """Run in the background until it ends, or until `close`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("Background work failed", exc_info=error)

    async def _supervise(self, name: str, job: Job) -> None:
        pause, loop = FIRST_RETRY_SECONDS, asyncio.get_running_loop()
        while True:
            started = time.monotonic()
            recovery = loop.call_later(RECOVERED_AFTER_SECONDS, self.failures.pop, name, None)
            try:
                await job()
                self.failures[name] = JobFailure("it ended", is_stopped=True)
                return
            except CannotListen as error:
                log.error("%s: not listening: %s", name, error)
                self.failures[name] = JobFailure(str(error), is_stopped=True)
                return
            except Exception as error:
                if time.monotonic() - started > LONGEST_RETRY_SECONDS:
                    pause = FIRST_RETRY_SECONDS
                is_expected = isinstance(error, PlatformError | Problem | OSError | sqlite3.Error)
                log.warning("%s: %s; trying again in %d s", name, error, pause, exc_info=not is_expected)
                self.failures[name] = JobFailure(str(error), is_stopped=False)
            finally:
                recovery.cancel()
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_RETRY_SECONDS)


async def every(
    seconds: float, step: Callable[[], Awaitable[bool | None]], *, waits_first: bool = False
) -> None:
    """Repeat `step` with a pause between. A step that returns True has work left, and skips the pause."""
    if waits_first:
        await asyncio.sleep(seconds)
    while True:
        await asyncio.sleep(_BETWEEN_BATCHES_SECONDS if await step() else seconds)


class DueQueue:
    """Runs `work(key)` when a key is due, never twice at once, and with growing pauses while it fails.

    Times are in ms. `longest_pause` gives the cap for an error that is worth a retry, and else None.
    """

    def __init__(
        self,
        clock: Callable[[], int],
        work: Callable[[str], Awaitable[None]],
        first_pause: int,
        longest_pause: Callable[[Exception], int | None],
    ) -> None:
        self._clock, self._work = clock, work
        self._first_pause, self._longest_pause = first_pause, longest_pause
        self._due: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []
        self._ready: asyncio.Queue[str] = asyncio.Queue()
        self._busy: set[str] = set()
        self._failures: dict[str, int] = {}

    def put(self, key: str, moment: int) -> None:
        """A key that is due sooner stays so. The work must check whether it is too early."""
        if key not in self._due or moment < self._due[key]:
            self._due[key] = moment
            heapq.heappush(self._heap, (moment, key))

    async def run(self, name: str, workers: int, longest_sleep: int) -> None:
        """`longest_sleep` bounds how late a new key, a jump of the clock or a suspend is noticed."""
        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(self._serve(name))
            while True:
                now = self._clock()
                while self._heap and self._heap[0][0] <= now:
                    moment, key = heapq.heappop(self._heap)
                    if self._due.get(key) == moment:
                        del self._due[key]
                        if key in self._busy:
                            self.put(key, now + self._first_pause)
                        else:
                            self._busy.add(key)
                            self._ready.put_nowait(key)
                until_next = self._heap[0][0] - now if self._heap else longest_sleep
                await asyncio.sleep(min(longest_sleep, until_next) / SECOND)

    async def _serve(self, name: str) -> None:
        while True:
            key = await self._ready.get()
            failures = self._failures.pop(key, 0)
            try:
                await self._work(key)
            except Exception as error:
                if (longest := self._longest_pause(error)) is None:
                    raise
                if not failures:
                    log.warning("%s: %s has to wait, and will be tried again: %s", name, key, error)
                self.put(key, self._clock() + min(self._first_pause << min(failures, 20), longest))
                self._failures[key] = failures + 1
            self._busy.remove(key)
            await asyncio.sleep(0)  # A long queue must not hold up replies.
