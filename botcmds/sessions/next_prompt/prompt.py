"""What the assistant will be given on its next turn, in five parts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from botcmds.core.context import NoteKind
from botcmds.openclaw.memory.workspace import Workspace
from botcmds.openclaw.prompt.compaction import Fill
from botcmds.openclaw.prompt.model import Model
from botcmds.openclaw.prompt.summary import Holds
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.sessions.forecast import Forecast, NoRule
from botcmds.sessions.next_prompt.causes import Cause, Unknown
from botcmds.sessions.next_prompt.losses import Loss
from botcmds.sessions.next_prompt.sight import ConversationSight, Seen, Sight
from botcmds.sessions.quoting import is_quoted_in


@dataclass(frozen=True)
class Additions:
    """The text that botcmds adds to each turn. Empty where the bridge is not there to carry it."""

    texts: Mapping[NoteKind, str]

    @property
    def pins(self) -> str:
        return self.texts.get(NoteKind.PINS, "")

    @property
    def pin_count(self) -> int:
        """Only a pin's first line begins like this."""
        return self.pins.count("\n- [")

    @property
    def restored(self) -> str:
        return self.texts.get(NoteKind.RESTORED, "")

    def restores(self, text: str) -> bool:
        return is_quoted_in(self.restored, text)


@dataclass(frozen=True)
class NextPrompt:
    conversation: ConversationSight
    memory: Workspace
    additions: Additions
    losses: tuple[Loss, ...]
    """All that are to come, soonest first."""
    unknowns: tuple[Unknown, ...]

    model: Model
    fill: Fill | None
    """None where something else than OpenClaw decides when to compact."""
    forecast: Forecast | None
    """The reset, in detail. None if there is `no_rule`."""
    no_rule: NoRule | None

    @property
    def next_loss(self) -> Loss | None:
        return self.losses[0] if self.losses else None

    def loss(self, cause: Cause) -> Loss | None:
        return next((loss for loss in self.losses if loss.cause is cause), None)

    @property
    def compacts_at_tokens(self) -> int | None:
        return self.fill.threshold if self.fill else None

    @property
    def messages_to_compaction(self) -> int | None:
        """Which message from now sets it off: 1 is the next. None if unknown, or if none is to come."""
        loss = self.loss(Cause.COMPACTION)
        return loss.messages if loss else None

    def sight_of(
        self, message: TranscriptMessage, pointer: Pointer | None = None, *, is_live: bool = False
    ) -> Sight:
        """As `ConversationSight.sight_of`, and counting what botcmds restores."""
        sight = self.conversation.sight_of(message, pointer, is_live=is_live)
        if not sight.seen and self.additions.restores(message.text):
            return replace(sight, how=Seen.RESTORED, holds=Holds.ALL, doubt=None)
        return sight

    def opening_leaves(self, tokens_per_turn: int | None = None, *, used: int | None = None) -> Loss | None:
        """At about which turn something said now, as turn 1, leaves the prompt, and by what.

        The pace and the tokens already `used` are this conversation's, unless given. None if unknown.
        """
        losses, fill, limit = [], self.fill, self.conversation.limit
        if any(unknown.hides_messages for unknown in self.unknowns):
            return None
        if limit:
            losses.append(Loss(Cause.HISTORY_LIMIT, messages=limit.first_turn_leaves_at, key=limit.key))
        if fill and fill.threshold and (pace := tokens_per_turn or fill.per_turn):
            room = fill.threshold - ((fill.used or 0) if used is None else used)
            turn = max(1, math.ceil(room / pace)) + 1
            if turn * pace < fill.kept_tokens:
                # That compaction still keeps it among the latest messages, so it goes at the next.
                turn += max(1, math.ceil((fill.threshold - fill.kept_tokens) / pace))
            losses.append(Loss(Cause.COMPACTION, messages=turn))
        return min(losses, key=lambda loss: loss.messages or 0, default=None)
