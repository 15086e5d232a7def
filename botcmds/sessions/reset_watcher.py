"""The job that reads each changed conversation, records what it lost, and tells the features."""

import heapq
import logging
from collections.abc import Sequence
from dataclasses import replace

from botcmds.base.durations import DAY, HOUR, MINUTE
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.feature import ChangeHandler, Changes
from botcmds.core.scheduler import every
from botcmds.openclaw.channels.keys import is_chat_key
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View
from botcmds.sessions.compaction_log import record_compactions
from botcmds.sessions.known_chats import locate
from botcmds.sessions.reset_log import catch_up
from botcmds.storage.database import Facts

EVERY_SECONDS = 1.0
RECENT_AT_START = 200
"""At the start only this many, and those that changed while botcmds was down, are read."""
_BATCH = 50

log = logging.getLogger(__name__)


async def watch_resets(handlers: Sequence[ChangeHandler], context: Context, changes: Changes) -> None:
    await every(EVERY_SECONDS, ResetWatcher(context, changes, handlers).step)


def watched_since(context: Context) -> int:
    """When the service first ran."""
    facts = Facts(context.db)
    since = facts.get("resets_watched_since") or str(context.clock())
    facts.update({"resets_watched_since": since})
    return int(since)


class ResetWatcher:
    def __init__(self, context: Context, changes: Changes, handlers: Sequence[ChangeHandler]) -> None:
        self._context, self._changes, self._handlers = context, changes, handlers
        self._facts = Facts(context.db)
        self._until = int(self._facts.get("resets_watched_until") or watched_since(context))
        self._changed: dict[str, None] = {}
        """Keys to look at, the last first."""
        self._unread: dict[str, None] = {}
        """Tried again with the next change."""
        self._entries: dict[str, Entry] = {}
        """As last watched: older releases overwrite the clocks that tell why they reset."""

    async def step(self) -> bool:
        """Returns whether work is left over."""
        if (view := await self._context.openclaw.working_view()) is None:
            return False
        await self._notice_changes(view)
        for _ in range(min(_BATCH, len(self._changed))):
            key, _ = self._changed.popitem()
            try:
                await self._read(view, key)
            except Problem as problem:
                log.debug("resets: %s cannot be read: %s", key, problem)
                self._unread[key] = None
        return bool(self._changed)

    async def _notice_changes(self, view: View) -> None:
        changes = [(stamp, key) for key, (_, stamp) in (await self._changes(view)).items()]
        if len(changes) > RECENT_AT_START:
            # A store seen for the first time reports every key that it has.
            missed = [change for change in changes if change[0] >= self._until]
            changes = [*heapq.nlargest(RECENT_AT_START, changes), *missed]
        if changes and not self._changed and self._context.clock() - self._until > HOUR:
            self._until = self._context.clock() - MINUTE
            self._facts.update({"resets_watched_until": str(self._until)})
            oldest = self._until - self._context.settings.retention_days * DAY
            self._entries = {key: entry for key, entry in self._entries.items() if entry.updated_at >= oldest}
        if changes:
            self._changed |= self._unread | {key: None for _, key in sorted(changes) if is_chat_key(key)}
            self._unread = {}

    async def _read(self, view: View, key: str) -> None:
        conversation = (await locate(self._context.db, view, key)).conversation
        if entry := conversation.entry:
            await catch_up(self._context, view, conversation, self._entries.get(key))
            await record_compactions(self._context, conversation)
            self._entries[key] = replace(entry, raw={})
            for handle in self._handlers:
                await handle(self._context, conversation)
