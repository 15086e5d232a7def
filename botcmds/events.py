"""The event log: who ran what, where, and with what outcome. It holds no chat text."""

import logging
import sqlite3
from collections import deque
from dataclasses import dataclass

from botcmds.chat import Chat
from botcmds.database import Database

MAX_EVENTS = 2_000_000
_MAX_UNSAVED = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    at: int
    kind: str
    """`command`, `change` (a command that changed something) or `reset`."""
    chat: Chat
    command: str
    """The command's path, or a reset's cause."""
    outcome: str
    user: str = ""
    detail: str = ""


class EventLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved: deque[Event] = deque(maxlen=_MAX_UNSAVED)

    def add(self, event: Event) -> None:
        """Write it, in the caller's transaction if there is one. Raises sqlite3.Error."""
        fields = {name: value for name, value in vars(event).items() if name != "chat"}
        self._db.insert("events", {**fields, **place(event.chat), "way": event.chat.way.value})

    def record(self, event: Event) -> None:
        """Write it now or, if the database is unavailable, with the next one that gets through."""
        was_failing = bool(self._unsaved)
        self._unsaved.append(event)
        try:
            with self._db.transaction(durable=False):
                for each in self._unsaved:
                    self.add(each)
            self._unsaved.clear()
        except sqlite3.Error as error:
            if not was_failing:
                log.warning("The event log cannot be written: %s", error)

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
