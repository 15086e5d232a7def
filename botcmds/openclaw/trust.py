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

from botcmds.openclaw.config import dig, items
from botcmds.openclaw.database import database_signature, read_only
from botcmds.openclaw.view import View

_RECORD = (
    "select value_json from plugin_state_entries"
    " where plugin_id = 'core:memory-artifact-provenance' and namespace = 'workspace-files' and entry_key = ?"
)
_HAS_RECORDS = "select 1 from sqlite_master where name = 'plugin_state_entries'"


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
    if not view.rules.memory_guard:
        return Trust.UNTRACKED
    database = view.locations.state_database
    key = f"{_hash(workspace_name(os.path.realpath(path.parent), os.name))}:{_hash(path.name)}"
    try:
        origin, recorded_hash = _record(database, key, database_signature(database))
    except (sqlite3.Error, OSError, ValueError):
        return Trust.UNKNOWN
    if origin == "untrusted":
        return Trust.UNTRUSTED
    if origin != "agent":
        return Trust.UNTRACKED
    # OpenClaw hashes the decoded text: a BOM and CRLF count, and a stray byte counts as U+FFFD.
    is_same = recorded_hash == _hash((content or b"").decode("utf-8", "replace"))
    return Trust.TRUSTED if is_same else Trust.EDITED


def is_enforced(view: View) -> bool:
    """The memory plugin applies the records. Without one they are kept, but every file is loaded."""
    slot = str(dig(view.data, "plugins", "slots", "memory") or "memory-core").strip()
    return not (
        dig(view.data, "plugins", "enabled") is False
        or slot.lower() == "none"
        or slot in items(view.data, "plugins", "deny")
        or dig(view.data, "plugins", "entries", slot, "enabled") is False
    )


def workspace_name(real_path: str, system: str) -> str:
    """How OpenClaw spells a workspace in a record's key. `system` is `os.name`."""
    name = real_path.replace("\\", "/")
    return name.lower() if system == "nt" else name


@lru_cache(maxsize=32)
def _record(database: Path, key: str, version: object) -> tuple[object, object]:
    """`version` only tells the cache when the database has changed."""
    try:
        database.stat()
    except FileNotFoundError:
        return None, None
    with read_only(database) as connection:
        row = connection.execute(_HAS_RECORDS).fetchone() and connection.execute(_RECORD, [key]).fetchone()
    record = json.loads(row[0]) if row else None
    return dig(record, "originClass"), dig(record, "fileHash")


def _hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
