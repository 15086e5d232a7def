"""What the bridge tells and asks the core about the assistant's ordinary turns."""

from collections.abc import Mapping

from botcmds.app import App
from botcmds.base.chat import Chat
from botcmds.features.pins.prompt import notes_for
from botcmds.features.resume.store import resumed_text
from botcmds.sessions.known_chats import is_chat_key, remember_chat
from botcmds.sessions.reset_log import record_session_end


async def notes_for_turn(app: App, session_key: str, chat: Chat | None) -> str:
    """Text to add to this turn's prompt."""
    # The operator's console is no chat of its own: it can write into any conversation.
    origin = chat if chat and chat.channel != "webchat" else None
    if origin and is_chat_key(session_key):
        remember_chat(app.db, session_key, origin)
    notes = (await notes_for(app, session_key, chat), await resumed_text(app, session_key, origin))
    return "\n\n".join(filter(None, notes))


def session_ended(app: App, session_key: str, reason: str, at: int, payload: Mapping[str, object]) -> None:
    """The gateway's `session_end` hook."""
    record_session_end(app, session_key, reason, at, str(payload.get("sessionId") or ""))
