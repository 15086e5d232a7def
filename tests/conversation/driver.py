"""What a platform supplies so that the one conversation suite can run on its real SDK."""

from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass
class Seen:
    """One message from the bot, as a person would read it."""

    text: str
    """With the platform's markup and escapes resolved."""
    where: str
    """`dm`, `group` or `thread`."""
    buttons: list[str] = field(default_factory=list)
    """The command behind each button."""
    files: dict[str, bytes] = field(default_factory=dict)
    is_edit: bool = False
    pings: bool = False
    """Whether the platform would have notified anyone because of the text."""
    raw: Any = None
    id: Any = None
    """The same for a message and its edits."""


class Driver(Protocol):
    """An async context manager that runs the platform's loopback server.

    `who` is `owner`, `admin` (of the group), `member` or `stranger`; `where` is `dm`, `group` or `thread`.
    The assistant admits the owner alone in DMs, and all but the stranger in the group and its thread.
    """

    channel: str
    locale: str
    """The language of everyone's app, where the platform tells it."""
    env: dict[str, str]
    """The `BOTCMDS_` variables of a companion on this server."""
    assistant: dict[str, Any]
    """OpenClaw's `channels.<channel>` block, with the assistant's own credentials on this server."""
    users: dict[str, str]
    """Each `who`, by the id that OpenClaw sees."""
    keys: dict[str, str]
    """The session key of the `group` and of the `thread`, for agent `main`."""

    async def connected(self) -> None:
        """Wait until the companion is listening."""

    async def say(self, text: str, where: str = "dm", who: str = "owner") -> None:
        """Send a command as this platform's users do: typed, with a mention, or through the menu."""

    async def press(self, seen: Seen, command: str, who: str = "owner") -> None: ...

    async def redeliver(self) -> None:
        """Deliver the last event again."""

    async def seen(self, timeout: float = 20) -> Seen:
        """The next message or edit from the bot. Raises TimeoutError."""

    def fail_next_send(self, fault: str) -> None:
        """Answer the next outgoing message with `429` or `500`."""

    async def drop_connection(self) -> None:
        """Cut the socket on which the companion listens."""
