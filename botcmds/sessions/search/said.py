"""What a search finds."""

from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from botcmds.core.context import Pinned
from botcmds.openclaw.stores.envelopes import without_time
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.sessions.reset_records import ResetCause

REF_LENGTH = 20


@dataclass(frozen=True)
class Said:
    """One message of a chat's past. `message` and `pointer` are what the next prompt's `sight_of` takes."""

    ref: str
    """Names it in a button, in hex digits. It holds no text and grants no right."""
    key: str
    agent: str
    message: TranscriptMessage
    pointer: Pointer
    ended_by: ResetCause | None
    """What ended its conversation. None for the current one."""
    is_behind_deliberate_reset: bool
    """Since then came a reset that no daily or idle rule explains."""

    @property
    def text(self) -> str:
        return without_time(self.message.text)


@dataclass(frozen=True)
class Line:
    """A pin, or a line of a file."""

    text: str
    at: int
    path: Path | None = None
    number: int = 0
    start: int = 0
    """Where it begins in the file's text."""
    pin: Pinned | None = None

    @property
    def ref(self) -> str:
        return blake2b(self.text.encode(errors="surrogatepass"), digest_size=REF_LENGTH // 2).hexdigest()


@dataclass(frozen=True)
class Hit:
    found: Said | Line
    fit: float
    """The share of the query that it and its neighbours have, from 0 to 1."""
    has_all: bool
    """It has every word that matters itself, in some form."""
