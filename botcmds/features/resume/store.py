"""What each chat has brought back. Only pointers are stored."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from botcmds.base.durations import DAY
from botcmds.core.call import Call
from botcmds.core.context import Context
from botcmds.features.resume.delivery import OF_CHAT, chat_values
from botcmds.openclaw.stores.transcripts import Pointer
from botcmds.sessions.reset_records import Reset
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

MAX_EXCHANGES = 3


class Kind(StrEnum):
    CONVERSATION = auto()
    DROPPED = auto()
    """The part of the current conversation that a compaction or a limit had taken."""
    EXCHANGE = auto()
    """A hit of /recall, with the messages around it."""


@dataclass(frozen=True)
class Part:
    kind: Kind
    pointer: Pointer
    ref: str = ""
    """This and what follows are an exchange's: its hit."""
    source_key: str = ""
    places: tuple[tuple[int, int | None], ...] = ()
    """The position and the time of each message, the hit first and then the nearest."""


def part_of(row: sqlite3.Row) -> Part:
    pointer = Pointer(row["session_id"], row["end_seq"], row["file"])
    places = tuple((position, at) for position, at in json.loads(row["places"]))
    return Part(Kind(row["kind"]), pointer, row["ref"], row["source_key"], places)


def rows_of(db: Database, key: str) -> list[sqlite3.Row]:
    """Oldest first."""
    return db.rows("select * from resumes where session_key = ? order by asked_at, kind", key)


def with_parts(kept: Sequence[Part], added: Sequence[Part]) -> list[Part]:
    """A recap replaces the earlier recaps, and an exchange the oldest of too many."""
    recaps = [part for part in added if not part.ref] or [part for part in kept if not part.ref]
    refs = {part.ref for part in added}
    exchanges = [part for part in (*(each for each in kept if each.ref not in refs), *added) if part.ref]
    return [*recaps, *exchanges[-MAX_EXCHANGES:]]


def keep(call: Call, added: Sequence[Part], latest: Reset | None, *, awaits_reset: bool) -> None:
    """They last until the reset that follows `latest` or, if one is due already, the one after."""
    db = call.context.db
    with db.transaction():
        rows = db.rows(f"select * from resumes where {OF_CHAT} order by asked_at", *chat_values(call))
        staying = with_parts(list(map(part_of, rows)), added)
        for row in rows:
            if part_of(row) not in staying:
                drop(db, row)
        for part in added:
            values = {
                "session_key": call.conversation.key,
                **place(call.conversation.room),
                "session_id": part.pointer.session_id,
                "end_seq": part.pointer.end,
                "file": part.pointer.file,
                "after_reset_at": latest.at if latest else 0,
                "awaits_reset": awaits_reset,
                "asked_at": call.now,
                "kind": part.kind,
                "ref": part.ref,
                "source_key": part.source_key,
                "places": json.dumps(part.places),
            }
            db["resumes"].insert(values, replace=True)


def drop(db: Database, row: sqlite3.Row) -> None:
    names = ("session_key", "channel", "chat", "kind", "ref", "asked_at")
    db["resumes"].delete_where(" and ".join(f"{name} = ?" for name in names), [row[name] for name in names])


def prune(context: Context, now: int) -> None:
    context.db["resumes"].delete_where("asked_at < ?", [now - context.settings.retention_days * DAY])
