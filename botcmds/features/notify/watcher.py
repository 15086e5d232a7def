"""The background job that notices resets, sends what is due, and forgets what is old."""

import asyncio
import heapq
import logging
from collections.abc import Awaitable
from dataclasses import replace

from botcmds.base.durations import DAY, HOUR, MINUTE
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.features.notify.jobs import send_notice, warn_if_due
from botcmds.features.notify.store import check_for_warning, find_preference
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View
from botcmds.sessions.feed import ChangeFeed
from botcmds.sessions.known_chats import is_chat_key, locate
from botcmds.sessions.reset_log import catch_up
from botcmds.storage.database import Facts

TICK_SECONDS = 1.0
RECENT_AT_START = 200
"""So many are read at the start, beside those that changed while we were away. The rest wait to be asked."""
_BATCH = 50
_PRUNE_BATCH = 500

log = logging.getLogger(__name__)


async def watch_resets(context: Context) -> None:
    watcher = Watcher(context)
    while True:
        is_behind = await watcher.step()
        await asyncio.sleep(0.02 if is_behind else TICK_SECONDS)


class Watcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._activity = ChangeFeed()
        self._facts = Facts(context.db)
        self._since = int(self._facts.get("resets_watched_since") or self._context.clock())
        self._until = int(self._facts.get("resets_watched_until") or self._since)
        self._facts.update({"resets_watched_since": str(self._since)})
        self._changed: dict[str, None] = {}
        """Keys to look at, the last first."""
        self._unread: dict[str, None] = {}
        """Tried again with the next change."""
        self._entries: dict[str, Entry] = {}
        """As last watched: older releases overwrite the clocks that tell why they reset."""
        self._rules: object = None
        self._pruned_at = 0

    async def step(self) -> bool:
        """Returns whether work is left over."""
        context, now = self._context, self._context.clock()
        if (view := await context.openclaw.working_view()) is None:
            return False
        await self._notice_changes(view)
        for _ in range(min(_BATCH, len(self._changed))):
            key, _ = self._changed.popitem()
            if not await _guarded(self._look_at(view, key)):
                self._unread[key] = None
        self._recheck_warnings(view)
        sql = "select id, session_key, at from resets where notice_at <= ? limit ?"
        notices = context.db.rows(sql, now, _BATCH)
        sql = "select session_key, warned_for from warnings where check_at <= ? limit ?"
        warnings = context.db.rows(sql, now, _BATCH)
        done = await asyncio.gather(
            *(_guarded(send_notice(context, view, *row, watched_since=self._since)) for row in notices),
            *(_guarded(warn_if_due(context, view, key, warned_for)) for key, warned_for in warnings),
        )
        if abs(now - self._pruned_at) >= HOUR and not self._prune(now):
            self._pruned_at = now
        return bool(self._changed) or sum(done) >= _BATCH

    async def _notice_changes(self, view: View) -> None:
        changes = [(stamp, key) for _, key, stamp in await self._activity.changes(view)]
        if len(changes) > RECENT_AT_START:
            # A store seen for the first time reports every key that it has.
            missed = [change for change in changes if change[0] >= self._until]
            changes = [*heapq.nlargest(RECENT_AT_START, changes), *missed]
        if changes and not self._changed and self._context.clock() - self._until > HOUR:
            self._until = self._context.clock() - MINUTE
            self._facts.update({"resets_watched_until": str(self._until)})
        if changes:
            self._changed |= self._unread | {key: None for _, key in sorted(changes) if is_chat_key(key)}
            self._unread = {}

    async def _look_at(self, view: View, key: str) -> None:
        db = self._context.db
        conversation = (await locate(db, view, key)).conversation
        if entry := conversation.entry:
            await catch_up(self._context, view, conversation, self._entries.get(key))
            self._entries[key] = replace(entry, raw={})
            if find_preference(db, conversation.room).warn_before:
                check_for_warning(db, key)

    def _recheck_warnings(self, view: View) -> None:
        """A new rule, timeout or preference moves deadlines without any message."""
        sql = "select (select max(id) from timeouts), (select max(id) from notify_settings)"
        traits = (view, *self._context.db.rows(sql)[0])
        if traits != self._rules:
            self._rules = traits
            self._context.db.rows("update warnings set check_at = 0")

    def _prune(self, now: int) -> bool:
        """Returns whether more may remain."""
        db, before = self._context.db, now - self._context.settings.retention_days * DAY
        old = db.rows("select id, session_key from resets where at < ? limit ?", before, _PRUNE_BATCH)
        with db.transaction(durable=False):
            for reset_id, key in old:
                db.rows("delete from resets where id = ?", reset_id)
                # Whoever asks is still told what the store shows.
                db.rows("delete from conversations where session_key = ?", key)
            db.rows("delete from conversations where seen_at < ?", before)
            db.rows("delete from known_chats where seen_at < ?", before)
            db.rows("delete from resumes where asked_at < ?", before)
        self._entries = {key: entry for key, entry in self._entries.items() if entry.updated_at >= before}
        return len(old) == _PRUNE_BATCH


async def _guarded(work: Awaitable[None]) -> bool:
    """One unreadable conversation must not stop the others."""
    try:
        await work
    except Problem as problem:
        log.debug("resets: %s", problem)
        return False
    return True
