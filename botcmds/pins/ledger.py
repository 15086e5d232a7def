"""Pins in botcmds' database: the only copy of a chat's own, and a spare of those in MEMORY.md."""

import asyncio
import sqlite3
import time
import weakref
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from botcmds.chat import Chat
from botcmds.database import Database
from botcmds.durations import DAY
from botcmds.files import LOCK_TIMEOUT_SECONDS
from botcmds.i18n import t
from botcmds.pins.pin import Pin
from botcmds.reply import Problem

REMOVED_KEPT_FOR = 30 * DAY
MAX_REMOVED = 5000
_SELECT = f"select {', '.join(Pin._fields)} from pins"
_SAVE = f"replace into pins ({', '.join(Pin._fields)}) values ({', '.join('?' * len(Pin._fields))})"
_IN_CHAT = (
    "chat != '' and channel = ?1 and chat = ?2"
    " and (thread in ('', ?3, ?4) or thread_alias != '' and thread_alias in (?3, ?4))"
)
_locks: weakref.WeakKeyDictionary[Database, sqlite3.Connection] = weakref.WeakKeyDictionary()


@asynccontextmanager
async def changing_pins(db: Database) -> AsyncIterator[None]:
    """Keep every other task and process from changing a pin, without holding up the event loop."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    lock = _locks.get(db) or _open_lock(db)
    while not _try_lock(lock):
        if time.monotonic() > deadline:
            raise Problem(t("Another botcmds is busy with the pins, so I did nothing. Try again."))
        await asyncio.sleep(0.01)
    try:
        yield
    finally:
        lock.rollback()


def _open_lock(db: Database) -> sqlite3.Connection:
    """SQLite's lock, on a file that stays empty. A file lock costs as much as rewriting a small file."""
    db.rows("select 1")  # Makes the folder.
    lock = sqlite3.connect(db.path.with_name("pins.lock"), timeout=0, check_same_thread=False)
    weakref.finalize(db, lock.close)
    return _locks.setdefault(db, lock)


def _try_lock(lock: sqlite3.Connection) -> bool:
    if lock.in_transaction:
        return False
    try:
        lock.executescript("pragma journal_mode = memory; begin immediate")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _select(db: Database, where: str, *parameters: object) -> list[Pin]:
    return sorted(map(Pin._make, db.rows(f"{_SELECT} where {where}", *parameters)))


def find(db: Database, pin_id: int) -> Pin | None:
    return next(iter(_select(db, "id = ?", pin_id)), None)


def of_chat(db: Database, chat: Chat, *, removed: bool = False) -> list[Pin]:
    """Its own and, in a thread, its group's."""
    where = f"{_IN_CHAT} and removed_at is {'not null' if removed else 'null'}"
    return _select(db, where, chat.channel, chat.id, chat.thread, chat.thread_alias)


def of_file(db: Database, file: str, agent: str) -> list[Pin]:
    """Pins follow their agent to a new file, and agents that share a file share its pins."""
    return _select(db, "file != '' and removed_at is null and (file = ? or agent = ?)", file, agent)


def agents_with_files(db: Database) -> list[str]:
    """Those with a pin in their file, or a forgotten one that an old copy of it could bring back."""
    return [row[0] for row in db.rows("select distinct agent from pins where file != ''")]


def removed_by(db: Database, person: str) -> list[Pin]:
    return _select(db, "removed_at is not null and removed_by = ?", person)


def next_id(db: Database) -> int:
    return int(db.rows("select coalesce(max(id), 0) + 1 from pins")[0][0])


def save(db: Database, pins: Iterable[Pin], *, durable: bool = True) -> None:
    with db.transaction(durable=durable):
        db.connection.executemany(_SAVE, pins)


def prune(db: Database, now: int) -> None:
    """Drop the oldest removed pins. The highest id stays, so that no id is given twice."""
    excess = "select id from pins where removed_at is not null order by removed_at desc limit -1 offset ?"
    db.rows(
        f"delete from pins where (removed_at < ? or id in ({excess})) and id < (select max(id) from pins)",
        now - REMOVED_KEPT_FOR,
        MAX_REMOVED,
    )


def leave_notice(db: Database, agent: str) -> None:
    """The owner is yet to hear that this agent's pins were put back."""
    db.insert("pin_notices", {"agent": agent}, replace=True)


def take_notice(db: Database, agent: str) -> bool:
    if db.row("select 1 from pin_notices where agent = ?", agent) is None:
        return False
    return db.connection.execute("delete from pin_notices where agent = ?", (agent,)).rowcount > 0
