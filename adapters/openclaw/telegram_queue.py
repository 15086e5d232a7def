"""The Telegram update behind a command, from the queue in which OpenClaw holds it while it works.

A registered command is told no message id, time or quote, and no hook is told the sender's language.
"""

import json
import sqlite3
from dataclasses import replace
from pathlib import Path
from typing import Any

from botcmds.chat import Request
from botcmds.openclaw.config import dig, section
from botcmds.openclaw.database import read_only
from botcmds.spelling import fold

_IN_PROGRESS = """
    select payload_json from channel_ingress_events
    where queue_name = ? and status = 'claimed' order by received_at desc, event_id desc limit 100
"""


def with_update(request: Request, database: Path) -> Request:
    """The request as it was, on a release that keeps no such queue."""
    for update in _updates_in_progress(database, request.chat.account):
        press = section(update, "callback_query")
        if press and press.get("id") == request.event_id:
            # The time that OpenClaw gives is that of the message under which the button sits.
            return replace(request, sent_at=None, quoted=None, locale=dig(press, "from", "language_code"))
        message = section(update, "message")
        if _is_behind(request, message):
            return _with_message(request, message)
    return request


def _updates_in_progress(database: Path, account: str) -> list[dict[str, Any]]:
    queue = json.dumps(["telegram", account], separators=(",", ":"))
    try:
        with read_only(database) as connection:
            return [
                section(json.loads(row), "update") for (row,) in connection.execute(_IN_PROGRESS, [queue])
            ]
    except (sqlite3.Error, ValueError):
        return []


def _is_behind(request: Request, message: dict[str, Any]) -> bool:
    if (str(dig(message, "chat", "id")), str(dig(message, "from", "id"))) != (
        request.chat.id,
        request.sender.id,
    ):
        return False
    if request.event_id:
        return str(message.get("message_id")) == request.event_id
    is_in_thread = request.chat.thread in (None, str(message.get("message_thread_id", 1)))
    return is_in_thread and _words(message.get("text", "")) == _words(request.text)


def _words(line: str) -> tuple[str, str]:
    command, _, rest = fold(line).partition(" ")
    return command.partition("@")[0], rest


def _with_message(request: Request, message: dict[str, Any]) -> Request:
    author, answered = section(message, "from"), section(message, "reply_to_message")
    # Only an admin can write in the group's own name.
    is_anonymous_admin = request.chat.is_group and dig(message, "sender_chat", "id") == message["chat"]["id"]
    sender = replace(
        request.sender,
        name=request.sender.name or author.get("first_name", ""),
        is_admin=True if is_anonymous_admin else None,
    )
    return replace(
        request,
        sender=sender,
        event_id=str(message["message_id"]),
        sent_at=message["date"] * 1000,
        locale=author.get("language_code"),
        quoted=dig(message, "quote", "text") or answered.get("text") or answered.get("caption"),
    )
