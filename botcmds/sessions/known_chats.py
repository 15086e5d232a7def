"""Which chat a session key belongs to, when nobody is asking."""

import logging
import re
import sqlite3
from dataclasses import dataclass, replace

from botcmds.base.chat import Chat, Way
from botcmds.base.durations import DAY
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.keys import THREAD_MARK, agent_of, is_personal, room_of
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

_PEER = re.compile(r"(?:user|dm|direct):")
_NOWHERE = Chat("", "", False)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class KnownChat:
    conversation: Conversation
    language: str | None
    """The language of the people there, if a command of theirs showed it."""


def remember_chat(context: Context, key: str, chat: Chat, language: str | None = None) -> None:
    """Writes only what is new. Never raises."""
    if chat.way is Way.SHELL:
        return
    db, room = context.db, room_of(key)
    if room and not room.thread and not channel_named(chat.channel).thread_key_hides_parent:
        chat = replace(chat, thread=None, thread_alias=None)
    try:
        sql = "select * from known_chats where (session_key, channel, chat) = (?, ?, ?)"
        row, now = db.row(sql, key, chat.channel, chat.id), context.clock()
        if row:
            # A turn, or a companion, may know less about a chat than a command on the bridge did.
            was_bridged = Chat.loads(row["details"]).way is Way.BRIDGE
            is_news = chat.way is Way.BRIDGE and (bool(chat.address) or not was_bridged)
            details = chat.dumps() if is_news else row["details"]
            language = language or row["language"]
            if (details, language) == (row["details"], row["language"]) and now - row["seen_at"] < DAY:
                return
        else:
            details = chat.dumps()
        values = {"session_key": key, **place(chat), "details": details, "language": language, "seen_at": now}
        db["known_chats"].insert(values, replace=True)
    except sqlite3.Error as error:
        log.debug("The chat of %s is not remembered: %s", key, error)


async def locate(db: Database, view: View, key: str) -> KnownChat:
    """Where the conversation's latest message came from. Its chat has no channel if nothing tells."""
    sql = "select * from known_chats where session_key = ? order by seen_at desc limit 1"
    entry = await view.store(agent_of(key) or view.agents()[0]).fetch(key)
    routed = routed_chat(key, entry) if entry else None
    if routed and not routed.is_group:
        # Several people's DMs may share the key, and only the route says who wrote last.
        sql = "select * from known_chats where (session_key, channel, chat) = (?, ?, ?)"
        row = db.row(sql, key, routed.channel, routed.id)
    else:
        row = db.row(sql, key)
    chat = replace(Chat.loads(row["details"]), id=row["chat"]) if row else routed or _NOWHERE
    return KnownChat(await find_conversation(view, chat, None, key), row["language"] if row else None)


def routed_chat(key: str, entry: Entry) -> Chat | None:
    channel, account, thread, address, is_direct = entry.route
    if room := room_of(key):
        thread = room.thread or (thread if channel_named(room.channel).thread_key_hides_parent else None)
        return replace(room, thread=thread, account=account, way=Way.BRIDGE)
    peer = address.removeprefix(f"{channel}:")
    peer = _PEER.sub("", peer, count=1)
    if not (channel and peer and (is_direct or is_personal(key))) or ":" in peer or peer.startswith("-"):
        return None
    return Chat(channel, peer, False, thread if THREAD_MARK in key else None, account, way=Way.BRIDGE)
