"""OpenClaw's guard on its memory files, which keeps a file that it distrusts out of every prompt.

Each write through its file tools records the file's hash and whether the writer was trusted.
botcmds only ever reads those records.
"""

import json
import os
import sqlite3
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from botcmds.base.text import decode_in_pieces
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.readonly import database_signature, read_only
from botcmds.openclaw.view import View

_OWN_MEMORY_PLUGIN = "memory-core"
_RECORD = (
    "select value_json from plugin_state_entries"
    " where plugin_id = 'core:memory-artifact-provenance' and namespace = 'workspace-files' and entry_key = ?"
)


class Trust(StrEnum):
    UNTRACKED = "untracked"
    """The release has no guard, or the assistant has not written the file yet. Anyone may write it."""
    TRUSTED = "trusted"
    """It is as the assistant left it. Only a write through OpenClaw's tools keeps it so."""
    EDITED = "edited"
    """It has changed since. It is still loaded, until the next write through OpenClaw's tools."""
    UNTRUSTED = "untrusted"
    UNKNOWN = "unknown"
    """OpenClaw's state database cannot be read."""


def trust_of(view: View, path: Path, content: bytes | None) -> Trust:
    """For a file at the top of a workspace. `content` is None if it is missing."""
    if not view.traits.memory_guard:
        return Trust.UNTRACKED
    database = view.locations.state_database
    workspace = workspace_name(os.path.realpath(path.parent), os.name)
    try:
        origin, recorded_hash = _record(database, workspace, path.name, database_signature(database))
    except (sqlite3.Error, OSError, ValueError):
        return Trust.UNKNOWN
    if origin == "untrusted":
        return Trust.UNTRUSTED
    if origin != "agent":
        return Trust.UNTRACKED
    # OpenClaw hashes the decoded text: a BOM and CRLF count, and a stray byte counts as U+FFFD.
    digest = sha256()
    for piece in decode_in_pieces(content or b"", "replace"):
        digest.update(piece.encode())
    return Trust.TRUSTED if recorded_hash == digest.hexdigest() else Trust.EDITED


def is_enforced(view: View) -> bool:
    """The memory plugin applies the records. Without one they are kept, but every file is loaded."""
    return view.traits.memory_guard and _memory_plugin(view) == _OWN_MEMORY_PLUGIN


def has_other_memory_plugin(view: View) -> bool:
    """Such a plugin decides for itself which files are loaded."""
    return _memory_plugin(view) not in (None, _OWN_MEMORY_PLUGIN)


def is_searchable(view: View, agent: str) -> bool:
    """Whether the config gives the assistant OpenClaw's own memory tools."""
    switches = (
        view.agent_setting(agent, "memorySearch", "enabled"),
        dig(view.data, "memory", "search", "enabled"),
    )
    denied = {"memory_search", "group:memory"} & set(map(str, items(view.data, "tools", "deny")))
    return _memory_plugin(view) == _OWN_MEMORY_PLUGIN and False not in switches and not denied


def workspace_name(real_path: str, system: str) -> str:
    """How OpenClaw spells a workspace in a record's key. `system` is `os.name`."""
    name = real_path.replace("\\", "/")
    return name.lower() if system == "nt" else name


def _memory_plugin(view: View) -> str | None:
    name = str(dig(view.data, "plugins", "slots", "memory") or "").strip() or _OWN_MEMORY_PLUGIN
    is_off = (
        dig(view.data, "plugins", "enabled") is False
        or name.lower() == "none"
        or name in items(view.data, "plugins", "deny")
        or dig(view.data, "plugins", "entries", name, "enabled") is False
    )
    return None if is_off else name


@lru_cache(maxsize=32)
def _record(database: Path, workspace: str, name: str, as_of: object) -> tuple[object, object]:
    try:
        database.stat()
    except FileNotFoundError:
        return None, None
    with read_only(database) as connection:
        if not _has_table(connection, "plugin_state_entries"):
            return None, None
        key = f"{_hash(_as_the_gateway_sees(connection, workspace))}:{_hash(name)}"
        row = connection.execute(_RECORD, [key]).fetchone()
    record = json.loads(row[0]) if row else None
    return dig(record, "originClass"), dig(record, "fileHash")


def _as_the_gateway_sees(connection: sqlite3.Connection, workspace: str) -> str:
    """A gateway in a container knows `~/.openclaw/workspace` under its own home folder."""
    if not _has_table(connection, "workspace_setup_state"):
        return workspace
    rows = connection.execute(
        "select workspace_path from workspace_setup_state where workspace_path like '/%'"
    )
    alike = [path for (path,) in rows if path.lower().split("/")[-2:] == workspace.lower().split("/")[-2:]]
    return alike[0] if len(alike) == 1 and not os.path.exists(alike[0]) else workspace


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("select 1 from sqlite_master where name = ?", [name]).fetchone())


def _hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
