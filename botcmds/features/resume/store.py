"""Handing an earlier conversation to one chat's turns. Only a pointer to it is stored."""

import asyncio
import logging
import sqlite3

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.features.resume.recap import Recap, recap_of
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.keys import is_personal, is_room
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS, Pointer
from botcmds.sessions.reset_log import resets_of
from botcmds.sessions.reset_records import DELIBERATE, Reset
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

log = logging.getLogger(__name__)


def start_resuming(
    db: Database,
    conversation: Conversation,
    pointer: Pointer,
    latest: Reset | None,
    *,
    awaits_reset: bool,
    now: int,
) -> None:
    """It lasts until the reset that follows `latest` or, if one is due already, the one after."""
    values = {
        "session_key": conversation.key,
        **place(conversation.room),
        "session_id": pointer.session_id,
        "end_seq": pointer.end,
        "file": pointer.file,
        "after_reset_at": latest.at if latest else 0,
        "awaits_reset": awaits_reset,
        "asked_at": now,
    }
    with db.transaction():
        db["resumes"].insert(values, replace=True)


async def read_recap(conversation: Conversation, pointer: Pointer) -> Recap | None:
    return await asyncio.to_thread(recap_of, conversation.store, pointer)


async def resumed_text(context: Context, key: str, chat: Chat | None) -> str:
    """Empty unless this very chat resumed a conversation since its last reset. Never raises."""
    chat = None if chat and chat.is_console else chat
    try:
        rows = context.db.rows("select * from resumes where session_key = ?", key)
        row = next((row for row in rows if _is_for(row, chat)), None)
        return await _text_of(context, row, chat) if row else ""
    except (sqlite3.Error, Problem) as error:
        log.warning("A resumed conversation could not be read: %s", error)
        return ""


def _is_for(row: sqlite3.Row, chat: Chat | None) -> bool:
    key = row["session_key"]
    if chat is None:
        return is_room(key) or is_personal(key)
    may_name_thread_alone = channel_named(chat.channel).thread_key_hides_parent
    ids = {row["chat"].lower(), *([row["thread"]] if may_name_thread_alone else [])}
    return chat.channel == row["channel"] and chat.id.lower() in ids and chat.is_group == is_room(key)


async def _text_of(context: Context, row: sqlite3.Row, chat: Chat | None) -> str:
    key, view = row["session_key"], context.openclaw.last_good or (await context.openclaw.view())
    chat = chat or Chat(row["channel"], row["chat"], is_room(key), row["thread"] or None)
    conversation = await find_conversation(view, chat, None, key)
    resets = await resets_of(context, view, conversation, MAX_ENDINGS)
    since = [reset for reset in resets if reset.at > row["after_reset_at"]]
    pointer, entry = Pointer(row["session_id"], row["end_seq"], row["file"]), conversation.entry
    if row["awaits_reset"] and since and since[-1].cause not in DELIBERATE:
        ended = since.pop().pointer
        if ended and pointer.end is None and ended.session_id == pointer.session_id:
            pointer = ended
    is_current = entry is not None and pointer.is_live(entry.session_id)
    went_on = is_current and entry is not None and (entry.last_interaction_at or 0) > row["asked_at"]
    # A timed reset of a conversation that nobody has used yet is no reason to stop.
    if entry is None or went_on or any(reset.cause in DELIBERATE or not reset.is_empty for reset in since):
        sql = "delete from resumes where (session_key, channel, chat) = (?, ?, ?)"
        context.db.rows(sql, key, row["channel"], row["chat"])
        return ""
    recap = None if is_current else await read_recap(conversation, pointer)
    return recap.text if recap else ""


def prune(context: Context, now: int) -> None:
    context.db["resumes"].delete_where("asked_at < ?", [now - context.settings.retention_days * DAY])
