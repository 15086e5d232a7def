"""The contract between the core and a platform's adapter."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from botcmds.base.chat import Chat, Request, Sender
from botcmds.base.reply import Reply
from botcmds.base.text import Text

if TYPE_CHECKING:
    from botcmds.app import App


@dataclass(frozen=True)
class Bot:
    """Credentials on one platform: a companion's, or the assistant's own."""

    channel: str
    account: str
    """The assistant's account that this bot is, or stands beside."""
    secret: str = field(repr=False)
    """The token, or Feishu's app secret."""
    app_id: str = ""
    api_root: str = ""
    """Empty for the platform's own. On Feishu: `feishu`, `lark` or a URL."""
    proxy: str = field(default="", repr=False)

    @property
    def identity(self) -> str:
        """The part that names the bot, and stays when its secret is renewed."""
        return self.app_id or re.split(r"[:.]", self.secret.removeprefix("Bot "))[0]


@dataclass(frozen=True)
class Check:
    """One line of `botcmds doctor`."""

    ok: bool
    text: Text
    fix: Text | None = None


class PlatformError(Exception):
    """A call to a platform failed. The message is one line, free of credentials."""


class CannotListen(PlatformError):
    """Trying again would not help or would do harm: bad credentials, or another listener."""


class Responder(Protocol):
    """Where the answers to one request go. Both methods raise PlatformError."""

    async def send(self, reply: Reply) -> str:
        """Send, split as needed and with its files. Returns what `edit` takes."""

    async def edit(self, message: str, reply: Reply) -> None: ...


class Outbox(Protocol):
    """The sending half. It takes no events, so it is safe on the assistant's credentials."""

    def responder(self, chat: Chat, reply_to: str | None = None) -> Responder:
        """Answers in `chat`. On the bridge's way, buttons that would not reach us become text."""

    async def is_admin(self, chat: Chat, sender: Sender) -> bool:
        """Ask the platform now. Raises PlatformError if it does not say."""

    async def complete(self, request: Request) -> Request:
        """Add what the gateway's hook leaves out of a bridge request, such as a thread's parent."""

    async def check(self) -> list[Check]:
        """Try the credentials and permissions, changing nothing."""

    async def close(self) -> None: ...


@runtime_checkable
class MovingChats(Protocol):
    """An Outbox on a platform whose groups can get a new id."""

    async def moved_to(self, chat_id: str) -> str | None: ...


class Platform(Protocol):
    """What the entry point `botcmds.platforms` names. The SDK is imported no earlier than these calls."""

    async def outbox(self, bot: Bot) -> Outbox: ...

    async def listen(self, app: "App", bot: Bot, ready: Callable[[], None]) -> None:
        """The listening half: pass commands to `app.serve` until cancelled.

        Calls `ready` once connected. On any error but CannotListen the core waits and calls it again.
        """


class Bridge(Protocol):
    """What the entry point `botcmds.bridge` names. Failures are raised as Problem."""

    def install(self, app: "App") -> Reply: ...

    def uninstall(self, app: "App") -> Reply: ...

    def is_installed(self, app: "App") -> bool:
        """Whether OpenClaw's config loads the plugin. Cheap enough to ask on every command."""

    def adds_to_prompts(self, app: "App") -> bool:
        """Whether it is installed, and the config lets it hand text to the assistant."""

    def publish_notes(self, app: "App", notes: Mapping[str, str]) -> None:
        """Leave the plugin what to add to each turn while botcmds does not answer."""

    async def listen(self, app: "App", ready: Callable[[], None]) -> None: ...

    async def check(self, app: "App") -> list[Check]: ...


def load_platform(channel: str) -> Platform | None:
    from importlib.metadata import entry_points

    found: list[Platform] = [e.load() for e in entry_points(group="botcmds.platforms", name=channel)]
    return found[0] if found else None


def load_bridge() -> Bridge:
    from importlib.metadata import entry_points

    bridge: Bridge = entry_points(group="botcmds.bridge")["openclaw"].load()
    return bridge
