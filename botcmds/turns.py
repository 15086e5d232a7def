"""What the bridge tells and asks the core about the assistant's ordinary turns."""

from collections.abc import Mapping

from botcmds.app import App
from botcmds.chat import Chat


async def notes_for_turn(app: App, session_key: str, chat: Chat | None) -> str:
    """Text to add to this turn's prompt."""
    return ""


def session_ended(app: App, session_key: str, reason: str, at: int, payload: Mapping[str, object]) -> None:
    """The gateway's `session_end` hook."""
