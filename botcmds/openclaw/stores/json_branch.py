"""The live branch in a transcript file: the last event and its chain of parents."""

import json
import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import BinaryIO

from botcmds.openclaw.stores.branch import END, Branch, Placed
from botcmds.openclaw.stores.transcripts import MAX_EVENT_BYTES, Event, parse_event

BLOCK_BYTES = 32 * 1024
_SEARCH_BYTES = 1024 * 1024
_PRINT_BYTES = 256


class JsonBranch(Branch):
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)

    def latest(self, *kinds: str, before: int = END) -> Placed | None:
        # A reset ends the file, so these releases have no such event to look for.
        found = (self._latest(kind, before) for kind in kinds if kind != "reset")
        return max(filter(None, found), key=lambda placed: placed[0], default=None)

    def _latest(self, kind: str, before: int) -> Placed | None:
        if before != END:
            return self._search("type", kind, 0, before)
        # The file only grows, so a search goes on from where the one before ended.
        memo = _searched(getattr(self._file, "name", ""), kind)
        end, ending, found = memo[0]
        if self._ending(end) != ending:
            end, found = 0, None
        found = self._search("type", kind, end, self._size) or found
        if (ending := self._ending(self._size)).endswith(b"\n"):
            memo[0] = self._size, ending, found
        return found

    def position_of(self, event_id: str, before: int) -> int | None:
        found = self._search("id", event_id, 0, before)
        return found[0] if found else None

    def backwards(self, before: int = END) -> Iterator[Placed]:
        return ((position, event) for position, event, is_live in self._walk(before) if is_live)

    def forwards(self, since: int) -> Iterator[Placed]:
        return ((position, parse_event(line)) for position, line in lines_forwards(self._file, since))

    def abandoned(self, since: int) -> list[range]:
        steps = takewhile(lambda step: step[0] >= since, self._walk(END))
        return [range(position, position + 1) for position, _, is_live in steps if not is_live]

    def _walk(self, before: int) -> Iterator[tuple[int, Event, bool]]:
        """Newest first. An event that names no parent follows the one before it."""
        wanted: object = ...
        for position, line in lines_backwards(self._file, min(before, self._size)):
            if event := parse_event(line):
                is_live = wanted is ... or "id" not in event or event["id"] == wanted
                yield position, event, is_live
                if is_live and "id" in event:
                    wanted = event.get("targetId" if event.get("type") == "leaf" else "parentId", ...)

    def _search(self, field: str, value: str, start: int, end: int) -> Placed | None:
        """The last event between those positions with that value. Only lines that hold it are parsed."""
        needle, end = json.dumps(value).encode(), min(end, self._size)
        while end - start >= len(needle):
            first = self._file.seek(max(start, end - _SEARCH_BYTES))
            if (mark := self._file.read(end - first).rfind(needle)) < 0:
                end = first + len(needle) - 1
                continue
            end, _ = next(lines_backwards(self._file, first + mark + 1))
            _, event = next(self.forwards(end))
            if event.get(field) == value:
                return end, event
        return None

    def _ending(self, end: int) -> bytes:
        return self._file.read(end - self._file.seek(max(0, end - _PRINT_BYTES)))


@lru_cache(maxsize=64)
def _searched(path: str, kind: str) -> list[tuple[int, bytes, Placed | None]]:
    """One slot: how far the file was searched, its last bytes then, and what was found."""
    return [(0, b"", None)]


def lines_forwards(file: BinaryIO, position: int = 0) -> Iterator[tuple[int, bytes]]:
    """Lines with their positions. An oversized one comes in pieces, none of which is an event."""
    file.seek(position)
    while line := file.readline(MAX_EVENT_BYTES):
        yield position, line
        position += len(line)


def lines_backwards(file: BinaryIO, end: int | None = None) -> Iterator[tuple[int, bytes]]:
    start, partial = file.seek(0, os.SEEK_END) if end is None else end, b""
    while start:
        size = min(start, max(BLOCK_BYTES, len(partial)))
        if len(partial) > MAX_EVENT_BYTES:
            partial = b""  # What is left of that line is no event.
        start = file.seek(start - size)
        block = file.read(size) + partial
        position, lines = start + len(block), block.split(b"\n")
        partial = lines.pop(0) if start else b""
        for line in reversed(lines):
            yield position - len(line), line
            position -= len(line) + 1
