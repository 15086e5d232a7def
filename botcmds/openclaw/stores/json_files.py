"""The store of older releases: `sessions.json`, and a transcript for each session id, renamed at a reset."""

import heapq
import os
import re
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from itertools import accumulate, chain, islice
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from botcmds.base.durations import SECOND
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.config.load import items
from botcmds.openclaw.readonly import Signature, signature
from botcmds.openclaw.stores.base import Entry, Store, entry_from
from botcmds.openclaw.stores.branch import Branch
from botcmds.openclaw.stores.json_branch import BLOCK_BYTES, JsonBranch
from botcmds.openclaw.stores.json_index import JsonIndex, read_index
from botcmds.openclaw.stores.transcripts import (
    MAX_ENDINGS,
    MAX_EVENTS,
    Ending,
    Event,
    Pointer,
    parse_event,
    time_of,
)

_MAX_READS = 3
_COMPACTIONS_WITHIN_BYTES = 512 * 1024
_MAX_TRANSCRIPTS_COMPARED = 200
_LONGEST_RENAME = 2 * SECOND
"""From storing the new entry to renaming the old transcript."""
_LONGEST_START = 30 * SECOND
"""From renaming the old transcript to opening the new one."""
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NAME = re.compile(
    r"(?:\d{4}-\d\d-\d\dT[\d-]+Z_)?(?P<id>.+?)(?P<topic>-topic-.+)?\.jsonl"
    r"(?:\.reset\.(?P<day>\d{4}-\d\d-\d\d)T(?P<clock>[\d.Z-]+))?"
)


@dataclass(frozen=True)
class _File:
    name: str
    session_id: str
    topic: str | None
    reset_at: int | None

    @property
    def pointer(self) -> Pointer:
        return Pointer(self.session_id, file=self.name)


