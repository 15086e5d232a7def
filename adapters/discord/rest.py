"""discord.py's HTTP client, with a root and a proxy for each bot, and errors that are safe to show."""

import asyncio
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import discord
from discord.http import HTTPClient, Route

from botcmds.base.chat import Bot
from botcmds.base.text import excerpt
from botcmds.core.platforms import CannotListen, PlatformError

from ..network import NETWORK_ERRORS, path_to
from .render import Message

TIMEOUT = 60
LONGEST_RATE_LIMIT = 30
BAD_TOKEN = "Discord rejects the bot token"


class Refused(PlatformError):
    """Discord answered, and said no."""

    def __init__(self, error: discord.HTTPException) -> None:
        super().__init__(f"Discord answered {error.status}: {excerpt(error.text, 200)}")
        self.status = error.status
        self.code = error.code


@contextmanager
def platform_errors() -> Iterator[None]:
    """The libraries' own messages may quote a URL, and with it a token or a proxy's password."""
    try:
        yield
    except discord.LoginFailure:
        raise CannotListen(BAD_TOKEN) from None
    except discord.HTTPException as error:
        raise Refused(error) from None
    except discord.RateLimited as error:
        raise PlatformError(f"Discord asks to wait {error.retry_after:.0f} s") from None
    except TimeoutError:
        raise PlatformError("Discord did not answer in time") from None
    except NETWORK_ERRORS as error:
        raise PlatformError(f"cannot reach Discord ({type(error).__name__})") from None


class Rest(HTTPClient):
    """discord.py keeps one root for the whole process, which cannot serve several accounts."""

    def __init__(self, bot: Bot) -> None:
        super().__init__(asyncio.get_running_loop(), max_ratelimit_timeout=LONGEST_RATE_LIMIT)
        self._root = bot.api_root.rstrip("/") or Route.BASE
        self._chosen_proxy = bot.proxy

    async def static_login(self, token: str) -> Any:
        token = token.strip().removeprefix("Bot ")
        if not (token.isascii() and token.isprintable()):
            raise CannotListen("the Discord bot token holds a character that no token has")
        self.connector, self.proxy = path_to(self._root, self._chosen_proxy)
        return await super().static_login(token)

    async def request(self, route: Route, **options: Any) -> Any:
        route.url = self._root + route.url.removeprefix(Route.BASE)
        try:
            async with asyncio.timeout(TIMEOUT):
                return await super().request(route, **options)
        finally:
            if route.path.endswith("/callback"):
                # Used once. The SDK would keep it for five minutes, and go through all such on each call.
                self._buckets.pop(f"{route.key}:{route.major_parameters}", None)


async def call(http: HTTPClient, route: Route, **options: Any) -> Any:
    with platform_errors():
        return await http.request(route, **options)


async def submit(
    http: HTTPClient, route: Route, message: Message, *, callback: int | None = None, **fields: object
) -> Any:
    """Send a message with its files, as it is or inside an interaction's callback of the given type."""
    body = message.body | fields
    if message.files:
        body["attachments"] = [{"id": str(n), "filename": file.name} for n, file in enumerate(message.files)]
    options: dict[str, Any] = {}
    if callback:
        body = {"type": callback, "data": body}
        options["params"] = {"with_response": "true"}
    if not message.files:
        return await call(http, route, json=body, **options)
    files = [discord.File(io.BytesIO(file.content), file.name) for file in message.files]
    form: list[dict[str, Any]] = [{"name": "payload_json", "value": json.dumps(body)}]
    for n, (file, upload) in enumerate(zip(message.files, files, strict=True)):
        form.append(
            {
                "name": f"files[{n}]",
                "value": upload.fp,
                "filename": file.name,
                "content_type": file.media_type,
            }
        )
    return await call(http, route, files=files, form=form, **options)
