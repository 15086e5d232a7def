"""Noticing that a group got a new id, which OpenClaw does not tell its plugins."""

import asyncio
import logging
import sqlite3

from botcmds.base.chat import Chat
from botcmds.core.context import Context
from botcmds.core.platforms import MovingChats, Outbox, PlatformError
from botcmds.openclaw.channels import channel_named
from botcmds.storage.chat_ids import move_chat, stored_chats

_REMEMBERED = 5000

log = logging.getLogger(__name__)


class MovedGroups:
    """When a group is first heard from, asks the platform whether one that we know has turned into it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._heard: set[str] = set()
        self._asking: asyncio.Task[None] | None = None

    def is_new(self, chat: Chat) -> bool:
        return channel_named(chat.channel).may_be_new_id(chat.id) and chat.id not in self._heard

    async def follow(self, chat: Chat, outbox: Outbox | None, patience: float) -> None:
        if len(self._heard) >= _REMEMBERED:
            self._heard.clear()
        self._heard.add(chat.id)
        if isinstance(outbox, MovingChats):
            if self._asking is None or self._asking.done():
                self._asking = self._context.scheduler.spawn(self._ask(chat, outbox))
            await asyncio.wait([self._asking], timeout=patience)

    async def _ask(self, chat: Chat, outbox: MovingChats) -> None:
        try:
            for old in stored_chats(self._context.db, chat.channel):
                if channel_named(chat.channel).may_get_new_id(old) and (new := await outbox.moved_to(old)):
                    move_chat(self._context.db, chat.channel, old, new)
        except (PlatformError, sqlite3.Error) as error:
            self._heard.discard(chat.id)
            log.warning("%s: could not check for groups with a new id: %s", chat.channel, error)
