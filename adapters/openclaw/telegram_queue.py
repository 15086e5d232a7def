"""The Telegram update behind a command, from the queue in which OpenClaw holds it while it works.

A registered command is told no message id, time or quote, and no hook is told the sender's language.
"""

import json
import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from botcmds.base.chat import Chat, Request
from botcmds.base.spelling import fold
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.readonly import read_only

_IN_PROGRESS = """
    select event_id, lane_key, received_at, claimed_at, payload_json from channel_ingress_events
    where queue_name = ? and status = 'claimed' order by received_at desc, event_id desc limit 100
"""


@dataclass(frozen=True)
class Claim:
    """An update that OpenClaw is working on. Times are in ms."""

    event_id: str
    lane: str
    """Updates of one lane, a chat or a topic, are taken in turn."""
    received_at: int
    claimed_at: int
    update: dict[str, Any]


def with_update(request: Request, database: Path) -> Request:
    """The request as it was, on a release that keeps no such queue."""
    if (claim := claim_of(request, database)) is None:
        return request
    if press := section(claim.update, "callback_query"):
        # The time that OpenClaw gives is that of the message under which the button sits.
        return replace(request, sent_at=None, quoted=None, locale=dig(press, "from", "language_code"))
    return _with_message(request, section(claim.update, "message"))


def claim_of(request: Request, database: Path) -> Claim | None:
    for claim in _claims(database, request.chat.account):
        press = section(claim.update, "callback_query")
        if (
            press.get("id") == request.event_id
            if press
            else _is_behind(request, section(claim.update, "message"))
        ):
            return claim
    return None


def queue_name(account: str) -> str:
    return json.dumps(["telegram", account], separators=(",", ":"))


def is_in_thread(chat: Chat, message: dict[str, Any]) -> bool:
    return chat.thread in (None, str(message.get("message_thread_id", 1)))


def _claims(database: Path, account: str) -> list[Claim]:
    try:
        with read_only(database) as connection:
            rows = connection.execute(_IN_PROGRESS, [queue_name(account)])
            return [
                Claim(event_id, lane, received_at, claimed_at, section(json.loads(payload), "update"))
                for event_id, lane, received_at, claimed_at, payload in rows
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
    return is_in_thread(request.chat, message) and _words(message.get("text", "")) == _words(request.text)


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
