"""A bare discord.py bot that answers `/session status` with fixed text: what botcmds is measured against."""

import os

import discord
from discord import app_commands
from yarl import URL


class Echo(discord.Client):
    async def setup_hook(self):
        tree = app_commands.CommandTree(self)
        session = app_commands.Group(name="session", description="Echo")

        @session.command(description="Echo")
        async def status(interaction: discord.Interaction):
            await interaction.response.send_message("status")

        tree.add_command(session)
        await tree.sync()
        _, gateway, _ = await self.http.get_bot_gateway()
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway)


if __name__ == "__main__":
    discord.http.Route.BASE = os.environ["BOTCMDS_DISCORD_API_ROOT"]
    Echo(intents=discord.Intents(guilds=True)).run(os.environ["BOTCMDS_DISCORD_TOKEN"], log_handler=None)
