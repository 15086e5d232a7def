"""What a chat wants to be told about its resets."""

from dataclasses import dataclass

from botcmds.base.chat import Chat
from botcmds.base.durations import MINUTE
from botcmds.storage.database import Database
from botcmds.storage.event_log import place


@dataclass(frozen=True)
class Preference:
    is_on: bool
    warn_before: int | None = None

    def lead(self, idle_minutes: int | None) -> int | None:
        """How long before an idle deadline to warn. The whole idle time would answer every message."""
        if self.warn_before and idle_minutes and self.warn_before >= idle_minutes * MINUTE:
            return idle_minutes * MINUTE // 2
        return self.warn_before


def find_preference(db: Database, chat: Chat) -> Preference:
    """A thread follows its group unless it has its own."""
    row = db.row(
        "select is_on, warn_before from notify_settings"
        " where channel = ? and chat = ? and thread in ('', ?, ?) order by thread desc",
        chat.channel,
        chat.id,
        chat.thread,
        chat.thread_alias,
    )
    return Preference(bool(row["is_on"]), row["warn_before"]) if row else Preference(not chat.is_group)


def set_preference(db: Database, key: str, chat: Chat, preference: Preference) -> None:
    with db.transaction():
        db["notify_settings"].insert({**place(chat), **vars(preference)}, replace=True)
        if preference.warn_before:
            check_for_warning(db, key)


def check_for_warning(db: Database, key: str) -> None:
    """Have the notices job look at this conversation's deadline."""
    db["warnings"].upsert({"session_key": key, "check_at": 0}, pk="session_key")
