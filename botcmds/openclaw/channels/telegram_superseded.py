"""Which Telegram messages OpenClaw dropped when a command arrived, from the traces in its state database.

A command makes OpenClaw close each earlier update of the chat or topic that no turn has taken up yet. Only a
fixed list of built-in commands is exempt, and no hook runs first. The closed row loses its content and
looks like any finished one. But the message stays in OpenClaw's cache, without the mark that a turn leaves.
"""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botcmds.base.chat import Chat
from botcmds.openclaw.channels.telegram import Claim, is_in_thread, queue_name
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.readonly import read_only

_EARLIER = """
    select lane_key, received_at, completed_at from channel_ingress_events
    where queue_name = ?1 and event_id < ?2 and (lane_key = ?3 or lane_key like ?3 || ':%')
    order by event_id desc limit 200
"""
_CACHED = """
    select created_at, value_json from plugin_state_entries
    where plugin_id = 'telegram' and namespace like '%telegram.message-cache'
    and created_at >= ? and instr(entry_key, ?)
"""
_TAKEN_UP = """
    select json_extract(value_json, '$.key') from plugin_state_entries
    where plugin_id = 'telegram-message-dispatch-dedupe' and created_at >= ?
"""
_BURST_MS = 1000

TelegramMessage = dict[str, Any]


@dataclass(frozen=True)
class _Row:
    lane: str
    received_at: int
    closed_at: int | None


def superseded_by(command: Claim, chat: Chat, database: Path, aborted: set[str]) -> list[TelegramMessage]:
    """Oldest first. Empty on a release that keeps no such traces.

    `aborted` are the ids of messages whose turn was called off: one dropped just as it began has the mark.
    """
    try:
        with read_only(database) as connection:
            place = (queue_name(chat.account), command.event_id, f"telegram:{chat.id}")
            rows = [_Row(*row) for row in connection.execute(_EARLIER, place)]
            if not any(_is_cut_short(row, command, command.received_at) for row in rows):
                return []
            since = min(row.received_at for row in rows)
            cached = _cached_before(command, chat, connection, since)
            taken_up = _taken_up(chat, connection, since)
    except (sqlite3.Error, ValueError):
        return []
    dropped, since, is_aborted = [], command.received_at, False
    for row, message in _paired(rows, cached):
        if not _is_cut_short(row, command, since):
            continue
        if message is None or (row.closed_at or 0) - row.received_at < _BURST_MS:
            # It may be a command that was itself dropped, and so cannot report what it had displaced.
            since = min(since, row.received_at)
        if message is None or not is_in_thread(chat, message):
            continue
        # Messages sent in quick succession share a turn, which goes by the last one's id.
        is_aborted = is_aborted or str(message["message_id"]) in aborted
        if is_aborted or message["message_id"] not in taken_up:
            dropped.append(message)
    return dropped[::-1]


def _is_cut_short(row: _Row, command: Claim, since: int) -> bool:
    is_closed_then = row.closed_at is not None and since <= row.closed_at <= command.claimed_at
    return is_closed_then and row.lane == command.lane


def _cached_before(
    command: Claim, chat: Chat, connection: sqlite3.Connection, since: int
) -> list[tuple[int, TelegramMessage]]:
    """What people wrote in the chat before the command, newest first, each with the time it was filed."""
    typed_id = dig(command.update, "message", "message_id")
    found = []
    for at, value in connection.execute(_CACHED, (since, f":{chat.account}:{chat.id}:")):
        message = section(json.loads(value), "sourceMessage")
        is_from_person = message.get("sender_chat") or not dig(message, "from", "is_bot")
        if "message_id" not in message or not is_from_person:
            continue
        if message["message_id"] < typed_id if typed_id else at <= command.claimed_at:
            found.append((at, message))
    return sorted(found, key=lambda each: each[1]["message_id"], reverse=True)


def _taken_up(chat: Chat, connection: sqlite3.Connection, since: int) -> set[int]:
    keys = (json.loads(key) for (key,) in connection.execute(_TAKEN_UP, [since]) if key)
    return {key[-1] for key in keys if chat.account in key and key[-2] == chat.id}


def _paired(
    rows: list[_Row], cached: list[tuple[int, TelegramMessage]]
) -> Iterator[tuple[_Row, TelegramMessage | None]]:
    """Each row with its message, newest first. A button's press or a menu command has none in the cache."""
    left = cached[::-1]
    for row in rows:
        yield row, left.pop()[1] if left and left[-1][0] >= row.received_at else None
