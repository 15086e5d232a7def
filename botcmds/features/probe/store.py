"""The record of probes, and the lock that lets one run at a time across processes."""

import sqlite3
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.features.probe.results import Run
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

_HERE = "(channel, chat, thread) = (?, ?, ?)"
_LAST_TWO = f"from probes where {_HERE} and run is not null order by id desc limit 2"


def take_lock(home: Path) -> BaseFileLock | None:
    """None while a probe runs. The system releases it if its process dies."""
    lock = FileLock(home / "probe.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise Problem(
            t("I cannot write to `{path}`: {reason}", path="probe.lock", reason=error.strerror)
        ) from None
    return lock


def running(db: Database) -> sqlite3.Row | None:
    row = db.row("select * from probes order by id desc limit 1")
    if row is None or row["run"] is not None:
        return None
    if lock := take_lock(db.path.parent):
        lock.release()
        return None
    return row


def capped_runs(db: Database, chat: Chat, user: str, now: int) -> list[int]:
    """When this admin, or this group's admins, started probes in the last day. Oldest first."""
    sql = (
        "select started_at from probes indexed by probes_by_time"
        " where started_at > ? and is_capped and channel = ? and (user = ? or chat = ?) order by started_at"
    )
    return [row[0] for row in db.rows(sql, now - DAY, chat.channel, user, chat.id)]


def charges(db: Database, now: int) -> list[tuple[int, int]]:
    """The start and the tokens of each probe that counts against the shared budget. Oldest first."""
    sql = "select started_at, charged_tokens from probes where started_at > ? and charged_tokens order by 1"
    return [(row[0], row[1]) for row in db.rows(sql, now - DAY)]


def begin(db: Database, chat: Chat, user: str, now: int, *, is_capped: bool, estimate: int) -> int:
    """The estimate is charged at once, so that it still counts after a crash."""
    row = {"user": user, "started_at": now, "is_capped": is_capped, "charged_tokens": estimate * is_capped}
    here = place(chat).values()
    stale = f"delete from probes where {_HERE} and started_at < ? and id not in (select id {_LAST_TWO})"
    with db.transaction():
        db.rows(stale, *here, now - DAY, *here)
        return db.insert("probes", {**place(chat), **row})


def finish(db: Database, number: int, run: Run, spent: int) -> None:
    """A probe that got no reply at all spent nothing, and so is not held against the day's cap."""
    has_spent = any(not turn.error for arm in run.arms for turn in arm.turns) or run.was_stopped
    sql = (
        "update probes set run = ?, charged_tokens = is_capped * ?, is_capped = is_capped and ? where id = ?"
    )
    db.rows(sql, run.dumps(), spent, has_spent, number)


def forget(db: Database, number: int) -> None:
    db["probes"].delete_where("id = ?", [number])


def ask_to_stop(db: Database, number: int) -> None:
    db.rows("update probes set stop_asked = 1 where id = ?", number)


def is_stop_asked(db: Database, number: int) -> bool:
    return db["probes"].count_where("id = ? and stop_asked", [number]) > 0


def latest(db: Database, chat: Chat) -> list[tuple[int, Run]]:
    """This chat's last two, newest first, each with its number."""
    rows = db.rows(f"select id, run {_LAST_TWO}", *place(chat).values())
    return [(row["id"], Run.loads(row["run"])) for row in rows]
