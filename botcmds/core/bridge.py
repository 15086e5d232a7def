"""The contract between the core and the adapter of the bridge."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Protocol

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.core.context import Context
from botcmds.core.platforms import BridgeState, Check, Host


class BridgeHost(Host, Protocol):
    """The bridge also carries the assistant's ordinary turns."""

    context: Context

    async def notes_for_turn(self, session_key: str, chat: Chat | None) -> str:
        """Text to add to this turn's prompt."""

    def wants_message(self, session_key: str) -> bool:
        """Whether `notes_for_message` may have something to add in this conversation."""

    async def notes_for_message(self, session_key: str, chat: Chat | None, message: str) -> str:
        """Text to put beside this turn's message."""

    async def session_ended(self, session_key: str, reason: str, at: int, session_id: str) -> None: ...


class Bridge(BridgeState, Protocol):
    """What the entry point `botcmds.bridge` names. Failures are raised as Problem."""

    async def install(self, context: Context) -> Reply: ...

    async def uninstall(self, context: Context) -> Reply: ...

    async def check(self, context: Context) -> list[Check]: ...

    async def listen(self, host: BridgeHost, ready: Callable[[], None]) -> None: ...


def load_bridge() -> Bridge:
    bridge: Bridge = entry_points(group="botcmds.bridge")["openclaw"].load()
    return bridge
