"""Telegram's quoted window: the latest messages, which OpenClaw repeats beside each new one."""

import sqlite3
from itertools import takewhile

from botcmds.base.chat import Chat
from botcmds.openclaw.config.accounts import account_config
from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.readonly import read_only
from botcmds.openclaw.stores.transcripts import parse_event
from botcmds.openclaw.view import View

QUOTED_CHARACTERS = 2000
"""A longer message loses its middle."""
_IN_DMS, _IN_GROUPS, _MOST = 10, 50, 200
_CHATTER = """
    select value_json from plugin_state_entries
    where plugin_id = 'telegram' and namespace = '@retained.telegram.message-cache'
        and created_at > ? and instr(entry_key, ?)
    order by created_at desc limit ?
"""


def quoted_messages(view: View, chat: Chat) -> int:
    if chat.channel != "telegram" or not view.traits.quotes_transcript:
        return 0
    account = account_config(view.data, chat.channel, chat.account)
    if chat.is_group:
        choices = account.get("historyLimit"), dig(view.data, "messages", "groupChat", "historyLimit")
    else:
        choices = dig(account, "dms", chat.id, "historyLimit"), account.get("dmHistoryLimit")
    default = _IN_GROUPS if chat.is_group else _IN_DMS
    count = next((each for each in choices if isinstance(each, int)), default)
    return default if count >= 2**53 - 1 else max(0, min(count, _MOST))


def chatter_since(view: View, chat: Chat, since: int) -> int:
    """A group's messages since the assistant's last. They take the window's newest places."""
    database = view.locations.state_database
    if not (chat.is_group and database.exists()):
        return 0
    try:
        with read_only(database) as connection:
            rows = connection.execute(_CHATTER, (since, f":{chat.id}:", _MOST)).fetchall()
    except sqlite3.Error as error:
        return 0 if "no such table" in str(error) else _MOST
    here = (each for (text,) in rows if _is_in(chat, section(each := parse_event(text), "sourceMessage")))
    return sum(
        1
        for _ in takewhile(
            lambda each: dig(each, "sourceMessage", "from", "id") != each.get("botUserId", ""), here
        )
    )


def _is_in(chat: Chat, message: dict[str, object]) -> bool:
    return not message.get("is_topic_message") or str(message.get("message_thread_id")) == chat.thread
