"""Whether the assistant will see a stored message on its next turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from botcmds.base.text import utf16_length
from botcmds.openclaw.policy.history_limit import HistoryLimit
from botcmds.openclaw.prompt.history import COUNTED, History, replaced_by
from botcmds.openclaw.prompt.quoting import QUOTED_CHARACTERS
from botcmds.openclaw.prompt.summary import Compaction, Holds
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.sessions.next_prompt.causes import Cause, Doubt
from botcmds.sessions.reset_records import Reset


class Seen(StrEnum):
    VERBATIM = "verbatim"
    QUOTED = "quoted"
    """Only in Telegram's window of the latest messages, which it will soon leave."""
    SUMMARY = "summary"
    """Only through the summary, which may say nothing of it: see `Sight.holds`."""
    RESTORED = "restored"
    """Only in text that botcmds adds."""
    NOT = "not"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Sight:
    how: Seen
    cause: Cause | None = None
    """What took it out of the history. With UNKNOWN, what may be about to."""
    at: int | None = None
    """When, if that was at one moment."""
    holds: Holds = Holds.NONE
    """How much of its wording reaches the model."""
    doubt: Doubt | None = None

    @property
    def seen(self) -> bool | None:
        """True only if the model gets the whole message. None if that is unknown."""
        return None if self.how is Seen.UNKNOWN else self.holds is Holds.ALL


@dataclass(frozen=True)
class Span:
    """A run of messages."""

    count: int
    has_more: bool
    """There are more than `count`."""
    first: TranscriptMessage | None
    last: TranscriptMessage | None

    @classmethod
    def of(cls, newest_first: Sequence[TranscriptMessage], first: TranscriptMessage | None) -> "Span":
        if not newest_first:
            return cls(0, False, None, None)
        first, counted = first or newest_first[-1], newest_first[:COUNTED]
        return cls(len(counted), first.position < counted[-1].position, first, counted[0])


