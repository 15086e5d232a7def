"""One record for each time that OpenClaw replaced older messages with a summary. It holds no chat text."""

import asyncio
from typing import NamedTuple

from botcmds.base.durations import DAY
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels.keys import is_chat_key
from botcmds.openclaw.prompt.history import compaction_at
from botcmds.sessions.reset_records import Certainty
from botcmds.storage.database import Database
from botcmds.storage.event_log import Event


class Compacted(NamedTuple):
    at: int
    is_summary_empty: bool


async def record_compactions(context: Context, conversation: Conversation) -> None:
    """Those of the current conversation that are not on record yet. Raises Problem and sqlite3.Error."""
    db, key, entry, store = context.db, conversation.key, conversation.entry, conversation.store
    if entry is None or not entry.compactions or not is_chat_key(key):
        return
    events = await asyncio.to_thread(store.compaction_events, store.current(entry))
    latest = db.rows("select coalesce(max(at), 0) from compactions where session_key = ?", key)[0][0]
    for at, event in events:
        if at <= max(latest, _oldest_kept(context, context.clock())):
            continue
        is_empty = compaction_at((0, event), 0).is_empty
        with db.transaction(durable=False):
            # A shell may be recording the same one.
            sql = (
                "insert or ignore into compactions (session_key, at, is_summary_empty, notice_at)"
                " values (?1, ?2, ?3, ?2) returning id"
            )
            if db.rows(sql, key, at, is_empty):
                detail = "empty summary" if is_empty else ""
                context.events.add(
                    Event(at, "compaction", conversation.room, "", Certainty.SEEN, detail=detail)
                )


def recorded_compactions(db: Database, key: str, limit: int, *, until: int) -> list[Compacted]:
    """Newest first."""
    sql = "select at, is_summary_empty from compactions where session_key = ? and at <= ? order by at desc"
    return [Compacted(at, bool(is_empty)) for at, is_empty in db.rows(f"{sql} limit ?", key, until, limit)]


def prune(context: Context, now: int) -> None:
    context.db["compactions"].delete_where("at < ?", [_oldest_kept(context, now)])


def _oldest_kept(context: Context, now: int) -> int:
    return now - context.settings.retention_days * DAY
