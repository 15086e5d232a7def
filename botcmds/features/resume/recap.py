"""The opening and the latest messages of a stretch of talk, quoted for the model within a budget."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile

from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.branch import END, Placed
from botcmds.openclaw.stores.transcripts import MAX_EVENTS, Pointer, TranscriptMessage, message_in
from botcmds.sessions.quoting import GAP, LONGEST_LINE, Frame, Quote, fitting, quote, size_of

BUDGET = 12_000
"""Characters of all that is brought back in one chat, its marking included."""
ENDED = Frame(
    "## Earlier conversation\n"
    "An earlier conversation of this chat ended in a reset, and its user asked to carry on from it.",
    "earlier_conversation",
)
DROPPED = Frame(
    "## Earlier in this conversation\n"
    "These messages have left your context, and their user asked to bring them back.",
    "earlier_messages",
)
_OPENING_SHARE = 3 / 8
_OPENING_MESSAGES = 8
_LATEST_MESSAGES = 30
_REMEMBERED = 256


@dataclass(frozen=True)
class Recap:
    frame: Frame
    opening: list[Quote]
    latest: list[Quote]
    has_gap: bool

    @property
    def quotes(self) -> list[Quote]:
        return self.opening + self.latest

    @property
    def count(self) -> int:
        return len(self.quotes)

    @property
    def is_shortened(self) -> bool:
        """Some message lost its middle."""
        return any(each.is_shortened for each in self.quotes)

    @property
    def text(self) -> str:
        opening, latest = ([each.line for each in part] for part in (self.opening, self.latest))
        return self.frame.around([*opening, *([GAP] if self.has_gap else []), *latest])


def recap_of(store: Store, pointer: Pointer, frame: Frame = ENDED, budget: int = BUDGET) -> Recap | None:
    """From the reset before `pointer.end` up to it. None if nobody spoke, or the transcript is gone."""
    first, last = _ends(store, pointer)
    opening_room = int(budget * _OPENING_SHARE)
    longest = min(LONGEST_LINE, opening_room // 2)
    opening = fitting((quote(message, longest) for message in first if not message.is_startup), opening_room)
    if not any(each.message.is_user for each in opening):
        return None
    rest = list(takewhile(lambda message: message.position > opening[-1].message.position, last))
    room = budget - len(frame.around([GAP])) - size_of(opening)
    latest = fitting((quote(message, longest) for message in rest[:_LATEST_MESSAGES]), room)
    return Recap(frame, opening, latest[::-1], has_gap=not len(latest) == len(rest) < len(last))


def settled_recap_of(store: Store, pointer: Pointer, frame: Frame, budget: int) -> Recap | None:
    """For talk that can no longer change, which is read once. It still goes when OpenClaw deletes it."""
    return _remembered(store, pointer, frame, budget) if is_kept(store, pointer) else None


def is_kept(store: Store, pointer: Pointer) -> bool:
    with store.branch(pointer) as branch:
        return next(branch.forwards(0), None) is not None


_remembered = lru_cache(_REMEMBERED)(recap_of)


def _ends(store: Store, pointer: Pointer) -> tuple[list[TranscriptMessage], list[TranscriptMessage]]:
    """The first messages, and the last ones newest first."""
    end = END if pointer.end is None else pointer.end
    with store.branch(pointer) as branch:
        reset = branch.latest("reset", before=end)
        span = range(reset[0] if reset else 0, end)
        first = _messages(branch.forwards(span.start), span, _OPENING_MESSAGES)
        return first, _messages(branch.backwards(end), span, _LATEST_MESSAGES + 1)


def _messages(events: Iterable[Placed], span: range, count: int) -> list[TranscriptMessage]:
    within = takewhile(lambda placed: placed[0] in span, islice(events, MAX_EVENTS))
    return list(islice(filter(None, (message_in(*placed) for placed in within)), count))
