"""Session stores for tests."""

import json
import os
import sqlite3
from contextlib import closing
from hashlib import sha256

from botcmds.openclaw.memory.trust import workspace_name
from botcmds.openclaw.stores.sqlite import sqlite_path_for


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


def record_write(state, path, text, origin="agent", *, workspace=None):
    """Note a write by the assistant, as OpenClaw's guard does. `workspace` is the gateway's name for it."""
    workspace = workspace or workspace_name(str(path.parent.resolve()), os.name)
    workspace_key, name_key, file_hash = (
        sha256(each.encode()).hexdigest() for each in (workspace, path.name, text)
    )
    record = json.dumps({"version": 1, "fileHash": file_hash, "originClass": origin})
    (state / "state").mkdir(exist_ok=True)
    with closing(sqlite3.connect(state / "state" / "openclaw.sqlite")) as connection, connection:
        connection.executescript(
            "create table if not exists plugin_state_entries"
            " (plugin_id, namespace, entry_key primary key, value_json);"
            "create table if not exists workspace_setup_state (workspace_key primary key, workspace_path);"
        )
        connection.execute("replace into workspace_setup_state values (?, ?)", (workspace_key, workspace))
        connection.execute(
            "replace into plugin_state_entries"
            " values ('core:memory-artifact-provenance', 'workspace-files', ?, ?)",
            (f"{workspace_key}:{name_key}", record),
        )
