"""Answers to one interaction: at once if ready, else deferred, and in the chat after its token expires."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import Self

import discord
from discord.http import Route

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import plain
from botcmds.core.platforms import PlatformError

from .outbox import DiscordOutbox
from .pages import post_all
from .render import Message, render
from .rest import Refused, call, submit

log = logging.getLogger(__name__)

DEFER_AFTER = 1.0
"""Seconds. Discord allows three, and a slow proxy needs the rest."""
TOKEN_LIFE = 14 * 60
"""Seconds, a minute short of Discord's. Calls on a dead token count towards a ban."""
MESSAGE, DEFERRED = 4, 5
EPHEMERAL = 64
ALREADY_ACKNOWLEDGED = 40060
DEAD_TOKEN = (10015, 10062, 50027)
"""Unknown webhook, unknown interaction, invalid webhook token."""
PLACEHOLDER = "…"


class InteractionResponder:
    """Inside `async with`, the interaction is deferred unless the first reply comes in time."""

    def __init__(
        self, interaction: discord.Interaction, outbox: DiscordOutbox, chat: Chat, *, likely_personal: bool
    ) -> None:
        self._interaction = interaction
        self._outbox = outbox
        self._chat = chat
        self._defer_hidden = likely_personal and chat.is_group
        self._expires = time.monotonic() + TOKEN_LIFE
        self._turn = asyncio.Lock()
        self._acknowledged = False
        self._thinking = False
        self._hidden: set[str] = set()
        self._outside: dict[str, Chat] = {}
        """Where each message went that was sent without the token."""

    async def __aenter__(self) -> Self:
        self._timer = asyncio.create_task(self._defer_when_late())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                async with self._turn:
                    if self._thinking:
                        await self._delete_original()
        finally:
            self._timer.cancel()

    async def send(self, reply: Reply) -> str:
        async with self._turn:
            return await post_all(render(reply), partial(self._post, hidden=self._hides(reply)))

    async def edit(self, message: str, reply: Reply) -> None:
        first, *overflow = render(reply)
        async with self._turn:
            await self._patch(message, first)
            await post_all(overflow, partial(self._post, hidden=message in self._hidden))

    def _hides(self, reply: Reply) -> bool:
        # A hidden message vanishes when the client restarts, and a DM has nobody to hide it from.
        return reply.personal and self._chat.is_group

    def _token_is_alive(self) -> bool:
        return time.monotonic() < self._expires

    async def _defer_when_late(self) -> None:
        await asyncio.sleep(DEFER_AFTER)
        async with self._turn:
            if self._acknowledged:
                return
            body = {"type": DEFERRED, "data": {"flags": EPHEMERAL if self._defer_hidden else 0}}
            try:
                await call(await self._outbox.http(), self._callback(), json=body)
            except PlatformError as error:
                log.warning("discord: could not defer a command: %s", error)
            else:
                self._acknowledged = self._thinking = True

    @contextmanager
    def _noting_a_dead_token(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if refusal.code not in DEAD_TOKEN:
                raise
            self._expires = 0

    async def _patch(self, message_id: str, message: Message) -> None:
        if message_id not in self._outside and self._token_is_alive():
            with self._noting_a_dead_token():
                await submit(await self._outbox.http(), self._webhook("PATCH", message=message_id), message)
                return
        if message_id not in self._hidden:  # Only the token can reach a hidden message.
            await self._outbox.responder(self._outside.get(message_id, self._chat)).patch(message_id, message)

    async def _post(self, message: Message, *, hidden: bool) -> str:
        if self._token_is_alive():
            with self._noting_a_dead_token():
                sent = await self._post_with_token(message, hidden)
                if hidden:
                    self._hidden.add(sent)
                return sent
        chat = self._chat
        if hidden:
            chat = replace(chat, id=str(self._interaction.user.id), is_group=False, thread=None, guild=None)
        sent = await self._outbox.responder(chat).post(message)
        self._outside[sent] = chat
        return sent

    async def _post_with_token(self, message: Message, hidden: bool) -> str:
        http = await self._outbox.http()
        flags = EPHEMERAL if hidden else 0
        if not self._acknowledged:
            try:
                answer = await submit(http, self._callback(), message, callback=MESSAGE, flags=flags)
            except Refused as refusal:
                # A callback that seemed to fail had arrived.
                if refusal.code != ALREADY_ACKNOWLEDGED:
                    raise
                self._acknowledged = self._thinking = True
            else:
                self._acknowledged = True
                return str(answer["resource"]["message"]["id"])
        if not self._thinking:
            return str((await submit(http, self._webhook("POST"), message, flags=flags))["id"])
        original = self._webhook("PATCH", message="@original")
        if hidden == self._defer_hidden:
            sent = await submit(http, original, message)
            self._thinking = False
            return str(sent["id"])
        # Deferring fixed who sees the first message, and Discord would put a follow-up in its place.
        await submit(http, original, render(Reply([plain(PLACEHOLDER)]))[0])
        self._thinking = False
        await self._delete_original()
        return await self._post_with_token(message, hidden)

    async def _delete_original(self) -> None:
        with suppress(PlatformError):
            await call(await self._outbox.http(), self._webhook("DELETE", message="@original"))

    def _callback(self) -> Route:
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        return Route("POST", path, webhook_id=self._interaction.id, webhook_token=self._interaction.token)

    def _webhook(self, method: str, message: str | None = None) -> Route:
        route = Route(
            method,
            "/webhooks/{webhook_id}/{webhook_token}",
            webhook_id=self._interaction.application_id,
            webhook_token=self._interaction.token,
        )
        if message:
            route.url += f"/messages/{message}"
        return route
