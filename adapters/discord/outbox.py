"""The sending half. It uses REST alone, so it is safe on the assistant's own token."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from http import HTTPStatus

import discord

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.core.paging import PagedResponder
from botcmds.core.platforms import CannotListen, Check, PlatformError

from .client import Client, Refused, role_ids
from .render import fields, render

log = logging.getLogger(__name__)

_REMEMBERED_PLACES = 5000

GuildPlace = discord.abc.GuildChannel | discord.Thread


def manages(permissions: discord.Permissions) -> bool:
    return permissions.administrator or permissions.manage_guild or permissions.manage_channels


def _id(text: str) -> int:
    if not text.isdecimal():
        raise PlatformError(f"{text!r} is not a Discord id")
    return int(text)


class DiscordOutbox:
    def __init__(self, bot: Bot, logged_in: Client | None = None) -> None:
        self._bot = bot
        self._client = logged_in
        self._logging_in = asyncio.Lock()
        self._places: dict[str, GuildPlace | None] = {}

    def responder(self, chat: Chat, reply_to: str | None = None) -> "ChannelResponder":
        return ChannelResponder(self, chat, reply_to)

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        # A thread has no overwrites of its own, and `chat.id` is its parent.
        if not (chat.is_group and (place := await self._place(chat.id))):
            return False
        async with self.calling() as client:
            guild = await client.fetch_guild(place.guild.id, with_counts=False)
            channel = await guild.fetch_channel(place.id)
            return manages(channel.permissions_for(await guild.fetch_member(_id(sender.id))))

    async def complete(self, request: Request) -> Request:
        chat, sender = request.chat, request.sender
        if not chat.is_group:
            return replace(request, chat=replace(chat, id=sender.id))
        if (place := await self._place(chat.thread or chat.id)) and sender.id:
            async with self.calling():
                sender = replace(sender, role_ids=role_ids(await place.guild.fetch_member(_id(sender.id))))
        return replace(request, chat=await self.locate(chat), sender=sender)

    async def locate(self, chat: Chat) -> Chat:
        here = chat.thread or chat.id
        place = await self._place(here)
        chat = replace(chat, id=here, thread=None, guild=str(place.guild.id) if place else None)
        return (
            replace(chat, id=str(place.parent_id), thread=here) if isinstance(place, discord.Thread) else chat
        )

    async def own_name(self) -> str:
        async with self.calling() as client:
            return client.user.display_name if client.user else ""

    async def check(self) -> list[Check]:
        try:
            async with self.calling() as client:
                name = client.user.name if client.user else ""
                guilds = [guild async for guild in client.fetch_guilds(limit=1, with_counts=False)]
        except CannotListen as error:
            fix = t("Check the token, on the Bot page of Discord's Developer Portal, and the proxy.")
            return [Check(False, t("Discord: {reason}", reason=error), fix)]
        except PlatformError as error:
            fix = t("Check the network. Behind a firewall, set a proxy.")
            return [Check(False, t("Discord: {reason}", reason=error), fix)]
        checks = [Check(True, t("Discord accepts the token of `{name}`.", name=name))]
        if not guilds:
            text = t("`{name}` is in no Discord server, so nobody can reach it.", name=name)
            fix = t("Invite it with the scopes `bot` and `applications.commands`.")
            checks.append(Check(False, text, fix))
        return checks

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[Client]:
        """The client, logged in on first use."""
        async with self._logging_in:
            if self._client is None:
                client = Client(self._bot)
                try:
                    async with client.calling():
                        await client.login(client.token)
                except BaseException:
                    await client.close()
                    raise
                self._client = client
        async with self._client.calling():
            yield self._client

    async def _place(self, id_: str) -> GuildPlace | None:
        """None outside a server. It is asked for once, since a channel's server and parent never change."""
        if id_ not in self._places:
            async with self.calling() as client:
                channel = await client.fetch_channel(_id(id_))
            if len(self._places) >= _REMEMBERED_PLACES:
                del self._places[next(iter(self._places))]
            self._places[id_] = None if isinstance(channel, discord.abc.PrivateChannel) else channel
        return self._places[id_]


class DiscordResponder(PagedResponder[Reply]):
    @abstractmethod
    async def create(self, page: Reply) -> str: ...

    async def post(self, page: Reply) -> str:
        """If Discord refuses the files, the text is sent without them."""
        try:
            return await self.create(page)
        except Refused as refusal:
            names = ", ".join(file.name for file in page.files)
            if names and refusal.status == HTTPStatus.FORBIDDEN:
                note = t("I could not attach `{names}`: I need the Attach Files permission.", names=names)
            elif names and refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                note = t("I could not attach `{names}`: it is over Discord's upload limit.", names=names)
            else:
                raise
            log.warning("discord: could not attach a file: %s", refusal)
        sent = await self.create(replace(page, files=()))
        await self.create(Reply([note], personal=page.personal))
        return sent


@dataclass
class ChannelResponder(DiscordResponder):
    outbox: DiscordOutbox
    chat: Chat
    reply_to: str | None = None

    def pages(self, reply: Reply) -> list[Reply]:
        # A press on the assistant's own bot would go to OpenClaw.
        return render(reply if self.chat.way is Way.COMPANION else reply.without_buttons())

    async def create(self, page: Reply) -> str:
        async with self.outbox.calling() as client:
            channel, message = await self._channel(client), fields(page)
            if self.reply_to and self.chat.is_group:
                asked = channel.get_partial_message(_id(self.reply_to))
                message.update(reference=asked.to_reference(fail_if_not_exists=False), mention_author=False)
            sent = await channel.send(**message)
        self.reply_to = None
        return str(sent.id)

    async def patch(self, message: str, page: Reply) -> None:
        async with self.outbox.calling() as client:
            channel = await self._channel(client)
            await channel.get_partial_message(int(message)).edit(**fields(page, "attachments"))

    async def _channel(self, client: Client) -> discord.PartialMessageable | discord.DMChannel:
        if self.chat.is_group:
            return client.get_partial_messageable(_id(self.chat.thread or self.chat.id))
        return await client.create_dm(discord.Object(_id(self.chat.id)))
