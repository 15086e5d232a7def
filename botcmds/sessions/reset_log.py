"""A conversation's resets: from the gateway, from our own watcher, and from what the store still shows."""

import asyncio
import logging
import sqlite3
from dataclasses import replace

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY
from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.core.languages import known_language
from botcmds.openclaw.channels.keys import is_chat_key
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.stores.transcripts import Pointer
from botcmds.openclaw.view import View
from botcmds.sessions.known_chats import locate, remember_chat
from botcmds.sessions.reset_detection import resets_in_store, rule_then
from botcmds.sessions.reset_records import (
    Certainty,
    Reset,
    ResetCause,
    Witness,
    record,
    recorded,
    reported_cause,
)
from botcmds.sessions.timeouts import Timeout

_NOT_ENDINGS = ("compaction", "shutdown", "restart")
_PRUNE_BATCH = 500

log = logging.getLogger(__name__)


def note_asker(call: Call) -> None:
    """A command shows where, and perhaps in what language, to tell of this conversation's resets."""
    language = known_language(call.context, call.request)
    remember_chat(call.context, call.conversation.key, call.chat, language)


async def resets_here(call: Call, limit: int) -> list[Reset]:
    """The resets of the asker's conversation, newest first."""
    note_asker(call)
    return await resets_of(call.context, call.view, call.conversation, limit, until=call.now)


async def resets_of(
    context: Context, view: View, conversation: Conversation, limit: int, *, until: int = 2**62
) -> list[Reset]:
    """Newest first. Without our database, what the store alone shows. Raises Problem."""
    try:
        await catch_up(context, view, conversation)
        return recorded(context.db, conversation.key, limit, until=until)
    except sqlite3.Error as error:
        log.warning("resets: the records cannot be used, so only the store is read: %s", error)
        found = await asyncio.to_thread(resets_in_store, view, conversation, None, [])
        return [reset for reset in reversed(found) if reset.at <= until][:limit]


async def catch_up(
    context: Context, view: View, conversation: Conversation, before: Entry | None = None
) -> None:
    """Record what the store shows, if it may show more than last time. `before` is the entry last watched."""
    db, key, entry = context.db, conversation.key, conversation.entry
    if entry is None or not is_chat_key(key):
        return
    # The mark changes whenever the store may show a new reset. Older releases do so at the first reply.
    mark = f"{entry.session_id} {entry.started_at} {entry.revision} {bool(entry.total_tokens)}"
    known = db.row("select * from conversations where session_key = ?", key)
    if known and known["mark"] == mark:
        return
    if conversation.is_shared and (last := (await locate(db, view, key)).conversation).chat.channel:
        conversation = replace(last, entry=entry)
    if known and before is None:
        before = Entry(0, known["started_at"], session_id=known["session_id"])
    earlier = [reset.pointer.session_id for reset in recorded(db, key, 1) if reset.pointer and reset.is_sure]
    found = await asyncio.to_thread(resets_in_store, view, conversation, before, earlier)
    with db.transaction(durable=False):
        for reset in found:
            record(context, key, conversation.room, reset)
        values = {"session_key": key, "session_id": entry.session_id, "started_at": entry.started_at}
        db["conversations"].insert({**values, "mark": mark, "seen_at": context.clock()}, replace=True)


def record_timeout(context: Context, key: str, chat: Chat, entry: Entry, timeout: Timeout) -> None:
    """The timeout watcher has just reset `key`, whose entry until then was `entry`. Never raises."""
    sources, pointer = frozenset({Witness.TIMEOUT_JOB}), Pointer(entry.session_id)
    reset = Reset(context.clock(), ResetCause.TIMEOUT, Certainty.SEEN, sources, timeout, pointer)
    _record_or_log(context, key, chat, reset)


async def record_session_end(context: Context, key: str, reason: str, at: int, session_id: str) -> None:
    """A reset that the gateway reports. Older releases give no reason, which the store may later supply."""
    if reason in _NOT_ENDINGS or not is_chat_key(key):
        return
    cause, evidence = reported_cause(reason)
    pointer = Pointer(session_id) if session_id else None
    chat, rule = Chat("", key, False), None
    try:
        view = await context.openclaw.view(may_lag=True)
        conversation = (await locate(context.db, view, key)).conversation
        chat, rule = conversation.room, rule_then(view, conversation, at, cause)
    except (Problem, sqlite3.Error) as error:
        log.warning("resets: the chat and the rule of %s cannot be read: %s", key, error)
    reset = Reset(at, cause, evidence, frozenset({Witness.BRIDGE}), rule, pointer)

    async def keep() -> None:
        await context.db.unlocked(60)
        _record_or_log(context, key, chat, reset)

    # Every turn waits for this call. The task is done in one step, unless the database is locked.
    context.scheduler.spawn(keep())
    await asyncio.sleep(0)


def prune(context: Context, now: int) -> bool:
    db, before = context.db, now - context.settings.retention_days * DAY
    old = db.rows("select id, session_key from resets where at < ? limit ?", before, _PRUNE_BATCH)
    with db.transaction(durable=False):
        for reset_id, key in old:
            db["resets"].delete_where("id = ?", [reset_id])
            # Without its mark, the store is read again for whoever asks.
            db["conversations"].delete_where("session_key = ?", [key])
        db["conversations"].delete_where("seen_at < ?", [before])
        db["known_chats"].delete_where("seen_at < ?", [before])
    return len(old) == _PRUNE_BATCH


def _record_or_log(context: Context, key: str, chat: Chat, reset: Reset) -> None:
    try:
        record(context, key, chat, reset)
    except sqlite3.Error as error:
        log.warning("resets: one could not be recorded: %s", error)
