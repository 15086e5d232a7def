"""What OpenClaw's state folder shows outside the stores: starts, scheduled jobs, messages only overheard."""

import sqlite3
from contextlib import suppress
from typing import Any, NamedTuple

from botcmds.base.chat import Chat
from botcmds.base.durations import SECOND
from botcmds.openclaw.channels.generic import room_config
from botcmds.openclaw.config.accounts import account_config
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.readonly import read_only, signature
from botcmds.openclaw.stores.base import Entry, whole_number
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
                from {_CACHE} and entry_key > iif(name = '', '', name || ';'))
        from stores where name is not null limit 20
    )
    select name from stores where name != ''
"""
_OF_CHAT = f"select value_json from {_CACHE} and entry_key between ? and ? order by entry_key desc limit 50"


class Overheard(NamedTuple):
    at: int
    text: str
    is_formatted: bool

    def is_in(self, stored: str) -> bool:
        """OpenClaw stores formatting as Markdown, which puts marks and addresses between the words."""
        if not self.is_formatted:
            return self.text.strip() in stored
        rest = iter(stored)
        return all(character in rest for character in self.text.strip())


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


def overheard_messages(view: View, chat: Chat, entry: Entry) -> list[Overheard]:
    """What people last wrote in a group that needs a mention, newest first, less their replies to a bot."""
    if chat.channel != "telegram" or not _needs_mention(view, chat, entry):
        return []
    found = []
    for (store,) in _rows(view, _STORES):
        prefix = f"{store}:{chat.account}:{chat.id}"
        for (value,) in _rows(view, _OF_CHAT, f"{prefix}:", f"{prefix};"):
            message = section(parse_event(value), "sourceMessage")
            topic = str(message.get("message_thread_id")) if message.get("is_topic_message") else None
            text, seconds = str(message.get("text") or ""), whole_number(message.get("date"))
            involves_bot = dig(message, "from", "is_bot") or dig(
                message, "reply_to_message", "from", "is_bot"
            )
            if seconds and text and topic == chat.thread and not involves_bot:
                found.append(Overheard(seconds * SECOND, text, bool(message.get("entities"))))
    return sorted(found, reverse=True)


def _needs_mention(view: View, chat: Chat, entry: Entry) -> bool:
    account = account_config(view.data, chat.channel, chat.account)
    room, topic = room_config(account, chat)
    choices = (
        topic.get("requireMention"),
        {"always": False, "mention": True}.get(str(entry.raw.get("groupActivation"))),
        room.get("requireMention"),
        dig(account, "groups", "*", "requireMention"),
    )
    return next((each for each in choices if isinstance(each, bool)), True)


def _rows(view: View, sql: str, *parameters: object) -> list[Any]:
    """None of this is needed for an answer, so a release without the table simply shows nothing."""
    with suppress(sqlite3.Error), read_only(view.locations.state_database) as connection:
        return connection.execute(sql, parameters).fetchall()
    return []
