"""Answers to one interaction: at once if ready, else deferred, and in the chat after its token expires."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import cast

import discord

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import plain
from botcmds.core.platforms import PlatformError

from .client import Client, Refused
from .outbox import DiscordOutbox, DiscordResponder
from .render import fields, render

log = logging.getLogger(__name__)

DEFER_AFTER = 1.0
"""Seconds. Discord allows three, and a slow proxy needs the rest."""
TOKEN_LIFE = 14 * 60
"""Seconds, a minute short of Discord's. Calls on a dead token count towards a ban."""
ALREADY_ACKNOWLEDGED = 40060
DEAD_TOKEN = (10015, 10062, 50027)
"""Unknown webhook, unknown interaction, invalid webhook token."""
ORIGINAL = cast(int, "@original")
"""Discord takes this in place of the first answer's id."""
PLACEHOLDER = "…"


class InteractionResponder(DiscordResponder):
    def __init__(
        self, interaction: discord.Interaction, outbox: DiscordOutbox, chat: Chat, *, likely_personal: bool
    ) -> None:
        self._interaction = interaction
        self._listener = cast(Client, interaction.client)
        self._outbox = outbox
        self._chat = chat
        self._defer_hidden = likely_personal and chat.is_group
        self._expires = time.monotonic() + TOKEN_LIFE
        self._turn = asyncio.Lock()
        self._acknowledged = self._thinking = False
        self._hidden: set[str] = set()
        self._outside: dict[str, Chat] = {}
        """Where each message went that was sent without the token."""

    @asynccontextmanager
    async def deferring(self) -> AsyncIterator[None]:
        """Defers the interaction unless the first reply comes in time."""
        timer = asyncio.create_task(self._defer_when_late())
        try:
            yield
            async with self._turn:
                if self._thinking:
                    await self._delete_original()
        finally:
            timer.cancel()

    def pages(self, reply: Reply) -> list[Reply]:
        # A hidden message vanishes when the client restarts, and a DM has nobody to hide it from.
        return render(replace(reply, personal=reply.personal and self._chat.is_group))

    async def edit(self, message: str, reply: Reply) -> None:
        await super().edit(message, replace(reply, personal=message in self._hidden))

    async def patch(self, message: str, page: Reply) -> None:
        if message not in self._outside and self._token_is_alive():
            with self._noting_a_dead_token():
                await self._edit_with_token(int(message), page)
                return
        if message not in self._hidden:  # Only the token can reach a hidden message.
            await self._outbox.responder(self._outside.get(message, self._chat)).patch(message, page)

    async def create(self, page: Reply) -> str:
        async with self._turn:
            if self._token_is_alive():
                with self._noting_a_dead_token():
                    sent = str(await self._create_with_token(page))
                    if page.personal:
                        self._hidden.add(sent)
                    return sent
        chat = self._chat
        if page.personal:
            chat = replace(chat, id=str(self._interaction.user.id), is_group=False, thread=None, guild=None)
        sent = await self._outbox.responder(chat).create(page)
        self._outside[sent] = chat
        return sent

    def _token_is_alive(self) -> bool:
        # Only the client that received an interaction can acknowledge it.
        return time.monotonic() < self._expires and (self._acknowledged or not self._listener.is_closed())

    @contextmanager
    def _noting_a_dead_token(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if refusal.code not in DEAD_TOKEN:
                raise
            log.info("discord: a command has expired, so its answers go to the chat: %s", refusal)
            self._expires = 0

    async def _defer_when_late(self) -> None:
        await asyncio.sleep(DEFER_AFTER)
        async with self._turn:
            if self._acknowledged or not self._token_is_alive():
                return
            try:
                async with self._listener.calling():
                    await self._interaction.response.defer(ephemeral=self._defer_hidden, thinking=True)
                self._acknowledged = self._thinking = True
            except PlatformError as error:
                log.warning("discord: could not defer a command: %s", error)

    async def _create_with_token(self, page: Reply) -> int:
        if not self._acknowledged:
            try:
                async with self._listener.calling():
                    response = self._interaction.response
                    answer = await response.send_message(**fields(page), ephemeral=page.personal)
                self._acknowledged = True
                return cast(discord.InteractionMessage, answer.resource).id
            except Refused as refusal:
                if refusal.code != ALREADY_ACKNOWLEDGED:
                    raise
                log.debug("discord: an answer that seemed to fail had arrived")
                self._acknowledged = self._thinking = True
        if self._thinking and page.personal == self._defer_hidden:
            return await self._edit_with_token(ORIGINAL, page)
        if self._thinking:
            # Deferring fixed who sees the first message, and Discord would put a follow-up in its place.
            await self._edit_with_token(ORIGINAL, Reply([plain(PLACEHOLDER)]))
            await self._delete_original()
        async with self._outbox.calling() as client:
            followup = client.followup(self._interaction)
            return (await followup.send(**fields(page), ephemeral=page.personal, wait=True)).id

    async def _edit_with_token(self, message: int, page: Reply) -> int:
        async with self._outbox.calling() as client:
            sent = await client.followup(self._interaction).edit_message(
                message, **fields(page, "attachments")
            )
        self._thinking = False
        return sent.id

    async def _delete_original(self) -> None:
        try:
            async with self._outbox.calling() as client:
                await client.followup(self._interaction).delete_message(ORIGINAL)
        except PlatformError as error:
            log.warning("discord: could not remove a command's waiting message: %s", error)
