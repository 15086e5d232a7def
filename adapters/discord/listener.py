"""The listening half: a companion's native commands and buttons."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any, cast

import discord

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.core.platforms import CannotListen, Host, PlatformError

from .client import Client, role_ids
from .interaction import InteractionResponder
from .menu import is_current, menu, picked
from .outbox import DiscordOutbox, manages

log = logging.getLogger(__name__)

GOODBYE_SECONDS = 2


class Companion(Client):
    def __init__(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        super().__init__(bot)
        self._host = host
        self._bot = bot
        self._report_ready = ready

    async def listen(self) -> None:
        try:
            async with self.calling():
                await self.login(self.token)
            async with self.calling(seconds=None):
                # The SDK still resumes a dropped socket. The core retries after other failures.
                await self.connect(reconnect=False)
            raise PlatformError("Discord closed the connection")
        finally:
            try:
                await asyncio.wait_for(self.close(), GOODBYE_SECONDS)
            except TimeoutError:
                log.debug("discord: the socket did not close in time")
            await self.close_session()

    async def setup_hook(self) -> None:
        if self.application and self.application.interactions_endpoint_url:
            raise CannotListen(
                "Discord sends this bot's commands to its Interactions Endpoint URL:"
                " clear that field in the Developer Portal"
            )
        registered = await self.commands("GET", params={"with_localizations": "true"})
        if not is_current(self._host.commands, registered):
            await self.commands("PUT", json=menu(self._host.commands))

    async def on_connect(self) -> None:
        self._report_ready()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        data = cast(Mapping[str, Any], interaction.data)
        if interaction.type is discord.InteractionType.application_command:
            text, command = picked(self._host.commands, data)
            personal = command is None or command.personal
        elif interaction.type is discord.InteractionType.component:
            text = data["custom_id"]
            personal = interaction.message is not None and interaction.message.flags.ephemeral
        else:
            return
        chat, user, is_admin = self._chat(interaction), interaction.user, manages(interaction.permissions)
        sender = Sender(str(user.id), user.display_name, role_ids=role_ids(user), is_admin=is_admin)
        locale = interaction.locale.value
        request = Request(text, chat, sender, event_id=str(interaction.id), locale=locale, addressed=True)
        # Long work may outlast this connection, so it answers through the core's outbox.
        outbox = cast(DiscordOutbox, await self._host.outbox_of(self._bot))
        responder = InteractionResponder(interaction, outbox, chat, likely_personal=personal)
        async with responder.deferring():
            await self._host.serve(request, responder)

    def _chat(self, interaction: discord.Interaction) -> Chat:
        guild = str(interaction.guild_id) if interaction.guild_id else None
        place, thread = interaction.channel_id if guild else interaction.user.id, None
        if isinstance(interaction.channel, discord.Thread):
            place, thread = interaction.channel.parent_id, str(interaction.channel.id)
        return Chat("discord", str(place), bool(guild), thread, self._bot.account, guild, way=Way.COMPANION)
