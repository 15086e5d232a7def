"""The contract between the core and a platform's adapter."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, Protocol, runtime_checkable

from botcmds.base.chat import Bot, Chat, Request, Sender
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.command import CommandTable
from botcmds.core.settings import Section, Settings
from botcmds.openclaw.view import View


@dataclass(frozen=True)
class Check:
    """One line of `botcmds doctor`."""

    ok: bool
    text: Text
    fix: Text | None = None


class PlatformError(Exception):
    """A call to a platform failed. The message is one line, free of credentials."""


class CannotListen(PlatformError):
    """Trying again would not help or would do harm: bad credentials, or the assistant's own."""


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


@runtime_checkable
class HiddenParents(Protocol):
    """An Outbox on a platform where OpenClaw does not name a thread's parent."""

    async def locate(self, chat: Chat) -> Chat:
        """The chat with its parent and guild. The platform is asked once. Raises PlatformError."""


@runtime_checkable
class MentionedByName(Protocol):
    """An Outbox on a platform where OpenClaw writes a mention as the bot's name, which may have spaces."""

    async def own_name(self) -> str:
        """The platform is asked once. Raises PlatformError."""


@runtime_checkable
class IdsPerApp(Protocol):
    """An Outbox on a platform where the assistant's app must look up a companion's users."""

    async def check_recognition(self) -> Check: ...


class Host(Protocol):
    """What a listening adapter may ask of the core."""

    settings: Settings
    commands: CommandTable

    async def serve(self, request: Request, responder: Responder) -> None:
        """Answer the request, unless it is not ours or was answered already."""

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None: ...

    def chat_moved(self, channel: str, old_id: str, new_id: str) -> None: ...

    async def outbox_of(self, bot: Bot) -> Outbox | None: ...

    async def assistant_bot(self, channel: str, account: str) -> Bot | None:
        """The assistant's own credentials, if they can be read."""


OpenOutbox = Callable[[Bot], Outbox]
Listen = Callable[[Host, Bot, Callable[[], None]], Awaitable[None]]


@dataclass(frozen=True)
class Platform:
    """What the entry point `botcmds.platforms` names. Every command loads it, so it imports no SDK."""

    import_outbox: Callable[[], OpenOutbox]
    import_listener: Callable[[], Listen]
    """Both run in a thread, so that the other platforms go on while an SDK is imported."""
    sharing_harm: str
    """What would go wrong if a companion listened with the assistant's own credentials."""
    section: Section = field(default_factory=Section)

    async def outbox(self, bot: Bot) -> Outbox:
        return (await asyncio.to_thread(self.import_outbox))(bot)

    async def listen(self, host: Host, bot: Bot, ready: Callable[[], None]) -> None:
        """The listening half: pass commands to `host.serve` until cancelled.

        Calls `ready` once connected. On any error but CannotListen the core waits and calls it again.
        """
        await (await asyncio.to_thread(self.import_listener))(host, bot, ready)


class BridgeState(Protocol):
    """What a feature may ask of the bridge."""

    def is_installed(self, view: View) -> bool:
        """Whether OpenClaw's config loads the plugin. Cheap enough to ask on every command."""

    def adds_to_prompts(self, view: View) -> bool:
        """Whether it is installed, and the config lets it hand text to the assistant."""

    def publish_notes(self, view: View, notes: Mapping[str, str]) -> None:
        """Leave the plugin what to add to each turn while botcmds does not answer."""


def installed_platforms() -> dict[str, Platform]:
    return {entry.name: entry.load() for entry in entry_points(group="botcmds.platforms")}
