"""One chat's messages in memory, kept up with OpenClaw's transcripts."""

import json
import threading
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import zstandard

from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.stores.envelopes import without_time
from botcmds.openclaw.stores.transcripts import (
    Event,
    Pointer,
    TranscriptMessage,
    message_in,
)
from botcmds.openclaw.stores.whole import PAGE, Library, Transcript
from botcmds.sessions.search.corpus import INDEXED_CHARACTERS, Corpus, Numbers, Trait
from botcmds.sessions.search.tree import Tree

_BLOCK = 32
"""Texts that are compressed together."""
_COLUMNS = ("node", "part", "position", "speaker", "digest")


class Speaker(NamedTuple):
    """Who wrote a message or, for the assistant's, who was being answered. Empty where none is recorded."""

    id: str = ""
    name: str = ""
    is_owner: bool = False


@dataclass
class Part:
    """What one transcript holds of one conversation."""

    pointer: Pointer
    is_sure: bool
    is_continued: bool = False
    """The next part is the same conversation."""
    reason: str | None = None
    """OpenClaw's word for the reset that closed it."""


class Outdated(Exception):
    """OpenClaw has deleted or rewritten something that the index holds."""


class ChatIndex:
    """Hold `lock` for every use."""

    def __init__(self, library: Library) -> None:
        self.lock = threading.Lock()
        self.corpus = Corpus()
        self.parts: list[Part] = []
        self.speakers = {Speaker(): 0}
        self.first_kept = 0
        """The messages before this one were dropped to save memory."""
        self.size = 0
        self._library, self._tree = library, Tree()
        self._columns = {name: array("q") for name in _COLUMNS}
        self._copies: dict[str, Numbers] = {}
        self._blocks: list[bytes] = []
        self._texts: list[str] = []
        self._read: list[Transcript] = []
        self._is_last_whole = True
        self._last_event: tuple[int, Event] | None = None
        self._answering = 0

    def is_up_to(self, transcripts: list[Transcript]) -> bool:
        return self._is_last_whole and self._read == transcripts

    def advance(self, transcripts: list[Transcript], most_bytes: int) -> None:
        """Read the next page that is missing. Raises Outdated."""
        if self.is_up_to(transcripts):
            return
        count = len(self._read)
        if self._read[:-1] != transcripts[: max(count - 1, 0)] or count > len(transcripts):
            raise Outdated
        if count and not (self._is_last_whole and self._read[-1] == transcripts[count - 1]):
            was, now = self._read[-1], transcripts[count - 1]
            if was != now and not (
                (was.session_id, was.generation) == (now.session_id, now.generation) and was.end < now.end
            ):
                raise Outdated
            self._read[-1] = now
        else:
            self._begin(transcripts[count])
        self._is_last_whole = False
        page = self._library.page(self._read[-1], self._last_event[0] if self._last_event else 0)
        events = iter(page.events)
        # Pages overlap by one event, which shows whether what was read before is still there.
        if self._last_event and next(events, None) != self._last_event:
            raise Outdated
        try:
            self._add_all(events, most_bytes)
        finally:
            self._settle(most_bytes)
        self._is_last_whole = page.is_last

    def column(self, name: str) -> Numbers:
        if name not in self._copies:
            self._copies[name] = np.array(self._columns[name], np.int64)
        return self._copies[name]

    def live(self) -> Numbers:
        """For each message, whether it is neither rewound nor dropped."""
        live: Numbers = np.frombuffer(self._tree.on_path(), bool)[self.column("node")]
        live[: self.first_kept] = False
        return live

    def message(self, number: int) -> TranscriptMessage:
        block, place = divmod(number, _BLOCK)
        texts = (
            json.loads(zstandard.decompress(self._blocks[block]))
            if block < len(self._blocks)
            else self._texts
        )
        is_user = bool(self.corpus.column("traits")[number] & Trait.BY_USER)
        speaker = list(self.speakers)[self._columns["speaker"][number]] if is_user else Speaker()
        at = int(self.corpus.column("at")[number]) or None
        return TranscriptMessage(self._columns["position"][number], at, is_user, texts[place], *speaker[:2])

    def _begin(self, transcript: Transcript) -> None:
        if self.parts:
            self.parts[-1].is_continued = transcript.continues
        self.parts.append(Part(Pointer(transcript.session_id, file=transcript.file), transcript.is_sure))
        self._read.append(transcript)
        self._tree.begin_transcript()
        self._last_event, self._answering = None, 0

    def _add_all(self, events: Iterator[tuple[int, Event]], most_bytes: int) -> None:
        for count, placed in enumerate(events, 1):
            self._add(*placed)
            self._last_event = placed
            if count % PAGE == 0:  # An archive comes as one page, however long it is.
                self._settle(most_bytes)

    def _add(self, position: int, event: Event) -> None:
        node, is_copy = self._tree.add(event)
        part, columns = self.parts[-1], self._columns
        if event.get("type") == "reset":
            self.parts.append(Part(part.pointer, part.is_sure))
            part.pointer = Pointer(part.pointer.session_id, position, part.pointer.file)
            part.reason = str(event.get("reason") or "unknown")
        message, stored = message_in(position, event), section(event, "message")
        if stored.get("role") == "user":
            is_owner = dig(stored, "__openclaw", "senderIsOwner") is True
            speaker = Speaker(message.sender_id, message.sender_name, is_owner) if message else Speaker()
            self._answering = self.speakers.setdefault(speaker, len(self.speakers))
        if message is None or message.is_startup:
            return
        if is_copy:
            self._move(node, position)
            return
        # What the assistant sent by itself, as a reminder, answers nobody.
        is_unasked = stored.get("model") == "delivery-mirror"
        stands_apart = not columns["part"] or columns["part"][-1] != len(self.parts) - 1
        at, text = message.at or 0, message.text[:INDEXED_CHARACTERS]
        self.corpus.add(
            without_time(text),
            at,
            by_user=message.is_user,
            name=message.sender_name,
            stands_apart=stands_apart,
        )
        values = node, len(self.parts) - 1, position, 0 if is_unasked else self._answering, digest_of(message)
        for column, value in zip(columns.values(), values, strict=True):
            column.append(value)
        self._texts.append(text)
        if len(self._texts) == _BLOCK:
            packed = json.dumps(self._texts, ensure_ascii=False).encode(errors="surrogatepass")
            self._blocks.append(zstandard.compress(packed, 1))
            self._texts = []

    def _move(self, node: int, position: int) -> None:
        """A message that OpenClaw has copied into a later transcript now belongs there."""
        columns = self._columns
        number = bisect_left(columns["node"], node)
        if number < len(self.corpus) and columns["node"][number] == node:
            self.parts[columns["part"][number]].is_continued = True
            columns["part"][number], columns["position"][number] = len(self.parts) - 1, position

    def _settle(self, most_bytes: int) -> None:
        self.corpus.settle()
        self._copies = {}
        while self._measure() > most_bytes and self.first_kept < len(self.corpus):
            self.first_kept += (len(self.corpus) - self.first_kept) // 8 + 1
            self.corpus.drop_before(self.first_kept)
            dropped = self.first_kept // _BLOCK
            self._blocks[:dropped] = [b""] * dropped
            self._tree.forget_ids_before(self._columns["node"][self.first_kept - 1])
        self.size = self._measure()

    def _measure(self) -> int:
        texts = sum(map(len, self._blocks)) + 4 * sum(map(len, self._texts))
        return self.corpus.size + self._tree.size + texts + 16 * len(_COLUMNS) * len(self.corpus)


def digest_of(message: TranscriptMessage) -> int:
    """The same wherever OpenClaw moves the message, and in every run of botcmds."""
    content = f"{message.at} {message.is_user} {message.text}".encode(errors="surrogatepass")
    return int.from_bytes(blake2b(content, digest_size=6).digest())
