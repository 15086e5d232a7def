"""One reason why the assistant may not know something, and how much speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from botcmds.base.durations import DAY
from botcmds.base.reply import Button
from botcmds.base.text import Text
from botcmds.sessions.advice import Advice
from botcmds.sessions.next_prompt import Cause

RECENT = 3 * DAY


class Reason(StrEnum):
    """The ids of `/session why`, beside those of `Cause`."""

    RESET_OVERFLOW = "reset-overflow"
    RESET_RESTART = "reset-restart"
    RESET_MODEL = "reset-model"
    ARCHIVED = "archived"
    OLD_STORE = "old-store"

    DM_SCOPE = "dm-scope"
    BINDING = "binding"
    OTHER_CHANNEL = "other-channel"
    DIFFERENT_CONVERSATION = "different-conversation"
    THREAD_PARENT = "thread-parent"
    TOPIC_SPLIT = "topic-split"
    SCHEDULED_JOB = "scheduled-job"
    SUB_AGENT = "sub-agent"

    BACKEND_SWITCH = "backend-switch"
    MODEL_SWITCH = "model-switch"
    MODEL_FALLBACK = "model-fallback"
    OWN_CONVERSATION = "own-conversation"
    REQUEST_CUT = "request-cut"
    OVERFLOW = "overflow"
    SERVER_COMPACTION = "server-compaction"
    CONTEXT_ENGINE = "context-engine"

    MEMORY_CUT = "memory-cut"
    MEMORY_NOT_LOADED = "memory-not-loaded"
    MEMORY_UNREADABLE = "memory-unreadable"
    MEMORY_STALE = "memory-stale"
    MEMORY_SEARCH = "memory-search"
    MEMORY_PLUGIN = "memory-plugin"
    WORKSPACE_MOVED = "workspace-moved"

    TOOL_RESULT_CUT = "tool-result-cut"
    IMAGE_DROPPED = "image-dropped"
    QUEUE_OVERFLOW = "queue-overflow"
    UNADDRESSED = "unaddressed"

    # A reset that was due and did not happen.
    RESET_PENDING = "reset-pending"
    RESET_SKIPPED = "reset-skipped"
    TIMEOUT_NOT_ENFORCED = "timeout-not-enforced"


class Weight(IntEnum):
    """Strongest first."""

    LOSS = 1
    """Messages of this chat have lately left the assistant's sight."""
    FAULT = 2
    """Something that it should get is not reaching it."""
    ELSEWHERE = 3
    """The asker has lately talked to it in another conversation."""
    POSSIBLE = 4
    """It works as designed, or nothing shows that it has cost anything."""
    OLD = 5
    """A loss of long ago."""


@dataclass(frozen=True)
class Finding:
    id: Cause | Reason
    weight: Weight
    title: Text
    lines: Sequence[Text]
    fix: Text | Advice | None
    """None where the advice has been followed, or there is nothing to do."""
    felt_at: int | None = None
    """When it first made a difference to an answer. None for a standing condition."""
    buttons: Sequence[Button] = ()

    def weight_at(self, now: int) -> Weight:
        return Weight.OLD if self.felt_at and self.felt_at <= now - RECENT else self.weight

    @property
    def all_buttons(self) -> list[Button]:
        return [*self.buttons, *(self.fix.buttons if isinstance(self.fix, Advice) else ())]


def ranked(findings: Sequence[Finding], now: int) -> list[Finding]:
    """By weight, then the latest first. What is both old and only possible is not worth a line."""
    kept = (each for each in findings if each.weight is Weight.LOSS or each.weight_at(now) is not Weight.OLD)
    return sorted(kept, key=lambda each: (each.weight_at(now), -(each.felt_at or 0)))
