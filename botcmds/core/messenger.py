"""Sending to a chat through the bot that it was reached by."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from botcmds.base.chat import Bot, Chat, Way
from botcmds.base.reply import Reply
from botcmds.core.assistant_chats import for_assistant_chat
from botcmds.core.platforms import Outbox, PlatformError, installed_platforms
from botcmds.core.settings import Settings
from botcmds.openclaw.channels import resolve_account
from botcmds.openclaw.config.secrets import assistant_bot
from botcmds.openclaw.installation import Installation


class NoWayToSend(PlatformError):
    """Neither the assistant nor a companion has credentials for the chat."""


class Messenger:
    def __init__(self, settings: Settings, openclaw: Installation) -> None:
        self._settings, self._openclaw = settings, openclaw
        self._outboxes: dict[Bot, Outbox] = {}
        self._opening: dict[str, asyncio.Lock] = {}
        self.gateway_env: Mapping[str, str] = {}
        """The running gateway's proxy variables. They may hold a password, so they stay in memory."""

    async def outbox(self, chat: Chat) -> Outbox | None:
        """The companion's for a chat that came by it, else the assistant's. None without either."""
        view = self._openclaw.last_good or await self._openclaw.view()
        account = resolve_account(view.data, chat.channel, chat.account)
        if chat.way is Way.COMPANION:
            companions = (bot for bot in self._settings.companions if bot.channel == chat.channel)
            bot = next(
                (b for b in companions if resolve_account(view.data, b.channel, b.account) == account), None
            )
        else:
            bot = assistant_bot(view, chat.channel, account, self.gateway_env)
        return await self.outbox_of(bot) if bot else None

    async def outbox_of(self, bot: Bot) -> Outbox | None:
        if bot not in self._outboxes:
            async with self._opening.setdefault(bot.channel, asyncio.Lock()):
                if bot not in self._outboxes and (platform := installed_platforms().get(bot.channel)):
                    self._outboxes[bot] = await platform.outbox(bot)
        return self._outboxes.get(bot)

    async def route(self, chat: Chat, prefer: Way | None = None) -> tuple[Chat, Outbox] | None:
        """By the preferred way, or the one that the chat came by. If that has no bot, by the other."""
        ways = [Way.BRIDGE, Way.COMPANION]
        if (prefer or chat.way) is Way.COMPANION:
            ways.reverse()
        for way in ways if chat.channel else []:
            # An address is valid only for the bot that it came from.
            reached = chat if way is chat.way else replace(chat, way=way, address="")
            if outbox := await self.outbox(reached):
                return reached, outbox
        return None

    async def notify(self, chat: Chat, reply: Reply, prefer: Way | None = None) -> None:
        """Say something unasked. Raises PlatformError."""
        if (route := await self.route(chat, prefer)) is None:
            raise NoWayToSend(f"no credentials to send with on {chat.channel}")
        chat, outbox = route
        if chat.way is not Way.COMPANION:
            reply = for_assistant_chat(reply, chat, self._openclaw.last_good)
        await outbox.responder(chat).send(reply)

    async def close(self) -> None:
        outboxes, self._outboxes = self._outboxes, {}
        await asyncio.gather(*(outbox.close() for outbox in outboxes.values()), return_exceptions=True)
