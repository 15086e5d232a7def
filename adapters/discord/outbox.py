"""The sending half. It uses REST alone, so it is safe on the assistant's own token."""

import asyncio
import secrets
from dataclasses import dataclass, replace
from typing import Any, Self

from discord import ChannelType
from discord.http import HTTPClient, Route

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.core.platforms import CannotListen, Check, PlatformError

from .pages import post_all
from .permissions import manages, permissions_in
from .render import Message, render
from .rest import Rest, call, platform_errors, submit

THREAD_TYPES = {
    kind.value for kind in (ChannelType.news_thread, ChannelType.public_thread, ChannelType.private_thread)
}


class DiscordOutbox:
    def __init__(self, http: HTTPClient, token_to_log_in: str | None = None) -> None:
        self._http = http
        self._token_to_log_in = token_to_log_in
        self._logging_in = asyncio.Lock()
        # Neither of these ever changes.
        self._dm_channels: dict[str, str] = {}
        self._guild_and_parent: dict[str, tuple[str | None, str | None]] = {}

    @classmethod
    def of(cls, bot: Bot) -> Self:
        return cls(Rest(bot), bot.secret)

    def responder(self, chat: Chat, reply_to: str | None = None) -> "ChannelResponder":
        return ChannelResponder(self, chat, reply_to)

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        if not chat.is_group:
            return False
        # A thread has no overwrites of its own, and `chat.id` is its parent.
        channel = await self._channel(chat.id)
        if not (guild_id := channel.get("guild_id")):
            return False
        guild, roles = await asyncio.gather(
            self._get("/guilds/{guild_id}", guild_id=guild_id), self._roles(guild_id, sender.id)
        )
        return manages(permissions_in(guild, channel, sender.id, roles))

    async def complete(self, request: Request) -> Request:
        chat, sender = request.chat, request.sender
        if not chat.is_group:
            return replace(request, chat=replace(chat, id=sender.id))
        here = chat.thread or chat.id
        if here not in self._guild_and_parent:
            channel = await self._channel(here)
            # The parent of an ordinary channel is its category.
            parent = channel["parent_id"] if channel["type"] in THREAD_TYPES else None
            self._guild_and_parent[here] = (channel.get("guild_id"), parent)
        guild, parent = self._guild_and_parent[here]
        roles = await self._roles(guild, sender.id) if guild and sender.id else ()
        return replace(
            request,
            chat=replace(chat, id=parent or here, thread=here if parent else None, guild=guild),
            sender=replace(sender, role_ids=roles),
        )

    async def check(self) -> list[Check]:
        try:
            me = await self._get("/users/@me")
            guilds = await self._get("/users/@me/guilds")
        except CannotListen as error:
            fix = t("Check the token, on the Bot page of Discord's Developer Portal, and the proxy.")
            return [Check(False, t("Discord: {reason}", reason=error), fix)]
        except PlatformError as error:
            fix = t("Check the network. Behind a firewall, set a proxy.")
            return [Check(False, t("Discord: {reason}", reason=error), fix)]
        checks = [Check(True, t("Discord accepts the token of `{name}`.", name=me["username"]))]
        if not guilds:
            text = t("`{name}` is in no Discord server, so nobody can reach it.", name=me["username"])
            fix = t("Invite it with the scopes `bot` and `applications.commands`.")
            checks.append(Check(False, text, fix))
        return checks

    async def close(self) -> None:
        await self._http.close()

    async def http(self) -> HTTPClient:
        async with self._logging_in:
            if self._token_to_log_in is not None:
                # An earlier attempt may have left its session open.
                await self._http.close()
                with platform_errors():
                    await self._http.static_login(self._token_to_log_in)
                self._token_to_log_in = None
        return self._http

    async def channel_id(self, chat: Chat) -> str:
        if chat.is_group:
            return chat.thread or chat.id
        if chat.id not in self._dm_channels:
            route = Route("POST", "/users/@me/channels")
            opened = await call(await self.http(), route, json={"recipient_id": chat.id})
            self._dm_channels[chat.id] = opened["id"]
        return self._dm_channels[chat.id]

    async def _get(self, path: str, **ids: Any) -> Any:
        return await call(await self.http(), Route("GET", path, **ids))

    async def _channel(self, channel: str) -> Any:
        return await self._get("/channels/{channel_id}", channel_id=channel)

    async def _roles(self, guild: str, user: str) -> tuple[str, ...]:
        member = await self._get("/guilds/{guild_id}/members/{user_id}", guild_id=guild, user_id=user)
        return tuple(member["roles"])


@dataclass
class ChannelResponder:
    outbox: DiscordOutbox
    chat: Chat
    reply_to: str | None = None

    async def send(self, reply: Reply) -> str:
        return await post_all(self._render(reply), self.post)

    async def edit(self, message: str, reply: Reply) -> None:
        first, *overflow = self._render(reply)
        await self.patch(message, first)
        await post_all(overflow, self.post)

    async def post(self, message: Message) -> str:
        channel = await self.outbox.channel_id(self.chat)
        # With a nonce, the SDK's retry after a server error cannot post the message twice.
        fields: dict[str, Any] = {"nonce": secrets.token_hex(12), "enforce_nonce": True}
        if self.reply_to and self.chat.is_group:
            fields["message_reference"] = {"message_id": self.reply_to, "fail_if_not_exists": False}
        route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel)
        sent = await submit(await self.outbox.http(), route, message, **fields)
        self.reply_to = None
        return str(sent["id"])

    async def patch(self, message_id: str, message: Message) -> None:
        channel = await self.outbox.channel_id(self.chat)
        route = Route("PATCH", "/channels/{channel_id}/messages/{id}", channel_id=channel, id=message_id)
        await submit(await self.outbox.http(), route, message)

    def _render(self, reply: Reply) -> list[Message]:
        # A press on the assistant's own bot would go to OpenClaw.
        return render(reply if self.chat.way is Way.COMPANION else reply.without_buttons())