@dataclass(frozen=True)
class ConversationSight:
    store: Store
    pointer: Pointer | None
    """The current conversation. None before the first message."""
    history: History
    limit: HistoryLimit | None
    resets: Sequence[Reset]
    """The latest, newest first."""
    due_reset: Cause | None = None
    """A reset that the next message sets off."""
    may_lose_to: Cause | None = None
    """A compaction, or maintenance, that may come before the next turn and take any message."""
    doubt: Doubt | None = None
    """Why nothing can be said of the current conversation."""
    count_quoted: Callable[[], int] = int
    """How many places in the quoted window are left for stored messages. Reads OpenClaw's state."""

    @property
    def compaction(self) -> Compaction | None:
        """The latest of the current conversation."""
        return self.history.compaction

    def has_unplaced_compaction(self, entry: Entry | None) -> bool:
        """Whether the entry counts one that the transcript neither shows nor rules out."""
        is_ruled_out = self.store.counts_cancelled_compactions and self.history.latest
        return bool(entry and entry.compactions and not (self.compaction or is_ruled_out))

    @property
    def cut_by(self) -> Cause | None:
        """What keeps the assistant from seeing the current conversation from its start."""
        history = self.history
        if history.limited_from:
            return Cause.HISTORY_LIMIT
        return Cause.LOAD_LIMIT if history.loaded_from else Cause.COMPACTION if history.compaction else None

    @cached_property
    def verbatim(self) -> Span:
        """How far back it sees, before any compaction that is due. Means nothing while there is a `doubt`."""
        sent = [message for message in self.history.latest if self._is_sent(message.position)]
        return Span.of(sent, None if self.due_reset else self.history.oldest)

    @property
    def carried_over(self) -> int:
        """How many messages from before the last reset, or the one that is due, it still gets."""
        if self.due_reset:
            return self.verbatim.count
        return sum(each.position in self.history.carried for each in self.history.latest)

    def left_at_compaction(self) -> Span:
        """What the latest compaction took out of the prompt. Reads the store, so call it in a thread."""
        if not (self.pointer and self.compaction):
            return Span.of([], None)
        with self.store.branch(self.pointer) as branch:
            return Span.of(*replaced_by(branch, self.compaction))

    def sight_of(
        self, message: TranscriptMessage, pointer: Pointer | None = None, *, is_live: bool = False
    ) -> Sight:
        """`pointer` is where the message was read, if not in the current conversation.

        The first call may read the store, so make it in a thread. Later ones are pure.
        `is_live` says that the message is known not to be rewound, which spares that reading.
        """
        history, position = self.history, message.position
        if self.doubt is Doubt.CONTEXT_ENGINE:
            return Sight(Seen.UNKNOWN, doubt=self.doubt)
        session_id = (pointer or self.pointer or Pointer("")).session_id
        if self.pointer is None or session_id not in (self.pointer.session_id, *history.copies):
            return self._after_reset(message, session_id)
        if not is_live and any(position in gap for gap in self._abandoned):
            return Sight(Seen.NOT, Cause.REWIND)
        was_reset = position < history.reset_position and position < history.kept_from
        if self.doubt and not was_reset and not (self.due_reset and not self._is_sent(position)):
            return Sight(Seen.UNKNOWN, doubt=self.doubt)
        sight = self._in_history(message, session_id)
        if sight.seen or position not in history.quoted or position not in self._quoted:
            return sight
        if utf16_length(message.text) <= QUOTED_CHARACTERS:
            return Sight(Seen.QUOTED, sight.cause, sight.at, Holds.ALL)
        return sight if sight.how is Seen.UNKNOWN else Sight(Seen.QUOTED, sight.cause, sight.at, Holds.SOME)

    def _in_history(self, message: TranscriptMessage, session_id: str) -> Sight:
        history, position, compaction = self.history, message.position, self.history.compaction
        if self._is_sent(position):
            if self.may_lose_to or position == history.unanswered:
                return Sight(Seen.UNKNOWN, self.may_lose_to)
            return Sight(Seen.VERBATIM, holds=Holds.ALL)
        is_summarised = compaction and history.is_summary_sent and not self.due_reset
        holds = compaction.holds(message.text) if compaction and is_summarised else Holds.NONE
        if position < history.reset_position and position < history.kept_from and holds is not Holds.ALL:
            return self._after_reset(message, session_id)
        if self.due_reset:
            return Sight(Seen.NOT, self.due_reset)
        if compaction and position < history.kept_from:
            if holds is Holds.ALL and self.may_lose_to:
                return Sight(Seen.UNKNOWN, Cause.COMPACTION, compaction.at)
            return Sight(Seen.SUMMARY if is_summarised else Seen.NOT, Cause.COMPACTION, compaction.at, holds)
        if self.may_lose_to is Cause.COMPACTION:
            # A summary is made from more than the limits let through, and may bring the message back.
            return Sight(Seen.UNKNOWN, self.cut_by)
        return Sight(Seen.NOT, self.cut_by)

    def _is_sent(self, position: int) -> bool:
        if self.due_reset:
            # botcmds makes a chat's own timeout a plain reset, which carries nothing over.
            return self.due_reset is not Cause.RESET_TIMEOUT and position >= self.history.reset_tail_from
        return self.history.is_sent(position)

    def _after_reset(self, message: TranscriptMessage, session_id: str) -> Sight:
        def ended_it(reset: Reset) -> bool:
            ended = reset.pointer
            if ended and ended.session_id == session_id:
                return (
                    message.position < ended.end if ended.end is not None else reset.at >= (message.at or 0)
                )
            return message.at is not None and reset.at >= message.at

        reset = next(filter(ended_it, reversed(self.resets)), None)
        return Sight(Seen.NOT, Cause.of_reset(reset.cause if reset else None), reset.at if reset else None)

    @cached_property
    def _quoted(self) -> tuple[int, ...]:
        return self.history.quoted[: self.count_quoted()]

    @cached_property
    def _abandoned(self) -> list[range]:
        if self.pointer is None or self.doubt is Doubt.TRANSCRIPT:
            return []
        history = self.history
        with self.store.branch(self.pointer) as branch:
            return branch.abandoned(max(history.kept_from, history.limited_from))
