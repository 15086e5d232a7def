"""What the assistant will lose next, and when. Pure."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean

from botcmds.base.durations import HOUR
from botcmds.openclaw.policy.history_limit import HistoryLimit
from botcmds.openclaw.policy.maintenance import PRUNE_AFTER
from botcmds.openclaw.prompt.compaction import Fill
from botcmds.openclaw.prompt.history import History
from botcmds.sessions.forecast import Forecast
from botcmds.sessions.next_prompt.causes import Cause

_MESSAGES_AT_HAND = 10
"""So few may be sent in one sitting, whatever the pace has been."""


@dataclass(frozen=True)
class Loss:
    """It comes with time (`at`) or with talk (`messages`)."""

    cause: Cause
    at: int | None = None
    messages: int | None = None
    """Which message from now brings it: 1 is the next."""
    is_due: bool = False
    """It is already at work, or comes with the next message."""
    key: str | None = None
    """The config key behind it, if there is one."""


def timed_losses(forecast: Forecast | None, pruned_at: int | None, now: int) -> list[Loss]:
    losses = []
    if pruned_at:
        losses.append(Loss(Cause.MAINTENANCE, pruned_at, is_due=pruned_at <= now, key=".".join(PRUNE_AFTER)))
    if forecast and (verdict := forecast.verdict) and (forecast.is_over or forecast.next_reset):
        keys = {"daily": forecast.policy.mode_key, "idle": forecast.policy.idle_key}
        key = keys.get(verdict.clock or "") or None
        losses.append(Loss(Cause.of_reset(verdict.clock), verdict.deadline, None, forecast.is_over, key))
    return losses


def counted_losses(history: History, limit: HistoryLimit | None, fill: Fill | None) -> list[Loss]:
    """Less those that never come, because another keeps the prompt from growing that far."""
    losses = []
    if limit:
        left = max(1, limit.first_turn_leaves_at - history.turns)
        losses.append(Loss(Cause.HISTORY_LIMIT, None, left, left == 1, limit.key))
    if (load := history.load) and load.turns and (history.loaded_from or (fill and fill.threshold)):
        left = max(1, math.floor((load.most_bytes - load.used_bytes) * load.turns / load.used_bytes) + 2)
        left = 1 if history.loaded_from else left
        if not limit or (left == 1 and not history.limited_from):
            losses.append(Loss(Cause.LOAD_LIMIT, None, left, left == 1))
    if fill and (messages := fill.messages_left):
        sent = limit.kept(history.turns) if limit else 0
        grows_for = [limit.most - sent + 1] if limit else [1 for loss in losses if loss.is_due]
        if messages <= min(grows_for, default=messages):
            losses.append(Loss(Cause.COMPACTION, None, messages, fill.is_due))
    return losses


def soonest_first(losses: list[Loss], history: History, now: int) -> tuple[Loss, ...]:
    """Messages are turned into time at the pace of the latest ones, pauses included."""
    times = [message.at for message in history.latest if message.is_user and message.at]
    gaps = [max(0, later - earlier) for later, earlier in pairwise([now, *times])]
    pace = max(mean(gaps) if gaps else 0, HOUR / 2)

    def when(loss: Loss) -> tuple[bool, bool, float]:
        if loss.messages is None:
            return not loss.is_due, False, (loss.at or 0) - now
        wait = loss.messages * (1 if loss.messages <= _MESSAGES_AT_HAND else pace)
        return not loss.is_due, loss.is_due, wait - (loss.cause is Cause.COMPACTION) / 2

    return tuple(sorted(losses, key=when))