class JsonStore(Store):
    counts_cancelled_compactions = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._folder = path.parent
        self._reading = threading.Lock()
        self._latest = JsonIndex({})
        self._read_at: Signature = None

    def signature(self) -> Signature:
        return signature(self.path)

    def get(self, key: str) -> Entry | None:
        row = self._index().rows.get(key)
        entry = _entry(row.data) if row else None
        if row and not entry:
            raise self._unreadable()
        return entry

    def many(self, keys: list[str]) -> Iterable[tuple[str, Entry]]:
        rows = self._index().rows
        return ((key, entry) for key in keys if key in rows and (entry := _entry(rows[key].data)))

    def stamps(self) -> dict[str, int]:
        return {key: row.stamp for key, row in self._index().rows.items()}

    def clocks(self) -> Sequence[tuple[str, int, int]]:
        return self._index().clocks

    def recent(self, person: str | None, count: int) -> list[tuple[int, str]]:
        return self._index().newest_first[:count]

    def _index(self) -> JsonIndex:
        with self._reading:
            try:
                # A message may come in during a long read, and a timeout must not miss it.
                for _ in range(_MAX_READS):
                    if (now := self.signature()) == self._read_at:
                        break
                    data = self.path.read_bytes() if now else b"{}"
                    self._latest, self._read_at = read_index(data, self._latest), now
            except OSError as error:
                raise self._unreadable(t("The system says: {reason}", reason=error.strerror)) from None
            except ValueError:
                raise self._unreadable(t("It is half-written or damaged. Try again in a moment.")) from None
            except TypeError:
                raise self._unreadable() from None
            return self._latest

    def deletions(self, key: str) -> list[Ending]:
        found = []
        for path in heapq.nlargest(
            _MAX_TRANSCRIPTS_COMPARED,
            self._folder.glob("*.jsonl.deleted.*"),
            key=lambda path: path.name.rpartition(".deleted.")[2],
        ):
            name = _NAME.fullmatch(path.name.replace(".deleted.", ".reset."))
            if name and (at := _renamed_at(name)):
                found.append(Ending(at, Pointer(name["id"], file=path.name), is_sure=False))
        return found

    def neighbours(self, moment: int) -> list[Pointer]:
        def distance(file: _File) -> int:
            return abs((signature(self._folder / file.name) or (0, 0, 0))[2] - moment * 10**6)

        unmarked = (file for file in self._files.values() if not file.reset_at)
        return [file.pointer for file in heapq.nsmallest(2 * MAX_ENDINGS, unmarked, key=distance)]

    def remove_leftovers(self, names: list[str]) -> None:
        """These releases keep a deleted transcript as a file, which some of them index for memory search."""
        for match in filter(None, (_SESSION_ID.match(PureWindowsPath(name).name) for name in names)):
            for path in self._folder.glob(f"{match[0]}*"):
                with suppress(OSError):
                    path.unlink()

    def current(self, entry: Entry) -> Pointer:
        return Pointer(entry.session_id, file=entry.file or f"{entry.session_id}.jsonl")

    def endings(self, key: str, entry: Entry, earlier_ids: list[str]) -> list[Ending]:
        current = self.current(entry)
        family = [str(each) for each in items(entry.raw, "usageFamilySessionIds")]
        known = [each for each in dict.fromkeys([*family, *earlier_ids]) if each != current.session_id]
        files = map(self._files.get, known[-MAX_ENDINGS:]) if known else ()
        endings = [Ending(file.reset_at, file.pointer) for file in files if file and file.reset_at]
        opened = self.began(current)
        stored = entry.started_at or (entry.updated_at if entry.is_blank and not opened else None)
        began = stored or opened
        if began and not any(abs(ending.at - began) <= _LONGEST_START for ending in endings):
            # A compaction, too, can bring a new id, but it leaves its count behind.
            if family[-2:-1] and not entry.compactions:
                if not any(ending.pointer and ending.pointer.session_id == family[-2] for ending in endings):
                    endings.append(Ending(began, Pointer(family[-2])))
            elif not family:
                endings += self._by_timing(current, began, set(known), is_stored=bool(stored))
        return sorted(endings, key=lambda ending: ending.at)

    def events(self, pointer: Pointer, *, newest_first: bool) -> Generator[tuple[int, Event], None, None]:
        with self.open(pointer) as file:
            branch = JsonBranch(file)
            yield from islice(branch.backwards() if newest_first else branch.forwards(0), MAX_EVENTS)

    @contextmanager
    def branch(self, pointer: Pointer) -> Iterator[Branch]:
        with self.open(pointer) as file:
            yield JsonBranch(file)

    def compaction_events(self, pointer: Pointer) -> list[tuple[int, Event]]:
        with self.open(pointer) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _COMPACTIONS_WITHIN_BYTES))
            tail = file.read()
        found: list[tuple[int, Event]] = []
        mark = len(tail)
        while len(found) < MAX_ENDINGS and (mark := tail.rfind(b'"compaction"', 0, mark)) >= 0:
            mark = tail.rfind(b"\n", 0, mark) + 1
            event = parse_event(tail[mark:].partition(b"\n")[0])
            if event.get("type") == "compaction" and (at := time_of(event)):
                found.append((at, event))
        return found[::-1]

    def _by_timing(self, later: Pointer, began: int, known: set[str], *, is_stored: bool) -> Iterator[Ending]:
        """An archive does not name its chat, so look for one that ended as this conversation began.

        `began` is by the entry if `is_stored`, else by the transcript.
        """
        is_sure, taken = True, {later.session_id, *known}
        topic = name["topic"] if (name := _NAME.fullmatch(later.file)) else None
        while began and len(taken) <= MAX_ENDINGS:
            first, last = (began, began + _LONGEST_RENAME) if is_stored else (began - _LONGEST_START, began)
            near = [
                (file.reset_at, file.pointer)
                for file in self._files.values()
                if file.reset_at
                and first <= file.reset_at <= last
                and file.session_id not in taken
                and topic in (None, file.topic)
            ]
            near.sort(key=lambda match: abs(match[0] - began))
            here = self._origin(later) if near else ""
            origins = [(at, pointer, self._origin(pointer)) for at, pointer in near]
            matches = [(at, pointer) for at, pointer, there in origins if here and here == there]
            is_sure = is_sure and len(matches) == 1
            unnamed = (
                (at, pointer)
                for at, pointer, there in origins
                if not (here and there) and not self._is_claimed(at, began)
            )
            if (match := next(chain(matches, unnamed), None)) is None:
                return
            at, later = match
            yield Ending(at, later, is_sure=is_sure)
            taken.add(later.session_id)
            began, is_stored = self.began(later) or 0, False

    def _is_claimed(self, reset_at: int, began: int) -> bool:
        """Whether another chat's new conversation explains the archive of `reset_at`.

        In time order, each archive adds one and each new transcript takes one away. At zero, it is taken.
        """
        files = self._files.values()
        written = (((signature(self._folder / file.name) or (0, 0, 0))[2], file.name) for file in files)
        since = heapq.nsmallest(
            _MAX_TRANSCRIPTS_COMPARED, (each for each in written if each[0] >= reset_at * 10**6)
        )
        steps = [(self.began(Pointer("", file=name)) or 0, -1) for _, name in since]
        steps += [(file.reset_at or 0, 1) for file in files]
        between = (step for at, step in sorted(steps) if reset_at < at < began)
        return 0 in accumulate(between, initial=1)

    def _origin(self, pointer: Pointer) -> str:
        """The group or the person that its opening message came from, if it says."""
        opening = self.messages(pointer, 3, newest_first=False)
        return next((origin for message in opening if (origin := message.room or message.sender_id)), "")

    def began(self, pointer: Pointer) -> int | None:
        with self.open(pointer) as file:
            return time_of(parse_event(file.readline(BLOCK_BYTES)))

    @property
    def _files(self) -> dict[str, _File]:
        now = signature(self._folder)
        # A file system's clock is coarse, so a folder that has just changed may change again unseen.
        is_settled = now is not None and time.time_ns() - now[2] > 1_000_000_000
        return _list(self._folder, now if is_settled else object())

    def path_of(self, pointer: Pointer) -> Path | None:
        if os.path.isfile(path := self._folder / pointer.file):
            return path
        found = self._files.get(pointer.session_id)
        return self._folder / found.name if found and os.path.isfile(self._folder / found.name) else None

    @contextmanager
    def open(self, pointer: Pointer) -> Iterator[BinaryIO]:
        try:
            with path.open("rb") if (path := self.path_of(pointer)) else BytesIO() as file:
                yield file
        except OSError as error:
            cause = t("I cannot read this conversation's transcript: {reason}", reason=error.strerror)
            raise Problem(cause, finding="store-unreadable") from None


def _entry(data: bytes) -> Entry | None:
    return entry_from(parse_event(data.decode(errors="replace")))


@lru_cache(maxsize=4)
def _list(folder: Path, version: object) -> dict[str, _File]:
    """By session id. `version` only tells the cache when the folder has changed."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    files = {}
    for match in filter(None, map(_NAME.fullmatch, names)):
        files[match["id"]] = _File(match[0], match["id"], match["topic"], _renamed_at(match))
    return files


def _renamed_at(name: re.Match[str]) -> int | None:
    return time_of({"timestamp": f"{name['day']}T{name['clock'].replace('-', ':')}"}) if name["day"] else None
