"""The lost messages that go beside a new one: the conversation's opening, and those that bear on it."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from datetime import tzinfo

from botcmds.base.chat import Chat
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.core.scheduler import every
from botcmds.features.resume.delivery import chat_of, rows_for_turn
from botcmds.features.resume.restored import restored_text
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.stores.envelopes import without_time
from botcmds.openclaw.stores.transcripts import RECALLED_TAG, TranscriptMessage, message_in
from botcmds.openclaw.view import View
from botcmds.sessions.next_prompt import conversation_in_turn
from botcmds.sessions.quoting import Frame, Quote, is_quoted_in, quote
from botcmds.sessions.search.past import Past, open_past
from botcmds.sessions.search.rights import reader_of_turn
from botcmds.sessions.search.said import Said

MOST_TOKENS = 1000
_FRAME = Frame("Earlier messages of this chat that you can no longer see, added by botcmds.", RECALLED_TAG)
_MOST_MESSAGES = 12
_OPENING_MESSAGES = 4
_OPENING_TOKENS, _BEST_TOKENS, _OTHER_TOKENS = 200, 400, 150
_READ_AHEAD_SECONDS = 3600

log = logging.getLogger(__name__)


def is_wanted(context: Context, key: str) -> bool:
    try:
        return bool(_rows(context, key))
    except sqlite3.Error as error:
        log.warning("autorecall: its setting cannot be read: %s", error)
        return False


async def recalled_text(context: Context, key: str, chat: Chat | None, prompt: str) -> str:
    """Empty unless this very chat has turned it on. Never raises."""
    asked = message_in(0, {"message": {"role": "user", "content": prompt}})
    if asked is None or asked.is_startup:
        return ""
    try:
        view = context.openclaw.last_good or (await context.openclaw.view())
        if not (rows := rows_for_turn(context, view, _rows(context, key), chat)):
            return ""
        known = chat if chat and not chat.is_console else chat_of(rows[0])
        conversation = await find_conversation(view, known, None, key)
        past, restored = await _open(context, view, conversation), await restored_text(context, key, chat)
        text = without_time(asked.text)
        return await asyncio.to_thread(_recall, view, conversation, past, restored, text, context.clock())
    except (sqlite3.Error, Problem) as error:
        log.warning("autorecall: this chat's past cannot be read: %s", error)
        return ""


async def keep_reading_ahead(context: Context) -> None:
    await every(_READ_AHEAD_SECONDS, lambda: read_ahead(context))


async def read_ahead(context: Context) -> None:
    """The first reading of a long chat takes more time than a turn can wait."""
    for row in context.db.rows("select * from autorecall"):
        try:
            view = await context.openclaw.view(may_lag=True)
            await _open(context, view, await find_conversation(view, chat_of(row), None, row["session_key"]))
        except Problem as problem:
            log.warning("autorecall: a chat's past cannot be read: %s", problem)


def _rows(context: Context, key: str) -> list[sqlite3.Row]:
    return context.db.rows("select * from autorecall where session_key = ?", key)


async def _open(context: Context, view: View, conversation: Conversation) -> Past:
    """With a member's rights, whoever turned it on: those end at a deliberate reset."""
    return await open_past(context, view, conversation, reader_of_turn(context, view, conversation.chat))


def _recall(view: View, conversation: Conversation, past: Past, restored: str, asked: str, now: int) -> str:
    sight = conversation_in_turn(view, conversation)
    sent = (each.recalled for each in sight.history.latest if sight.history.is_sent(each.position))
    added = "\n".join([restored, *sent])

    def is_lost(said: Said) -> bool:
        return sight.sight_of(said.message, said.pointer, is_live=True).seen is False and not is_quoted_in(
            added, said.message.text
        )

    opening = [
        said.message
        for said in past.current(slice(_OPENING_MESSAGES))
        if said.message.is_user and is_lost(said)
    ]
    fitting = [said.message for said in past.fitting(asked, now, _MOST_MESSAGES, is_lost)]
    return note_of(opening, fitting, view.user_zone)


def note_of(
    opening: Sequence[TranscriptMessage], best_first: Sequence[TranscriptMessage], zone: tzinfo
) -> str:
    """Within `MOST_TOKENS`, as OpenClaw counts them. Empty if there is nothing to quote."""
    chosen: dict[TranscriptMessage, str] = {}

    def take(message: TranscriptMessage, most: int) -> None:
        line = _within(message, most, zone).line
        if message not in chosen and estimate_tokens(_FRAME.around([*chosen.values(), line])) <= MOST_TOKENS:
            chosen[message] = line

    for message in best_first[:1]:
        take(message, _BEST_TOKENS)
    for message in opening:
        take(message, _OPENING_TOKENS // len(opening))
    for message in best_first[1:]:
        take(message, _OTHER_TOKENS)
    in_order = sorted(chosen, key=lambda message: (message.at or 0, message.position))
    return _FRAME.around(chosen[message] for message in in_order) if chosen else ""


def _within(message: TranscriptMessage, tokens: int, zone: tzinfo) -> Quote:
    quoted = quote(message, 4 * tokens, zone)
    return quote(message, len(quoted.line) * tokens // max(estimate_tokens(quoted.line), tokens), zone)
