"""Which chats have autorecall on."""

from botcmds.core.conversation import Conversation
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

_OF_CHAT = "(session_key, channel, chat) = (?, ?, ?)"


def is_autorecall_on(db: Database, conversation: Conversation) -> bool:
    return db.row(f"select 1 from autorecall where {_OF_CHAT}", *_values(conversation)) is not None


def set_autorecall(db: Database, conversation: Conversation, *, is_on: bool) -> None:
    with db.transaction():
        db["autorecall"].delete_where(_OF_CHAT, _values(conversation))
        if is_on:
            db["autorecall"].insert({"session_key": conversation.key, **place(conversation.room)})


def _values(conversation: Conversation) -> list[str]:
    return [conversation.key, conversation.chat.channel, conversation.chat.id]
