"""Session stores for tests."""

import json
import sqlite3
from contextlib import closing

from botcmds.openclaw.store import sqlite_path_for


def write_sessions(state, agent, entries, *, sqlite):
    """Add entries to a sample store, which has only the parts of OpenClaw's that botcmds reads."""
    path = state / "agents" / agent / "sessions" / "sessions.json"
    path = sqlite_path_for(path) if sqlite else path
    path.parent.mkdir(parents=True, exist_ok=True)
    if not sqlite:
        before = json.loads(path.read_bytes()) if path.exists() else {}
        draft = path.with_suffix(".tmp")
        draft.write_bytes(json.dumps({**before, **entries}, indent=2).encode())
        return draft.replace(path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("pragma journal_mode = wal")
        connection.execute(
            "create table if not exists session_nodes (session_key text primary key, current_session_id text,"
            " entry_json text, entry_valid integer, updated_at integer, last_interaction_at integer,"
            " archived_at integer)"
        )
        connection.execute(
            "create index if not exists updated on session_nodes (updated_at desc, session_key)"
        )
        connection.executemany(
            "replace into session_nodes values (?, ?, ?, 1, ?, ?, null)",
            [
                (
                    key,
                    entry.get("sessionId"),
                    json.dumps(entry),
                    entry["updatedAt"],
                    entry.get("lastInteractionAt"),
                )
                for key, entry in entries.items()
            ],
        )
    return path
