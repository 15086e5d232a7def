"""A transcript's live branch: the events that OpenClaw builds a prompt from, without those rewound."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from botcmds.openclaw.config.load import dig
from botcmds.openclaw.stores.transcripts import Event

END = 2**62
"""A position after every event."""

Placed = tuple[int, Event]


class Sizes(NamedTuple):
    """Running totals over a stretch of the branch, oldest first. They answer by bisection."""

    positions: Sequence[int]
    bytes_before: Sequence[int]
    """One longer than `positions`, as is `turns_before`."""
    turns_before: Sequence[int]


class Branch(ABC):
    """Open for one reading. Positions grow along it, and are those of `TranscriptMessage`."""

    is_certain = True
    """False while OpenClaw has yet to work out which branch is live."""

    @abstractmethod
    def latest(self, *kinds: str, before: int = END) -> Placed | None: ...

    @abstractmethod
    def position_of(self, event_id: str, before: int) -> int | None: ...

    @abstractmethod
    def backwards(self, before: int = END) -> Iterator[Placed]: ...

    @abstractmethod
    def forwards(self, since: int) -> Iterator[Placed]:
        """Across resets. A file cannot tell its branch in this direction: leave out what is `abandoned`."""

    @abstractmethod
    def abandoned(self, since: int) -> list[range]:
        """The positions that are off the branch: all those from `since` on, and perhaps earlier ones."""

    def copies(self) -> frozenset[str]:
        """Earlier session ids whose events a rewind copied into this one, at the same positions."""
        return frozenset()

    def unlisted_leaf(self) -> Event | None:
        """The latest rewind's own event, in a store that leaves it off the branch."""
        return None

    def sizes(self, since: int, most: int) -> Sizes:
        """At least the latest `most` events from `since` on."""
        events = list(islice(takewhile(lambda placed: placed[0] >= since, self.backwards()), most))
        positions, size, turns = [], [0], [0]
        for position, event in reversed(events):
            positions.append(position)
            size.append(size[-1] + len(json.dumps(event)))
            turns.append(turns[-1] + (role_of(event) == "user"))
        return Sizes(positions, size, turns)


def role_of(event: Event) -> object:
    return dig(event, "message", "role")
