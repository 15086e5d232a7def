"""discord.py's client for one bot, with errors that are safe to show.

Every use of the SDK's undocumented parts is in this file. They are why its version range is narrow.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from botcmds.base.chat import Bot
from botcmds.base.text import excerpt
from botcmds.core.platforms import CannotListen, PlatformError

from ..network import NETWORK_ERRORS, path_to

TIMEOUT = 60
LONGEST_RATE_LIMIT = 30
MAX_SOCKETS, WITHIN_SECONDS = 5, 60
AUTHENTICATION_FAILED = 4004
BAD_TOKEN = "Discord rejects the bot token"
OFFICIAL_ROOT = Route.BASE

# The SDK has one API root for the whole process, which would send one bot's token to another's server.
_root = ContextVar("discord_api_root", default=OFFICIAL_ROOT)
Route.BASE = property(lambda _: _root.get())  # type: ignore[assignment]
# The SDK has no option to skip its warning that the voice libraries are missing.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


class Refused(PlatformError):
    """Discord answered with an error."""

    def __init__(self, error: discord.HTTPException) -> None:
        super().__init__(f"Discord answered {error.status}: {excerpt(error.text, 200)}")
        self.status, self.code = error.status, error.code


class Client(discord.Client):
    def __init__(self, bot: Bot) -> None:
        self.token = bot.secret.strip().removeprefix("Bot ")
        if not (self.token.isascii() and self.token.isprintable()):
            raise CannotListen("the Discord bot token holds a character that no token has")
        self._api_root = bot.api_root.rstrip("/") or OFFICIAL_ROOT
        connector, self._proxy = path_to(self._api_root, bot)
        super().__init__(
            intents=discord.Intents(guilds=True),
            allowed_mentions=discord.AllowedMentions.none(),
            connector=connector,
            proxy=self._proxy,
            max_ratelimit_timeout=LONGEST_RATE_LIMIT,
            max_messages=None,
            guild_ready_timeout=0,
        )
        # The SDK has no hook before it opens a socket, and no option for the gateway's address.
        self._open_socket = self.http.ws_connect
        self.http.ws_connect = self._open_socket_sparingly  # type: ignore[method-assign]
        self._opened: deque[float] = deque(maxlen=MAX_SOCKETS)

    @asynccontextmanager
    async def calling(self, seconds: float | None = TIMEOUT) -> AsyncIterator[None]:
        """Wraps every call to Discord. The libraries' own errors may quote a token or a proxy's password."""
        before = _root.set(self._api_root)
        try:
            async with asyncio.timeout(seconds):
                yield
        except discord.LoginFailure:
            raise CannotListen(BAD_TOKEN) from None
        except discord.ConnectionClosed as error:
            if error.code == AUTHENTICATION_FAILED:
                raise CannotListen(BAD_TOKEN) from None
            raise PlatformError(f"Discord closed the connection with code {error.code}") from None
        except discord.HTTPException as error:
            raise Refused(error) from None
        except discord.RateLimited as error:
            raise PlatformError(f"Discord asks to wait {error.retry_after:.0f} s") from None
        except TimeoutError:
            raise PlatformError("Discord did not answer in time") from None
        except (discord.DiscordException, *NETWORK_ERRORS) as error:
            raise PlatformError(f"cannot reach Discord ({type(error).__name__})") from None
        finally:
            _root.reset(before)

    def followup(self, interaction: discord.Interaction) -> discord.Webhook:
        """`interaction.followup` on this client. The SDK's own stops working when the listener reconnects."""
        webhook = discord.Webhook.partial(interaction.application_id, interaction.token, client=self)
        webhook.type, webhook.proxy = discord.WebhookType.application, self._proxy
        return webhook

    async def commands(self, method: str, **options: Any) -> Any:
        """The global commands as JSON. `CommandTree` needs a function for each, and reads no translations."""
        return await self.http.request(
            Route(method, f"/applications/{self.application_id}/commands"), **options
        )

    async def close_session(self) -> None:
        """`close` does this last, so not at all if it hangs on a dead socket."""
        await self.http.close()

    async def _open_socket_sparingly(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        """The SDK reconnects without a pause, and Discord resets a token that starts too many sessions."""
        if len(self._opened) == MAX_SOCKETS and time.monotonic() - self._opened[0] < WITHIN_SECONDS:
            raise PlatformError("Discord keeps dropping the connection")
        self._opened.append(time.monotonic())
        # Discord's own count also covers a process that keeps being restarted.
        _, gateway, limit = await self.http.get_bot_gateway()
        if limit["remaining"] < limit["total"] / 2:
            minutes = limit["reset_after"] // 60_000 + 1
            raise PlatformError(f"half of today's Discord connections are spent; they renew in {minutes} min")
        if URL(url).host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            url = str(URL(gateway).with_query(URL(url).query))
        return await self._open_socket(url, compress=compress)


def role_ids(user: discord.User | discord.Member) -> tuple[str, ...]:
    """`Member.roles` leaves out each role that is not cached, and the sending half has no cache."""
    return tuple(map(str, user._roles)) if isinstance(user, discord.Member) else ()
