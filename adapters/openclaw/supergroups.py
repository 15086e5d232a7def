"""Noticing that a Telegram group became a supergroup, which OpenClaw does not tell its plugins."""

import asyncio
import logging
import sqlite3

from botcmds.base.chat import Chat
from botcmds.core.context import Context
from botcmds.core.platforms import MovingChats, Outbox, PlatformError
from botcmds.storage.chat_ids import move_chat, stored_chats

_SUPERGROUP = "-100"

log = logging.getLogger(__name__)


class Supergroups:
    """When one is first heard from, asks Telegram whether a group that we know has turned into it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._heard: set[str] = set()
        self._asking: asyncio.Task[None] | None = None

    def is_new(self, chat: Chat) -> bool:
        return chat.channel == "telegram" and chat.id.startswith(_SUPERGROUP) and chat.id not in self._heard

    async def follow(self, chat: Chat, outbox: Outbox | None, patience: float) -> None:
        self._heard.add(chat.id)
        if isinstance(outbox, MovingChats):
            if self._asking is None or self._asking.done():
                self._asking = self._context.scheduler.spawn(self._ask(chat, outbox))
            await asyncio.wait([self._asking], timeout=patience)

    async def _ask(self, chat: Chat, outbox: MovingChats) -> None:
        try:
            known = stored_chats(self._context.db, chat.channel)
            for old in known:
                is_basic_group = old.startswith("-") and not old.startswith(_SUPERGROUP)
                if is_basic_group and (new := await outbox.moved_to(old)):
                    move_chat(self._context.db, chat.channel, old, new)
        except (PlatformError, sqlite3.Error) as error:
            self._heard.discard(chat.id)
            log.warning("telegram: could not check for groups that became supergroups: %s", error)
