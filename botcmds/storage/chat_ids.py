"""A group that gets a new id, as Telegram's do on becoming supergroups, keeps what was stored for it."""

from botcmds.storage.database import Database

_TABLES = (
    "select m.name from sqlite_master m, pragma_table_info(m.name) c"
    " where m.type = 'table' and c.name = 'chat' and m.name not in ('deliveries', 'events')"
)


def stored_chats(db: Database, channel: str) -> set[str]:
    selects = (f"select chat from {table} where channel = ?1" for (table,) in db.rows(_TABLES))
    return {chat for (chat,) in db.rows(" union ".join(selects), channel)}


def move_chat(db: Database, channel: str, old: str, new: str) -> None:
    moved = "set chat = ? where channel = ? and chat = ?"
    with db.transaction():
        for (table,) in db.rows(_TABLES):
            db.rows(f"update or ignore {table} {moved}", new, channel, old)
        db.rows(f"update events {moved} and kind != 'command'", new, channel, old)
