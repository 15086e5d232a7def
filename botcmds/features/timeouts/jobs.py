"""Resetting a group's conversation, through the gateway, when its own timeout is up."""

import asyncio
import itertools
import logging
import sqlite3
from collections import defaultdict
from dataclasses import dataclass

from botcmds.base.chat import Chat
from botcmds.base.durations import HOUR, MINUTE, SECOND
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.feature import Changes
from botcmds.core.platforms import PlatformError
from botcmds.core.scheduler import DueQueue, every
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.keys import room_of
from botcmds.openclaw.config.load import items
from botcmds.openclaw.rpc.protocol import GatewayError, GatewayRefused
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.sessions.reset_log import record_timeout
from botcmds.sessions.thread_parents import find_parent
from botcmds.sessions.timeouts import Timeout, find_timeout

TICK = SECOND // 2
_ANY_TIMEOUT = "select 1 from timeouts where channel = ? and minutes limit 1"
"""The longest sleep, so that a jump of the wall clock or a suspend is soon noticed."""
RETRY = 2 * SECOND
_LONG_RUN = 10 * MINUTE
_PARALLEL_RESETS = 8
_KEYS_BETWEEN_PAUSES = 50

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Watched:
    store: Store
    chat: Chat
    stamp: int
    is_placed: bool
    """False for a room that may yet turn out to be a thread."""


async def enforce_timeouts(context: Context, changes: Changes) -> None:
    watcher = _Watcher(context, changes)
    async with asyncio.TaskGroup() as group:
        group.create_task(watcher.queue.run("timeouts", _PARALLEL_RESETS, TICK))
        await every(TICK / SECOND, watcher.queue_changed)


class _Watcher:
    """Queues each conversation by the store's stamps, and reads its entry only when that is due.

    It keeps nothing across a restart: OpenClaw's store tells which silences have had their reset.
    """

    def __init__(self, context: Context, changes: Changes) -> None:
        self._context, self._changes = context, changes
        self._watched: dict[str, _Watched] = {}
        self._rooms: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.queue = DueQueue(context.clock, self._reset_if_due, RETRY, _longest_pause)
        self._is_failing = False
        self._last_timeout = 0
        self._connecting = asyncio.Lock()

    async def queue_changed(self) -> None:
        sql = "select id, channel, chat from timeouts where id > ?"
        try:
            changed, self._is_failing = self._context.db.rows(sql, self._last_timeout), False
        except sqlite3.Error as error:  # What is queued goes on, and a later call catches up.
            if not self._is_failing:
                log.warning("timeouts: new ones cannot be read: %s", error)
            self._is_failing = True
            return
        if not changed and not self._last_timeout:
            return
        keys = {key for row in changed for key in self._rooms.get((row["channel"], row["chat"].lower()), ())}
        if any(channel_named(row["channel"]).thread_key_hides_parent for row in changed):
            keys.update(key for key, watched in self._watched.items() if not watched.is_placed)
        view = await self._context.openclaw.working_view()
        stamps = await self._changes(view) if view else {}
        for count, key in enumerate(keys | stamps.keys(), 1):
            if count % _KEYS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0.002)  # Long enough for a waiting reply to go out.
            if watched := self._watch(key, *stamps[key]) if key in stamps else self._watched.get(key):
                self._schedule(key, watched)
        self._last_timeout = max([self._last_timeout, *(row["id"] for row in changed)])

    def _watch(self, key: str, store: Store, stamp: int) -> _Watched | None:
        if watched := self._watched.get(key):
            watched.store, watched.stamp = store, stamp
        elif chat := room_of(key):
            is_placed = not channel_named(chat.channel).thread_key_hides_parent
            watched = self._watched[key] = _Watched(store, chat, stamp, is_placed)
            self._rooms[chat.channel, chat.id].add(key)
        return watched

    def _schedule(self, key: str, watched: _Watched) -> None:
        try:
            if watched.is_placed:
                if timeout := find_timeout(self._context.db, watched.chat):
                    self.queue.put(key, timeout.deadline(watched.stamp))
            elif self._context.db.row(_ANY_TIMEOUT, watched.chat.channel):
                self.queue.put(key, watched.stamp + MINUTE // 2)  # In time for the shortest timeout.
        except sqlite3.Error as error:
            log.debug("timeouts: that of %s cannot be read yet: %s", key, error)
            self.queue.put(key, self._context.clock() + RETRY)

    async def _reset_if_due(self, key: str) -> None:
        watched = self._watched[key]
        if not watched.is_placed:
            if (entry := await watched.store.fetch(key)) is None or entry.is_blank:
                return
            watched.chat, watched.is_placed = await find_parent(self._context, watched.chat), True
            self._rooms[watched.chat.channel, watched.chat.id].add(key)
        if not (due := await self._due_now(key, watched)):
            return
        # These can take a while, so they come before the last check.
        await self._reach_gateway()
        abandoned = due[0] if await self._is_run_abandoned(key, due[0]) else None
        if not (due := await self._due_now(key, watched)):
            return
        entry, timeout = due
        if watched.store.is_locked(entry) or (entry.is_running and entry != abandoned):
            now = self._context.clock()
            self.queue.put(key, now + (_LONG_RUN // 20 if _is_long_run(entry, now) else RETRY))
            return
        await self._context.gateway.call("sessions.reset", {"key": key, "reason": "reset"})
        await self._context.db.unlocked(60)
        record_timeout(self._context, key, watched.chat, entry, timeout)
        log.info("timeouts: reset %s after %d min of silence", key, timeout.minutes)

    async def _is_run_abandoned(self, key: str, entry: Entry) -> bool:
        """Some releases leave a run marked as running for good if the gateway dies during it."""
        if not _is_long_run(entry, self._context.clock()):
            return False
        listing = await self._context.gateway.call("sessions.list", {"search": key})
        return any(s["key"] == key and s.get("hasActiveRun") is False for s in items(listing, "sessions"))

    async def _reach_gateway(self) -> None:
        """While it is down, one worker asks and the others wait, however many conversations are due."""
        async with self._connecting:
            for attempt in itertools.count():
                try:
                    await self._context.gateway.version()
                    return
                except (GatewayError, Problem) as error:
                    if not attempt:
                        log.warning("timeouts: waiting for the gateway: %s", error)
                    # A gateway locks out a client that keeps offering the wrong credentials.
                    await asyncio.sleep((15 * RETRY if isinstance(error, GatewayRefused) else RETRY) / SECOND)

    async def _due_now(self, key: str, watched: _Watched) -> tuple[Entry, Timeout] | None:
        """If its timeout is not up yet, queues the key again."""
        entry = await watched.store.fetch(key)
        timeout, now = find_timeout(self._context.db, watched.chat), self._context.clock()
        if timeout is None or entry is None or entry.is_blank:
            return None
        if (deadline := timeout.deadline(entry.last_message_at)) > now:
            self.queue.put(key, deadline)
            return None
        return entry, timeout


def _longest_pause(error: Exception) -> int | None:
    if isinstance(error, PlatformError):
        return 24 * HOUR  # A deleted thread can never be placed, and a bot that keeps asking is banned.
    return MINUTE if isinstance(error, GatewayError | Problem | sqlite3.Error) else None


def _is_long_run(entry: Entry, now: int) -> bool:
    return entry.is_running and now - entry.updated_at > _LONG_RUN
