"""A hit of /recall with the messages around it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache
from itertools import takewhile

from botcmds.features.resume.store import Kind, Part
from botcmds.openclaw.channels.keys import agent_of
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.transcripts import Ending, message_in
from botcmds.openclaw.stores.whole import Library, Transcript, library_of
from botcmds.openclaw.view import View
from botcmds.sessions.quoting import Frame, Quote, fitting, quote
from botcmds.sessions.search.said import Said

BEFORE, AFTER = 2, 3
EXCHANGES = Frame(
    "## Messages brought back\nSomeone in this chat looked these up, and asked that you see them.",
    "restored_messages",
)
_ROOM = 2800
_LONGEST_NEIGHBOUR = 500
_REMEMBERED = 256


def part_for(ref: str, around: Sequence[Said]) -> Part:
    """`around` is in order, and holds only what the asker may read."""
    place = next(index for index, said in enumerate(around) if said.ref == ref)
    hit = around[place]
    nearest_first = sorted(enumerate(around), key=lambda each: (abs(each[0] - place), -each[0]))
    messages = (
        said.message for _, said in nearest_first if said.pointer.session_id == hit.pointer.session_id
    )
    return Part(
        Kind.EXCHANGE, hit.pointer, ref, hit.key, tuple((each.position, each.at) for each in messages)
    )


def exchange_of(view: View, own_store: Store, part: Part) -> list[Quote]:
    """In order. It is read once, and is empty when OpenClaw no longer has it."""
    agent = agent_of(part.source_key)
    library = library_of(view.store(agent) if agent else own_store)
    listed = library.transcripts({part.source_key: [Ending(0, part.pointer)]}).get(part.source_key, [])
    for transcript in listed:
        if transcript.session_id == part.pointer.session_id:
            # That the transcript grows changes nothing here.
            return _read(library, replace(transcript, end=0, written_at=0), part, view.user_zone)
    return []


@lru_cache(_REMEMBERED)
def _read(library: Library, transcript: Transcript, part: Part, zone: tzinfo) -> list[Quote]:
    positions = [position for position, _ in part.places]
    events = takewhile(
        lambda placed: placed[0] <= max(positions), library.page(transcript, min(positions)).events
    )
    # A rewritten transcript may have another message at a position, but not one of the same time.
    found = {
        (each.position, each.at): each for each in filter(None, (message_in(*placed) for placed in events))
    }
    hit, *neighbours = map(found.get, part.places)
    if hit is None:
        return []
    quotes = [quote(hit, zone=zone), *(quote(each, _LONGEST_NEIGHBOUR, zone) for each in neighbours if each)]
    return sorted(fitting(quotes, _ROOM), key=lambda each: each.message.position)
