"""What the model of the next prompt foresees for the real chat, and the probe that would show it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Button
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.features.probe.script import Script
from botcmds.sessions.next_prompt import Cause, Loss, NextPrompt, next_prompt_here

_MOST_TURNS = 60
_TYPICAL_TURN_TOKENS = 300
"""For a chat that has no pace of its own yet."""
_SUMMARY_PROBE = "/probe 8 compact:6"
_LOST = {
    Cause.HISTORY_LIMIT: gettext_noop("⚠️ This chat has already lost its start: older messages are not sent."),
    Cause.LOAD_LIMIT: gettext_noop("⚠️ This chat has already lost its start: it is too long to load whole."),
    Cause.COMPACTION: gettext_noop(
        "⚠️ This chat has already lost its start: a summary replaced older messages."
    ),
}


@dataclass(frozen=True)
class Prediction:
    lines: Sequence[Text] = ()
    loss: Loss | None = None
    """What will take something that is said now."""
    has_lost: bool = False
    offer: Button | None = None
    """The probe that would show `loss`, unless the one at hand does."""
    data: dict[str, object] = field(default_factory=dict)


async def predict(call: Call, script: Script) -> Prediction:
    prompt = await next_prompt_here(call)
    loss = prompt.opening_leaves((prompt.fill and prompt.fill.per_turn) or _TYPICAL_TURN_TOKENS)
    cut_by = None if prompt.conversation.doubt else prompt.conversation.cut_by
    lines = [t(_LOST[cut_by]) if cut_by else Text(), _coming(loss), _reset(call, prompt)]
    foreseen = {"cause": loss.cause, "turn": loss.messages} if loss else None
    data: dict[str, object] = {"predicted": foreseen, "already_lost": cut_by}
    return Prediction([*filter(None, lines)], loss, bool(cut_by), _offer(call, loss, script), data)


def _coming(loss: Loss | None) -> Text:
    if loss is None or loss.messages is None:
        return Text()
    if loss.cause is Cause.HISTORY_LIMIT:
        return t("🔮 Here, what you say at turn 1 is no longer sent from turn {turn}.", turn=loss.messages)
    about = round(loss.messages, -1) if loss.messages > _MOST_TURNS else loss.messages
    return t("🔮 Here, what you say now will be replaced by a summary in about {turns} turns.", turns=about)


def _reset(call: Call, prompt: NextPrompt) -> Text:
    reset = next((loss for loss in prompt.losses if loss.cause.is_reset and loss.at), None)
    if reset is None or reset.at is None:
        return Text()
    if reset.is_due:
        return t("🔮 This conversation has expired: your next message starts a new one.")
    return t("🔮 This conversation is due to be reset {when}.", when=call.when(reset.at))


def _offer(call: Call, loss: Loss | None, script: Script) -> Button | None:
    if loss is None or loss.messages is None:
        return None
    if loss.cause is Cause.HISTORY_LIMIT:
        if script.turns < loss.messages <= _MOST_TURNS:
            turns = min(loss.messages + 1, _MOST_TURNS)
            return Button(t("Test {turns} turns", turns=turns), f"/probe {turns}")
    elif call.view.traits.compacts_on_request and not script.compact_before:
        return Button(t("Test a summary"), _SUMMARY_PROBE)
    return None
