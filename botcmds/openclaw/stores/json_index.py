"""Reading `sessions.json` an entry at a time, since one long call to the parser would stop every thread."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from botcmds.openclaw.stores.base import whole_number

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
_KEY = re.compile(rb'\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*:\s*')
_COMMA = re.compile(rb"\s*,")
_DECODER = json.JSONDecoder()


class Row(NamedTuple):
    """One entry, kept as its JSON, which takes a fraction of the memory."""

    data: bytes
    stamp: int
    started_at: int | None


@dataclass(frozen=True)
class JsonIndex:
    """One version of the file. It never changes, so threads can share it."""

    rows: Mapping[str, Row]

    @cached_property
    def clocks(self) -> list[tuple[str, int, int]]:
        return [(key, row.started_at or row.stamp, row.stamp) for key, row in self.rows.items()]

    @cached_property
    def newest_first(self) -> list[tuple[int, str]]:
        return sorted(((row.stamp, key) for key, row in self.rows.items()), reverse=True)


def read_index(data: bytes, earlier: JsonIndex) -> JsonIndex:
    """Raises ValueError for damaged JSON and TypeError for another shape. Reuses unchanged rows."""
    if not (mark := _OPENING.match(data)):
        raise TypeError(type(json.loads(data)))
    text = data.decode("latin-1")  # One character a byte, so that positions hold in both.
    rows: dict[str, Row] = {}
    end = mark.end()
    while mark and (named := _KEY.match(data, mark.end())):
        key, start = _DECODER.raw_decode(named[1].decode(errors="replace"))[0], named.end()
        if not ((row := earlier.rows.get(key)) and data.startswith(row.data, start)):
            raw, end = _DECODER.raw_decode(text, start)
            row = _row(data[start:end], {} if raw is None else raw)
        rows[key], end = row, start + len(row.data)
        mark = _COMMA.match(data, end)
    if data[end:].strip() != b"}":
        raise ValueError("no closing brace")
    return JsonIndex({key: row for key, row in rows.items() if row.data != b"null"})


def _row(data: bytes, raw: object) -> Row:
    if not isinstance(raw, dict):
        raise TypeError(type(raw))
    stamp = whole_number(raw.get("lastInteractionAt")) or whole_number(raw.get("updatedAt")) or 0
    return Row(data, stamp, whole_number(raw.get("sessionStartedAt")))
