"""Whether a conversation that was noted in the evening is still there in the morning."""

import asyncio
import sqlite3
from dataclasses import dataclass, replace
from typing import Self

from botcmds.base.chat import Chat
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code
from botcmds.base.times import format_moment
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation, find_conversation
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.policy.traps import target_of
from botcmds.openclaw.view import View
from botcmds.sessions.describe import describe_idle
from botcmds.sessions.describe_resets import describe_clock, name_cause
from botcmds.sessions.forecast import forecast_of
from botcmds.sessions.reset_log import resets_of
from botcmds.sessions.reset_records import KEPT_PER_KEY, Certainty, Reset, ResetCause
from botcmds.sessions.timeouts import Timeout
from botcmds.storage.event_log import place

_HERE = "(channel, chat, thread) = (?, ?, ?)"


@dataclass(frozen=True)
class Night:
    chat: Chat
    session_key: str
    session_id: str
    language: str
    noted_at: int
    due_at: int

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        chat = replace(Chat.loads(row["details"]), id=row["chat"])
        return cls(
            chat, row["session_key"], row["session_id"], row["language"], row["noted_at"], row["due_at"]
        )


def find_night(context: Context, chat: Chat) -> Night | None:
    row = context.db.row(f"select * from overnights where {_HERE}", *place(chat).values())
    return Night.of(row) if row else None


def note_night(context: Context, night: Night) -> None:
    row = {**vars(night), **place(night.chat), "details": night.chat.dumps()}
    with context.db.transaction():
        context.db["overnights"].upsert(row)


def drop_night(context: Context, night: Night) -> None:
    which = [*place(night.chat).values(), night.noted_at]
    context.db["overnights"].delete_where(f"{_HERE} and noted_at = ?", which)


async def morning_report(context: Context, view: View, night: Night, now: int) -> Reply:
    """Raises Problem if the store or the config cannot be read."""
    chat = night.chat
    conversation = await find_conversation(view, chat, None, night.session_key)
    resets = await resets_of(context, view, conversation, KEPT_PER_KEY, until=now)

    def when(moment: int) -> Text:
        return format_moment(moment, now, view.user_zone)

    noted = t("Noted {when}", when=when(night.noted_at))
    entry = conversation.entry
    if reset := next((reset for reset in reversed(resets) if reset.at > night.noted_at), None):
        ended = t("It ended with {cause}, {when}.", cause=name_cause(reset), when=when(reset.at))
        return _lost(reset.cause, [ended, *_rule(reset, conversation), noted])
    if entry is None:
        return _lost(ResetCause.DELETED, [t("OpenClaw no longer has a record of it."), noted])
    has_new_id = entry.session_id != night.session_id and not entry.compactions
    if has_new_id or entry.is_blank or (entry.started_at or 0) > night.noted_at:
        return _lost(ResetCause.UNKNOWN, [t("It was reset, and nothing records why."), noted])
    forecast = await forecast_of(context, view, conversation, now)
    if forecast.verdict and forecast.is_over:
        at, cause = forecast.verdict.deadline or now, ResetCause(forecast.verdict.clock or ResetCause.UNKNOWN)
        expired = t("It expired {when}: your next message starts afresh.", when=when(at))
        rule = forecast.timeout if cause is ResetCause.TIMEOUT else forecast.policy
        due = Reset(at, cause, Certainty.SEEN, frozenset(), rule)
        return _lost(cause, [expired, *_rule(due, conversation), noted])
    lines = [t("🌅 This conversation survived the night")]
    store = conversation.store
    compactions = await asyncio.to_thread(store.compaction_events, store.current(entry))
    if since := [at for at, _ in compactions if at > night.noted_at]:
        lines.append(t("It was compacted {when}, so older details are now a summary.", when=when(since[-1])))
    if forecast.next_reset:
        lines.append(t("Its next reset is due {when}.", when=when(forecast.next_reset)))
    return Reply([*lines, noted], data={"survived": True, "ended_by": None})


def _lost(cause: ResetCause, lines: list[Text]) -> Reply:
    headline = t("🌅 This conversation did not survive the night")
    return Reply([headline, *lines], data={"survived": False, "ended_by": cause})


def _rule(reset: Reset, conversation: Conversation) -> list[Text]:
    if isinstance(reset.rule, Timeout):
        own = t("Own timeout: {timeout}", timeout=describe_idle(reset.rule.minutes))
        return [own, t("Remove it: `/session policy default`")]
    if not isinstance(reset.rule, Policy) or reset.cause not in (ResetCause.DAILY, ResetCause.IDLE):
        return []
    rule, source = describe_clock(reset.rule, reset.cause)
    target = target_of(reset.rule.mode_key, conversation.type)
    return [
        t("Rule: {rule}, from {source}", rule=rule, source=source),
        t("Keep it overnight: {command}", command=code(f"/session policy set {target} idle 1d")),
    ]
