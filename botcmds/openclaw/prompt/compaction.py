"""When OpenClaw will next replace older messages with a summary. Pure."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean, median

from botcmds.openclaw.config.load import dig, section
from botcmds.openclaw.prompt.history import History
from botcmds.openclaw.prompt.model import Model
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.releases import CompactionRule
from botcmds.openclaw.stores.base import Entry, whole_number
from botcmds.openclaw.view import View

_RESERVE = 20_000
_KEPT = 20_000
_RUNNERS_RESERVE = 16_384
_MESSAGES_FOR_PACE = 16


@dataclass(frozen=True)
class Fill:
    """How full the model's window is, and how fast it fills. In tokens."""

    used: int | None
    """The last prompt and its reply. None after a compaction, until the next reply."""
    last_output: int
    per_turn: int | None
    next_message: int
    threshold: int | None
    """None where this release's formula, or the window, is not known."""
    rule: CompactionRule | None
    kept_tokens: int
    """About how much of the end a compaction keeps as it was written."""
    estimated: int | None = None
    """What OpenClaw compares with the threshold while `used` is not known."""

    @property
    def is_due(self) -> bool:
        """Whether the next message is answered only after a compaction."""
        tokens = self.estimated if self.used is None else self.used
        if self.threshold is None or tokens is None:
            return False
        return tokens + self.next_message * (self.rule is CompactionRule.BEFORE_TURN) >= self.threshold

    @property
    def messages_left(self) -> int | None:
        """Which message from now sets it off, at this pace: 1 is the next."""
        if self.is_due:
            return 1
        if self.threshold is None or self.used is None or not self.per_turn:
            return None
        room = self.threshold - self.used
        if self.rule is CompactionRule.AFTER_REPLY:
            return math.ceil(room / self.per_turn)
        # A prompt that is over the threshold by itself is compacted straight after its reply.
        before_turn = math.ceil((room - self.next_message) / self.per_turn) + 1
        return min(before_turn, math.ceil((room + self.last_output) / self.per_turn))


def fill_of(view: View, model: Model, entry: Entry | None, history: History, message: str | None) -> Fill:
    """`message` is the next one's text. Without it, it is taken to be like the latest ones."""
    usages, recent = history.usages, history.latest[:_MESSAGES_FOR_PACE]
    prompt, output = (usages[0].prompt, usages[0].output) if usages else (0, 0)
    # Releases that compact after the reply leave the count as it was before.
    is_outdated = view.traits.compaction_rule is not CompactionRule.BEFORE_TURN and history.ends_in_compaction
    if entry and not (entry.is_token_count_stale or is_outdated):
        prompt = max(prompt, entry.total_tokens or 0)
    asked = [estimate_tokens(each.text) for each in recent if each.is_user]
    steps = [later.prompt - earlier.prompt for later, earlier in pairwise(usages)]
    if sum(steps) <= 0 or history.limited_from:
        # A prompt shrinks when a limit cuts it, which says nothing of the pace.
        steps = [step for step in steps if step > 0]
    per_turn = None
    if steps:
        per_turn = math.ceil(mean(steps))
    elif asked:
        per_turn = math.ceil(sum(estimate_tokens(each.text) for each in recent) / len(asked))
    typical = round(median(asked)) if asked else 1
    next_message = typical if message is None else estimate_tokens(message.strip())
    used = prompt + output if prompt else None
    kept = whole_number(dig(view.data, "agents", "defaults", "compaction", "keepRecentTokens")) or _KEPT
    return Fill(
        used,
        output,
        per_turn,
        next_message,
        _threshold(view, model),
        view.traits.compaction_rule,
        kept,
        history.estimated_tokens,
    )


def is_near_the_window(fill: Fill, model: Model) -> bool:
    """For want of a formula or a count: whether a compaction might come before the next turn."""
    if fill.threshold is not None:
        # The estimate is close to OpenClaw's, and not the same.
        return fill.estimated is not None and fill.estimated + fill.next_message >= 0.9 * fill.threshold
    if fill.used is None:
        return False
    if model.window is None:
        return model.is_switched and fill.used > _RUNNERS_RESERVE
    return fill.used + fill.next_message >= model.window - min(_RESERVE, model.window // 2)


def _threshold(view: View, model: Model) -> int | None:
    if model.window is None:
        return None
    match view.traits.compaction_rule:
        case CompactionRule.BEFORE_TURN:
            return max(model.window - min(_RESERVE, model.window // 4), model.server_compacts_at or 0)
        case CompactionRule.AFTER_REPLY:
            settings = section(view.data, "agents", "defaults", "compaction")
            own, floor = (
                whole_number(settings.get(name)) for name in ("reserveTokens", "reserveTokensFloor")
            )
            reserve = max(_RUNNERS_RESERVE if own is None else own, _RESERVE if floor is None else floor)
            return max(1, model.window - reserve + 1)
        case None:
            return None
