"""The event log: who ran what, where, and with what outcome. It holds no chat text."""

import asyncio
import logging
import sqlite3
from collections import deque
from dataclasses import dataclass

from botcmds.base.chat import Chat
from botcmds.storage.database import Database

MAX_EVENTS = 2_000_000
_MAX_UNSAVED = 10_000
_FLUSH_AFTER_SECONDS = 0.05
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    at: int
    kind: str
    """`command`, `change` (a command that changed something), `reset` or `compaction`."""
    chat: Chat
    command: str
    """The command's path, or a reset's cause."""
    outcome: str
    user: str = ""
    detail: str = ""
    user_name: str = ""
    """Kept only with a change, for `/session log`."""


class EventLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved: deque[Event] = deque(maxlen=_MAX_UNSAVED)
        self._timer: asyncio.TimerHandle | None = None
        self._is_failing = False

    def add(self, event: Event) -> None:
        """Write it, in the caller's transaction if there is one. Raises sqlite3.Error."""
        fields = {name: value for name, value in vars(event).items() if name != "chat"}
        way = event.chat.way.value if event.kind in ("command", "change") else ""
        self._db.insert("events", {**fields, **place(event.chat), "way": way})

    def record(self, event: Event) -> None:
        """Write a change now, and a mere look once its reply is on the way."""
        self._unsaved.append(event)
        if event.kind != "command":
            self.flush()
        self._flush_after(_FLUSH_AFTER_SECONDS)

    def _flush_after(self, seconds: float) -> None:
        def flush() -> None:
            self.flush()
            self._flush_after(_RETRY_SECONDS)

        if self._unsaved and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, flush)

    def flush(self) -> None:
        """What the database cannot take now is kept for the next time."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._unsaved:
            return
        try:
            with self._db.transaction(durable=False):
                for event in self._unsaved:
                    self.add(event)
        except sqlite3.Error as error:
            if not self._is_failing:
                log.warning("The event log cannot be written: %s", error)
            self._is_failing = True
        else:
            self._unsaved.clear()
            self._is_failing = False

    def prune(self, before: int, batch: int) -> bool:
        """Delete some of what is too old or past MAX_EVENTS. Returns whether more may remain."""
        execute = self._db.connection.execute
        old = "select id from events where at < ? limit ?"
        excess = "select id from events where id <= (select max(id) from events) - ? limit ?"
        deleted = execute(f"delete from events where id in ({old})", (before, batch)).rowcount
        deleted += execute(f"delete from events where id in ({excess})", (MAX_EVENTS, batch)).rowcount
        return deleted >= batch


def place(chat: Chat) -> dict[str, str]:
    """The three columns by which every table names a chat."""
    return {"channel": chat.channel, "chat": chat.id, "thread": chat.thread or ""}
