"""Resetting a group's conversation, through the gateway, when its own timeout is up."""

import asyncio
import heapq
import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from botcmds.activity import Activity
from botcmds.app import App
from botcmds.chat import Chat, Request, Sender, Way
from botcmds.durations import SECOND
from botcmds.openclaw.gateway import GatewayError
from botcmds.openclaw.keys import room_of
from botcmds.openclaw.store import Entry, Store
from botcmds.platforms import PlatformError
from botcmds.reply import Problem
from botcmds.timeouts import Timeout, find_timeout
from botcmds.times import now_ms

TICK = SECOND // 2
RETRY = 2 * SECOND
_PARALLEL_RESETS = 8

log = logging.getLogger(__name__)


@dataclass
class _Watched:
    store: Store
    chat: Chat
    stamp: int
    due: int | None = None
    is_placed: bool = True
    """False for a Discord channel that may yet turn out to be a thread."""


async def enforce_timeouts(app: App) -> None:
    watcher = Watcher(app)
    while True:
        await watcher.step()
        # Short sleeps against the wall clock, so that a jump of it or a suspend is noticed.
        await asyncio.sleep(watcher.pause() / SECOND)


class Watcher:
    """Arms each conversation from the store's stamps, and reads its entry only when that is due."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._activity = Activity()
        self._watched: dict[str, _Watched] = {}
        self._rooms: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._queue: list[tuple[int, str]] = []
        self._last_timeout = 0
        self._is_failing = False

    def pause(self) -> int:
        return max(0, min(TICK, self._queue[0][0] - now_ms())) if self._queue else TICK

    async def step(self) -> None:
        await self._notice_changes()
        due: list[str] = []
        while self._queue and self._queue[0][0] <= now_ms() and len(due) < _PARALLEL_RESETS:
            moment, key = heapq.heappop(self._queue)
            if self._watched[key].due == moment:
                self._watched[key].due = None
                due.append(key)
        await asyncio.gather(*map(self._act, due))

    async def _notice_changes(self) -> None:
        changed = self._app.db.rows(
            "select id, channel, chat from timeouts where id > ? order by id", self._last_timeout
        )
        self._last_timeout = changed[-1]["id"] if changed else self._last_timeout
        if not self._last_timeout:
            return
        keys = {key for row in changed for key in self._rooms.get((row["channel"], row["chat"].lower()), ())}
        if any(row["channel"] == "discord" for row in changed):
            keys.update(key for key, watched in self._watched.items() if not watched.is_placed)
        with suppress(Problem):  # A broken config leaves the gateway, and us, on the last good one.
            await self._app.openclaw.fresh_view()
        view = self._app.openclaw.last_good
        for store, key, stamp in await self._activity.changes(view) if view else []:
            if key in self._watched:
                self._watched[key].store, self._watched[key].stamp = store, stamp
            elif chat := room_of(key):
                self._watch(key, _Watched(store, chat, stamp, is_placed=chat.channel != "discord"))
            else:
                continue
            keys.add(key)
        has_discord = keys and self._app.db.row(
            "select 1 from timeouts where channel = 'discord' and minutes"
        )
        for count, key in enumerate(keys):
            watched = self._watched[key]
            if has_discord and not watched.is_placed:
                self._arm(key, now_ms())
            elif timeout := find_timeout(self._app.db, watched.chat):
                self._arm(key, timeout.deadline(watched.stamp))
            if count % 500 == 499:
                await asyncio.sleep(0)

    def _watch(self, key: str, watched: _Watched) -> None:
        self._watched[key] = watched
        self._rooms[watched.chat.channel, watched.chat.id].add(key)

    def _arm(self, key: str, moment: int) -> None:
        """An earlier alarm stays: it looks again anyway."""
        watched = self._watched[key]
        if watched.due is None or moment < watched.due:
            watched.due = moment
            heapq.heappush(self._queue, (moment, key))

    async def _act(self, key: str) -> None:
        try:
            await self._reset_if_due(key)
        except (GatewayError, PlatformError, Problem) as error:
            if not self._is_failing:
                log.warning("timeouts: cannot reset yet, and will keep trying: %s", error)
            self._is_failing = True
            self._arm(key, now_ms() + (30 * RETRY if isinstance(error, PlatformError) else RETRY))

    async def _reset_if_due(self, key: str) -> None:
        if not self._watched[key].is_placed:
            await self._place(key)
        if not self._due_now(key):
            return
        # Connecting can take a while, so it comes before the look that counts.
        await self._app.gateway.version()
        if timeout := self._due_now(key):
            await self._app.gateway.call("sessions.reset", {"key": key, "reason": "reset"})
            self._is_failing = False
            log.info("timeouts: reset %s after %d min of silence", key, timeout.minutes)

    def _due_now(self, key: str) -> Timeout | None:
        """The timeout that is up. If it is not up yet, arms the key again."""
        watched, now = self._watched[key], now_ms()
        timeout = find_timeout(self._app.db, watched.chat)
        entry = watched.store.get(key) if timeout else None
        if timeout is None or entry is None or entry.is_blank:
            return None
        deadline = (
            now + RETRY if _is_replying(watched.store, entry) else timeout.deadline(entry.last_message_at)
        )
        if deadline > now:
            self._arm(key, deadline)
            return None
        return timeout

    async def _place(self, key: str) -> None:
        """A Discord thread's key does not name its channel, whose timeout covers it. Discord does."""
        watched = self._watched[key]
        for way in (Way.BRIDGE, Way.COMPANION):
            if outbox := await self._app.post.outbox(replace(watched.chat, way=way)):
                asked = Request("", replace(watched.chat, way=Way.BRIDGE), Sender(""))
                try:
                    watched.chat = (await outbox.complete(asked)).chat
                except PlatformError:
                    if find_timeout(self._app.db, watched.chat):
                        break
                    raise
                break
        watched.is_placed = True
        self._watch(key, watched)


def _is_replying(store: Store, entry: Entry) -> bool:
    if "status" in entry.raw:
        return bool(entry.raw["status"] == "running")
    # Older releases record no status, but hold a lock beside the transcript during a run.
    return any(store.path.parent.glob(f"{entry.raw.get('sessionId')}*.jsonl.lock"))
