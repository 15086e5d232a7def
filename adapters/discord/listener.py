"""The listening half: a companion's native commands and buttons."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast

import discord
from discord.http import Route

from botcmds.base.chat import Bot, Chat, Request, Sender, Way
from botcmds.core.platforms import CannotListen, Host, PlatformError

from .interaction import InteractionResponder
from .menu import is_current, menu, picked
from .outbox import DiscordOutbox
from .permissions import manages
from .rest import BAD_TOKEN, call, platform_errors
from .sockets import PacedSockets

AUTHENTICATION_FAILED = 4004
GOODBYE_SECONDS = 2

# botcmds has no use for voice, so its missing libraries are not worth a warning.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class Companion(discord.Client):
    def __init__(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        super().__init__(intents=discord.Intents(guilds=True), max_messages=None, guild_ready_timeout=0)
        self.http = self._connection.http = PacedSockets(bot)
        self._host = host
        self._bot = bot
        self._report_ready = ready

    async def listen(self) -> None:
        try:
            with platform_errors():
                # A dropped socket is resumed even so. Other failures go to the core's back-off.
                await self.start(self._bot.secret, reconnect=False)
            raise PlatformError("Discord closed the connection")
        except discord.ConnectionClosed as error:
            if error.code == AUTHENTICATION_FAILED:
                raise CannotListen(BAD_TOKEN) from None
            raise PlatformError(f"Discord closed the connection with code {error.code}") from None
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.close(), GOODBYE_SECONDS)
            await self.http.close()

    async def setup_hook(self) -> None:
        if self.application and self.application.interactions_endpoint_url:
            raise CannotListen(
                "Discord sends this bot's commands to its Interactions Endpoint URL:"
                " clear that field in the Developer Portal"
            )
        path = f"/applications/{self.application_id}/commands"
        registered = await call(self.http, Route("GET", path), params={"with_localizations": "true"})
        if not is_current(self._host.commands, registered):
            await call(self.http, Route("PUT", path), json=menu(self._host.commands))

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
        chat = self._chat(interaction)
        request = Request(
            text,
            chat,
            _sender(interaction),
            event_id=str(interaction.id),
            locale=interaction.locale.value,
            addressed=True,
        )
        # The core's own outbox outlives this connection, as long work may.
        outbox = cast(DiscordOutbox, await self._host.outbox_of(self._bot))
        async with InteractionResponder(interaction, outbox, chat, likely_personal=personal) as responder:
            await self._host.serve(request, responder)

    def _chat(self, interaction: discord.Interaction) -> Chat:
        guild = str(interaction.guild_id) if interaction.guild_id else None
        place, thread = interaction.channel_id if guild else interaction.user.id, None
        if isinstance(interaction.channel, discord.Thread):
            place, thread = interaction.channel.parent_id, str(interaction.channel.id)
        return Chat("discord", str(place), bool(guild), thread, self._bot.account, guild, way=Way.COMPANION)


def _sender(interaction: discord.Interaction) -> Sender:
    user = interaction.user
    # The public `roles` silently leaves out any role that the cache has not seen yet.
    roles = tuple(map(str, user._roles)) if isinstance(user, discord.Member) else ()
    return Sender(str(user.id), user.display_name, role_ids=roles, is_admin=manages(interaction.permissions))
