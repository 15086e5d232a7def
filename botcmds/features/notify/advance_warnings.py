"""Warning a chat that asked for it, shortly before a reset or a compaction."""

from botcmds.base.durations import MINUTE, SECOND, format_span
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.core.context import Context
from botcmds.features.notify.telling import FIRST_RETRY, Recipient, then
from botcmds.openclaw.policy.expiry import Clock
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View
from botcmds.sessions.describe import describe_compaction_ahead
from botcmds.sessions.forecast import Forecast
from botcmds.sessions.known_chats import locate
from botcmds.sessions.next_prompt import next_prompt

MESSAGES_AHEAD = 3
"""A compaction comes with talk and not with time, so its warning counts messages."""


async def warn_if_due(
    context: Context, view: View, key: str, warned_for: int | None, compaction_warned_in: str | None
) -> None:
    db, now = context.db, context.clock()
    # In case the store cannot be read.
    db.rows("update warnings set check_at = ? where session_key = ?", now + FIRST_RETRY, key)
    recipient = Recipient(context, view, await locate(db, view, key), now)
    if not recipient.preference.warn_before or (entry := recipient.conversation.entry) is None:
        db["warnings"].delete_where("session_key = ?", [key])
        return
    db.rows("update warnings set check_at = null where session_key = ?", key)
    prompt = await next_prompt(context, view, recipient.conversation, now)
    if prompt.forecast and not entry.is_blank:
        await _of_reset(recipient, prompt.forecast, warned_for)
    if (left := prompt.messages_to_compaction) and left <= MESSAGES_AHEAD:
        await _of_compaction(recipient, entry, left, compaction_warned_in)


async def _of_reset(recipient: Recipient, forecast: Forecast, warned_for: int | None) -> None:
    verdict, now = forecast.if_enforced, recipient.now
    if verdict is None or verdict.is_expired or verdict.deadline is None or verdict.deadline == warned_for:
        return
    if forecast.exemption and verdict.clock != Clock.TIMEOUT:
        return
    deadline, is_daily = verdict.deadline, verdict.clock == Clock.DAILY
    lead = recipient.preference.lead(None if is_daily else forecast.idle_minutes)
    if now < (due := deadline - (lead or 0)):
        _check_by(recipient, due)
        return
    said = await recipient.last_said()
    if said and not any(message.is_said for message in said):
        return

    def word() -> Reply:
        left = deadline - now
        span = format_span(left + MINUTE // 2 if left >= MINUTE else left)
        line = t("⏳ This conversation resets in {span}, {when}.", span=span, when=recipient.when(deadline))
        advice = t("Chatting will not postpone it.") if is_daily else t("Write to the assistant to keep it.")
        return Reply([then(line, advice)])

    await _send_once(recipient, await recipient.worded(word), "warned_for", deadline, (deadline - now) // 4)


async def _of_compaction(recipient: Recipient, entry: Entry, left: int, warned_in: str | None) -> None:
    stretch = f"{entry.session_id} {entry.started_at} {entry.compactions}"
    if stretch == warned_in:
        return
    asked_at = entry.last_interaction_at or max((m.at or 0 for m in await recipient.last_said()), default=0)
    if await recipient.awaits_answer(asked_at):
        _check_by(recipient, recipient.now + SECOND)
        return

    def word() -> Reply:
        return Reply([describe_compaction_ahead(left), t("To keep a detail for certain: `/remember <fact>`")])

    reply = await recipient.worded(word)
    await _send_once(recipient, reply, "compaction_warned_in", stretch, recipient.now - asked_at)


async def _send_once(
    recipient: Recipient, reply: Reply, column: str, mark: int | str, retry_after: int
) -> None:
    """The mark is on disk before the message leaves, so that no restart can send it again."""
    db, sql = recipient.context.db, f"update warnings set {column} = ? where session_key = ?"
    with db.transaction():
        db.rows(sql, mark, recipient.conversation.key)
    if not await recipient.send(reply):
        db.rows(sql, None, recipient.conversation.key)
        _check_by(recipient, recipient.now + max(FIRST_RETRY, retry_after))


def _check_by(recipient: Recipient, moment: int) -> None:
    sql = "update warnings set check_at = min(coalesce(check_at, ?1), ?1) where session_key = ?2"
    recipient.context.db.rows(sql, moment, recipient.conversation.key)
