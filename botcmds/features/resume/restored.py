"""What a chat has brought back, as the text for its turns."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace

from botcmds.base.chat import Chat
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.features.resume.delivery import chat_of, has_company, rows_for_turn
from botcmds.features.resume.exchange import EXCHANGES, exchange_of
from botcmds.features.resume.recap import BUDGET, DROPPED, ENDED, Recap, recap_of, settled_recap_of
from botcmds.features.resume.store import Kind, Part, drop, part_of, rows_of
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS
from botcmds.openclaw.view import View
from botcmds.sessions.quoting import GAP, Quote
from botcmds.sessions.reset_log import resets_of
from botcmds.sessions.reset_records import DELIBERATE, Reset

_BETWEEN = "\n\n"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Restored:
    """Less what OpenClaw no longer has."""

    recaps: dict[Kind, Recap]
    exchanges: dict[str, list[Quote]]
    """By the ref of each one's hit."""

    @property
    def text(self) -> str:
        lines = [line for quotes in self.exchanges.values() for line in (GAP, *(q.line for q in quotes))][1:]
        exchanges = [EXCHANGES.around(lines)] if lines else []
        return _BETWEEN.join([*(recap.text for recap in self.recaps.values()), *exchanges])


def read_parts(view: View, conversation: Conversation, parts: Sequence[Part]) -> Restored:
    """The recaps share what the exchanges leave of the budget. It reads the store, so call it in a thread."""
    store, entry = conversation.store, conversation.entry
    found = ((part.ref, exchange_of(view, store, part)) for part in parts if part.kind is Kind.EXCHANGE)
    restored = Restored({}, {ref: quotes for ref, quotes in found if quotes})
    stretches = [part for part in parts if part.kind is not Kind.EXCHANGE]
    room = BUDGET - len(restored.text)
    for part in stretches:
        read = recap_of if entry and part.pointer.is_live(entry.session_id) else settled_recap_of
        frame = DROPPED if part.kind is Kind.DROPPED else ENDED
        if recap := read(store, part.pointer, frame, room // len(stretches) - len(_BETWEEN)):
            restored.recaps[part.kind] = recap
    return restored


async def restored_text(context: Context, key: str, chat: Chat | None) -> str:
    """Empty unless this very chat brought something back since its last reset. Never raises."""
    try:
        if not (rows := rows_of(context.db, key)):
            return ""
        view = context.openclaw.last_good or (await context.openclaw.view())
        if not (rows := rows_for_turn(context, view, rows, chat)):
            return ""
        conversation = await find_conversation(
            view, chat if chat and not chat.is_console else chat_of(rows[0]), None, key
        )
        parts = await lasting_parts(context, view, conversation, rows)
        # A conversation that has yet to be reset is still in the prompt.
        session_id = conversation.entry.session_id if conversation.entry else ""
        parts = [
            each
            for each in parts
            if not (each.kind is Kind.CONVERSATION and each.pointer.is_live(session_id))
        ]
        return (await asyncio.to_thread(read_parts, view, conversation, parts)).text
    except (sqlite3.Error, Problem) as error:
        log.warning("What was brought back could not be read: %s", error)
        return ""


async def lasting_parts(
    context: Context, view: View, conversation: Conversation, rows: Sequence[sqlite3.Row]
) -> list[Part]:
    """Deletes the rows that a reset has ended."""
    resets, parts = await resets_of(context, view, conversation, MAX_ENDINGS), []
    for row in rows:
        part = _still_wanted(row, conversation, resets)
        is_from_elsewhere = part and part.source_key not in ("", conversation.key)
        if part is None or (is_from_elsewhere and has_company(context, view, conversation)):
            drop(context.db, row)
        else:
            parts.append(part)
    return parts


def _still_wanted(row: sqlite3.Row, conversation: Conversation, resets: Sequence[Reset]) -> Part | None:
    part, entry = part_of(row), conversation.entry
    since = [reset for reset in resets if reset.at > row["after_reset_at"]]
    is_whole = part.kind is Kind.CONVERSATION
    if row["awaits_reset"] and since and since[-1].cause not in DELIBERATE:
        ended = since.pop().pointer
        if is_whole and ended and part.pointer.is_live(ended.session_id):
            part = replace(part, pointer=ended)
    is_current = is_whole and entry is not None and part.pointer.is_live(entry.session_id)
    went_on = is_current and entry is not None and (entry.last_interaction_at or 0) > row["asked_at"]
    # A timed reset of a conversation that nobody has used yet is no reason to stop.
    was_reset = any(reset.cause in DELIBERATE or not reset.is_empty for reset in since)
    return None if went_on or was_reset or (is_whole and entry is None) else part
