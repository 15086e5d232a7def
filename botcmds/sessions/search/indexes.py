"""The indexes that this process holds, within one cap on their memory."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from botcmds.openclaw.stores.whole import Library, Transcript

if TYPE_CHECKING:
    from botcmds.sessions.search.index import ChatIndex

MOST_BYTES = 256 * 2**20
_UNUSED_SECONDS = 24 * 3600


@dataclass
class Held:
    index: "ChatIndex"
    transcripts: list[Transcript]
    listed_at: float


_held: OrderedDict[tuple[Library, str], Held] = OrderedDict()
"""The one that was used longest ago comes first. Only the event loop changes this."""


def hold(library: Library, key: str, transcripts: list[Transcript], listed_at: float) -> Held:
    """Of two listings the later one counts, so that two searches at once do not undo each other."""
    from botcmds.sessions.search.index import ChatIndex

    if (held := _held.get((library, key))) is None:
        held = _held[library, key] = Held(ChatIndex(library), transcripts, listed_at)
    _held.move_to_end((library, key))
    if listed_at >= held.listed_at:
        held.transcripts, held.listed_at = transcripts, listed_at
    return held


def advance(library: Library, held: Held, most_bytes: int) -> None:
    """Read one more page, or start again if what was read is no longer so. For a thread."""
    from botcmds.sessions.search.index import ChatIndex, Outdated

    index = held.index
    with index.lock:
        try:
            index.advance(held.transcripts, most_bytes)
        except Outdated:
            if held.index is index:
                held.index = ChatIndex(library)


def make_room(in_use: list[Held]) -> None:
    excess = sum(held.index.size for held in _held.values()) - MOST_BYTES
    for name, held in list(_held.items()):
        if excess > 0 and not any(held is each for each in in_use):
            excess -= _held.pop(name).index.size


def drop_unused() -> None:
    for name, held in list(_held.items()):
        if time.monotonic() - held.listed_at > _UNUSED_SECONDS:
            del _held[name]
