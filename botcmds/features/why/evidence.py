"""What there is to go on. It reads files as it is asked, so it is used on another thread."""

from dataclasses import dataclass
from functools import cached_property

from botcmds.core.call import Call
from botcmds.openclaw.stores.base import Entry, Store
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.openclaw.traces.turns import Turns, read_turns
from botcmds.sessions.next_prompt import ConversationSight, NextPrompt
from botcmds.sessions.reset_records import Reset


@dataclass(frozen=True)
class Evidence:
    call: Call
    prompt: NextPrompt
    is_autorecall_on: bool

    @property
    def sight(self) -> ConversationSight:
        return self.prompt.conversation

    @property
    def store(self) -> Store:
        return self.call.conversation.store

    @property
    def entry(self) -> Entry | None:
        return self.call.conversation.entry

    @cached_property
    def reset(self) -> Reset | None:
        """The latest that lost something."""
        return next((reset for reset in self.sight.resets if not reset.is_empty), None)

    @cached_property
    def ended(self) -> Pointer | None:
        """The conversation that `reset` ended, if it is surely this chat's."""
        ended = self.reset.pointer if self.reset and self.reset.is_sure else None
        return None if ended and self.entry and ended.is_live(self.entry.session_id) else ended

    @cached_property
    def turns(self) -> Turns:
        return read_turns(self.store, self.sight.pointer)

    @cached_property
    def opening(self) -> TranscriptMessage | None:
        return next(iter(self.store.messages(self.sight.pointer, 1)), None)

    @property
    def began(self) -> int:
        """When the current conversation got its first message. Now, if it has none."""
        if self.opening and self.opening.at:
            return self.opening.at
        entry = self.entry
        return self.call.now if entry is None or entry.is_blank else entry.started_at or entry.updated_at

    @property
    def last_asked_at(self) -> int | None:
        return next((each.at for each in self.sight.history.latest if each.is_user), None)

    def felt_after(self, moment: int) -> int:
        """What happens in a silence is felt only when someone next writes."""
        times = [each.at for each in self.sight.history.latest if each.at]
        if times and times[-1] > moment:
            return max(moment, self.began)
        return min((at for at in times if at >= moment), default=self.call.now)
