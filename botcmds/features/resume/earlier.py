"""A chat's earlier conversations, numbered from the latest."""

from dataclasses import dataclass

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.conversation import Conversation
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.sessions.reset_records import TIMED, Reset

_OPENING = 4


@dataclass(frozen=True)
class Earlier:
    number: int
    pointer: Pointer | None
    """None if nothing tells where its transcript is."""
    first: TranscriptMessage | None
    """None if its transcript is gone, or may be another chat's."""
    ended_by: Reset | None = None
    """None for the current conversation, which has expired and waits for a message to reset it."""
    on_purpose: Reset | None = None
    """The latest reset since then that no timer explains."""

    def usable_pointer(self) -> Pointer:
        if self.ended_by and self.pointer and not self.ended_by.is_sure:
            raise Problem(
                t("I cannot be sure which transcript was this chat's, so I will not risk another chat's."),
                t("This release does not record it. Keep `botcmds run` running, and I will know next time."),
                finding="transcript-uncertain",
            )
        if self.pointer is None:
            raise gone()
        return self.pointer


def earlier_conversations(
    conversation: Conversation, resets: list[Reset], *, is_expired: bool
) -> list[Earlier]:
    """`resets` are newest first. It reads the store, so call it in a thread."""
    store, entry = conversation.store, conversation.entry
    if entry is None:
        return []

    def first_words(pointer: Pointer | None) -> TranscriptMessage | None:
        return next((message for message in store.messages(pointer, _OPENING) if message.is_said), None)

    found, on_purpose = [], None
    if is_expired and (first := first_words(current := store.current(entry))):
        found.append(Earlier(1, current, first))
    for reset in resets:
        on_purpose = on_purpose or (None if reset.cause in TIMED else reset)
        if not reset.is_empty:
            pointer = None if reset.pointer and reset.pointer.is_live(entry.session_id) else reset.pointer
            first = first_words(pointer) if reset.is_sure else None
            found.append(Earlier(len(found) + 1, pointer, first, reset, on_purpose))
    return found


def gone() -> Problem:
    return Problem(t("OpenClaw no longer has that conversation's transcript."), finding="transcript-gone")
