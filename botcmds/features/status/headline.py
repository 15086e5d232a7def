"""The next loss, whatever its kind: the line that status leads with, and what explains it."""

from botcmds.base.durations import format_span
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.openclaw.policy.expiry import Clock, Verdict
from botcmds.openclaw.policy.resolve import ResetMode
from botcmds.sessions.describe import (
    EFFECTIVELY_NEVER_MINUTES,
    describe_compaction_ahead,
    describe_timeout,
    name_place,
    rule_lines,
)
from botcmds.sessions.describe_resets import describe_exemption
from botcmds.sessions.forecast import Exemption, Forecast
from botcmds.sessions.next_prompt import Cause, Loss, NextPrompt

NEAR = 10
"""So few messages before a loss, it is worth a line even if another loss comes first."""
_FAR = 100
"""Beyond this, a count of messages would claim more than a guess at the pace can give."""


def loss_lines(call: Call, prompt: NextPrompt, forecast: Forecast) -> list[Text]:
    """The first loss, any other that is at hand, and always what the reset rule will do."""
    reset, *reasons = _reset_lines(call, prompt, forecast)
    losses = [loss for loss in prompt.losses if not _is_beyond_reckoning(loss, forecast)]
    if not prompt.loss(Cause.COMPACTION):  # A far loss would promise room that a compaction may take first.
        losses = [loss for loss in losses if (loss.messages or 0) <= _FAR]
    if forecast.is_timeout_unknown or (
        forecast.is_skipped and forecast.verdict and forecast.verdict.is_expired
    ):
        losses.insert(0, Loss(Cause.RESET_UNKNOWN))
    shown = [loss for loss in losses if loss is losses[0] or loss.cause.is_reset or is_at_hand(loss)]
    lines = [_unless_reset(call, loss, forecast) for loss in shown]
    first_reset = next((index for index, loss in enumerate(shown) if loss.cause.is_reset), len(shown))
    return [*lines[:first_reset], reset, *reasons, *lines[first_reset:]]


def is_at_hand(loss: Loss) -> bool:
    return loss.is_due or (loss.messages is not None and loss.messages <= NEAR)


def describe_counted(loss: Loss) -> Text:
    """A loss that comes with talk."""
    count, is_summary = loss.messages or 1, loss.cause is Cause.COMPACTION
    if count > _FAR:
        return t("✅ Plenty of room: over {count} messages before older ones are shortened", count=_FAR)
    if is_summary:
        return describe_compaction_ahead(count)
    if loss.cause is Cause.LOAD_LIMIT and loss.is_due:
        return t("✂️ The conversation is too long to load whole, so older messages are being left out")
    if loss.cause is Cause.LOAD_LIMIT:
        return t("✂️ About {count} messages until the conversation is too long to load whole", count=count)
    if loss.is_due:
        return t("✂️ A history limit is already leaving older messages out")
    return t("✂️ {count} messages until a history limit leaves older ones out", count=count)


def _is_beyond_reckoning(loss: Loss, forecast: Forecast) -> bool:
    return loss.cause.is_reset and is_effectively_never(forecast)


def is_effectively_never(forecast: Forecast) -> bool:
    verdict = forecast.verdict
    is_idle = verdict is not None and verdict.clock in (Clock.IDLE, None) and not verdict.is_expired
    return is_idle and (forecast.policy.idle_limit or 0) >= EFFECTIVELY_NEVER_MINUTES


def _unless_reset(call: Call, loss: Loss, forecast: Forecast) -> Text:
    if loss.cause.is_reset:
        return Text()
    if loss.at is None:
        return describe_counted(loss)
    place, when = name_place(forecast.conversation), call.when(loss.at)
    if loss.is_due:
        return t(
            "🧹 OpenClaw's maintenance may clear this {place} away at any moment, as it has been silent",
            place=place,
        )
    return t(
        "🧹 If nobody writes for {span}, OpenClaw's maintenance clears this {place} away, {when}",
        span=format_span(loss.at - forecast.now),
        place=place,
        when=when,
    )


def _reset_lines(call: Call, prompt: NextPrompt, forecast: Forecast) -> list[Text]:
    policy, entry, timeout = forecast.policy, forecast.conversation.entry, forecast.timeout
    lines = [_reset_line(call, forecast, prompt.conversation.carried_over)]
    if timeout:
        lines.append(t("Own timeout: {timeout}", timeout=describe_timeout(call, timeout)))
        if entry and entry.is_blank:
            lines.append(t("It counts from the next message."))
    if policy.mode != ResetMode.NONE:
        lines += rule_lines(policy)
    return [*lines, _postponing(call, forecast, forecast.verdict)]


def _reset_line(call: Call, forecast: Forecast, carried: int) -> Text:
    place, verdict = name_place(forecast.conversation), forecast.verdict
    if verdict is None:
        return t("🆕 No conversation in this {place} yet: your next message starts one", place=place)
    if forecast.is_timeout_unknown and not verdict.is_expired:
        return t("❔ I cannot tell when this {place} resets", place=place)
    if is_effectively_never(forecast):
        return t("♾️ This {place} effectively never resets", place=place)
    outcome = t("starts a new conversation") if carried else t("starts afresh")
    if verdict.deadline is None:
        if verdict.is_expired:
            return t(
                "💤 Marked for a reset: your next message in this {place} {outcome}",
                place=place,
                outcome=outcome,
            )
        return t("♾️ No reset is scheduled for this {place}", place=place)
    when, span = call.when_zoned(verdict.deadline), format_span(verdict.deadline - forecast.now)
    if forecast.is_skipped and verdict.is_expired:
        return t(
            "⏭️ A reset was due {when}, but this release skips it in this {place}: the conversation goes on",
            place=place,
            when=when,
        )
    if forecast.is_skipped:
        return t(
            "⏭️ A reset is due in {span}, {when}, but this release skips it in this {place}",
            place=place,
            span=span,
            when=when,
        )
    if verdict.is_expired:
        return t(
            "💤 Expired {when}: your next message in this {place} {outcome}",
            place=place,
            when=when,
            outcome=outcome,
        )
    return t("⏳ This {place} resets in {span}, {when}", place=place, span=span, when=when)


def _postponing(call: Call, forecast: Forecast, verdict: Verdict | None) -> Text:
    policy = forecast.policy
    if forecast.exemption in (Exemption.LOCKED, Exemption.CLI):
        return describe_exemption(forecast.exemption)
    if verdict is None or verdict.deadline is None or is_effectively_never(forecast):
        return Text()
    is_daily = verdict.clock == Clock.DAILY
    if verdict.is_expired:
        return t("The daily reset ended it.") if is_daily else t("The idle limit ended it.")
    if is_daily and policy.idle_limit:
        return t("The daily reset comes first, and chatting will not postpone it.")
    if is_daily:
        return t("Chatting will not postpone it.")
    if policy.mode == ResetMode.DAILY:
        return t("The idle limit comes first. Chatting postpones it, but not the daily reset.")
    # Without that hook, a command reaches the plugin only after OpenClaw has counted it as a message.
    if call.counts_as_message:
        return t("Each message to the assistant postpones it. On this OpenClaw release, so can asking me.")
    return t("Each message to the assistant postpones it. Asking me does not.")
