"""What OpenClaw's state folder shows outside the stores: starts, scheduled jobs, messages only overheard."""

import sqlite3
from contextlib import suppress
from typing import Any, NamedTuple

from botcmds.base.chat import Chat
from botcmds.base.durations import SECOND
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.readonly import read_only, signature
from botcmds.openclaw.stores.base import whole_number
from botcmds.openclaw.stores.transcripts import parse_event
from botcmds.openclaw.view import View

_CACHE = (
    "plugin_state_entries where plugin_id = 'telegram' and namespace = '@retained.telegram.message-cache'"
)
# A key is `<store>:<account>:<chat>:<number>`. This steps from store to store, so that the index serves.
_STORES = f"""
    with recursive stores(name) as (
        select '' union all
        select (select substr(min(entry_key), 1, instr(min(entry_key), ':') - 1)
                from {_CACHE} and entry_key > name || ';')
        from stores where name is not null limit 20
    )
    select name from stores where name != ''
"""
_OF_CHAT = f"select value_json from {_CACHE} and entry_key between ? and ? order by entry_key desc limit 50"


class Overheard(NamedTuple):
    at: int
    text: str


def started_between(view: View, since: int, until: int) -> int | None:
    """When the gateway started, if it is known to have done so in that time."""
    lock = signature(view.locations.gateway_lock(view.config.env))
    sql = "select started_at_ms from gateway_boot_lifecycle where started_at_ms between ? and ?"
    starts = [at for (at,) in _rows(view, sql, since, until)] + ([lock[2] // 10**6] if lock else [])
    return max((at for at in starts if since <= at <= until), default=None)


def job_target(view: View, job_id: str) -> tuple[str, str] | None:
    """The channel and address that a scheduled job posts to, on releases that list their jobs in a file."""
    with suppress(OSError):
        for job in items(parse_event((view.locations.state / "cron" / "jobs.json").read_bytes()), "jobs"):
            if dig(job, "id") == job_id and (to := dig(job, "delivery", "to")):
                return str(dig(job, "delivery", "channel")), str(to)
    return None


def cached_messages(view: View, chat: Chat) -> list[Overheard]:
    """What people last wrote in a chat, newest first, whether or not it was meant for the assistant."""
    found = []
    for (store,) in _rows(view, _STORES) if chat.channel == "telegram" else ():
        prefix = f"{store}:{chat.account}:{chat.id}"
        for (value,) in _rows(view, _OF_CHAT, f"{prefix}:", f"{prefix};"):
            message = section(parse_event(value), "sourceMessage")
            topic = str(message.get("message_thread_id")) if message.get("is_topic_message") else None
            text, seconds = str(message.get("text") or ""), whole_number(message.get("date"))
            if seconds and text and topic == chat.thread and not dig(message, "from", "is_bot"):
                found.append(Overheard(seconds * SECOND, text))
    return sorted(found, reverse=True)


def _rows(view: View, sql: str, *parameters: object) -> list[Any]:
    """None of this is needed for an answer, so a release without the table simply shows nothing."""
    with suppress(sqlite3.Error), read_only(view.locations.state_database) as connection:
        return connection.execute(sql, parameters).fetchall()
    return []
