"""The contract between the core and the adapter of the bridge."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Protocol

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.context import Context
from botcmds.core.platforms import BridgeState, Check, Host
from botcmds.openclaw.view import View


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

    def require_installable(self, view: View) -> None: ...

    async def put_in_place(self, context: Context) -> list[Text]:
        """`install` without its next steps. Returns what the user should know."""

    async def activate(self, context: Context, seconds: float) -> Check | None:
        """Wait until the gateway runs what is installed. None if the gateway cannot be asked."""

    async def keep_current(self, context: Context) -> None:
        """A job: after an upgrade it refreshes the plugin, or tells the owner the step that is left."""

    async def uninstall(self, context: Context) -> Reply: ...

    async def check(self, context: Context) -> list[Check]: ...

    async def reachable(self, view: View) -> Check:
        """Whether a call from the plugin would be answered now."""

    async def listen(self, host: BridgeHost, ready: Callable[[], None]) -> None: ...


def load_bridge() -> Bridge:
    bridge: Bridge = entry_points(group="botcmds.bridge")["openclaw"].load()
    return bridge
