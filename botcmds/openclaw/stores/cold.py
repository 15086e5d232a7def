"""A transcript that OpenClaw moved to cold storage, unpacked in memory into the tables that it left."""

import io
import sqlite3
from functools import lru_cache
from pathlib import Path

import zstandard

from botcmds.openclaw.config.load import section
from botcmds.openclaw.stores.transcripts import parse_event

_TABLES = {
    "event": ("transcript_events", ("seq", "event_json", "created_at")),
    "identity": ("transcript_event_identities", ("seq", "event_id", "event_type")),
    "active": ("session_transcript_active_events", ("event_seq", "active_position", "context_eligible")),
}
_INDEXES = """
    create index by_type on transcript_event_identities (session_id, event_type, seq);
    create index by_id on transcript_event_identities (session_id, event_id);
    create index by_position on session_transcript_active_events (session_id, active_position);
"""


@lru_cache(maxsize=2)
def thaw(archive: Path | bytes, session_id: str) -> sqlite3.Connection:
    """An archive is named after its content, so it never changes. Raises OSError if it is lost or damaged."""
    connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    for table, columns in _TABLES.values():
        key = f"primary key (session_id, {columns[0]})"
        connection.execute(f"create table {table} (session_id, {', '.join(columns)}, {key})")
    try:
        with archive.open("rb") if isinstance(archive, Path) else io.BytesIO(archive) as file:
            for record in map(
                parse_event, io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file))
            ):
                if record.get("kind") in _TABLES:
                    table, columns = _TABLES[record["kind"]]
                    values = (session_id, *map(section(record, "row").get, columns))
                    connection.execute(f"replace into {table} values (?, ?, ?, ?)", values)
    except zstandard.ZstdError as error:
        raise OSError(0, str(error)) from None
    connection.executescript(_INDEXES)
    return connection
