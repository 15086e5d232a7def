"""Whether a conversation that was noted in the evening is still there in the morning."""

import asyncio
import sqlite3
from dataclasses import dataclass, replace
from typing import Self

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY_MINUTES
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code
from botcmds.base.times import format_moment
from botcmds.core.context import Context
from botcmds.core.conversation import find_conversation
from botcmds.features.overnight.last_words import describe_sight, sight_of_last_words
from botcmds.openclaw.policy.resolve import Policy, ResetMode
from botcmds.openclaw.policy.traps import target_of
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.view import View
from botcmds.sessions.describe import describe_idle
from botcmds.sessions.describe_resets import describe_clock, name_cause
from botcmds.sessions.forecast import Forecast
from botcmds.sessions.next_prompt import next_prompt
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
    conversation = await find_conversation(view, night.chat, None, night.session_key)
    resets = await resets_of(context, view, conversation, KEPT_PER_KEY, until=now)
    reset = next((reset for reset in reversed(resets) if reset.at > night.noted_at), None)
    prompt = await next_prompt(context, view, conversation, now)
    sight = await asyncio.to_thread(sight_of_last_words, prompt, reset, night.noted_at)

    def when(moment: int) -> Text:
        return format_moment(moment, now, view.user_zone)

    forecast, entry = prompt.forecast, conversation.entry
    ended_by, lines = None, []
    if reset:
        ended_by = reset.cause
        lines = [t("It ended with {cause}, {when}.", cause=name_cause(reset), when=when(reset.at))]
    elif entry is None:
        ended_by, lines = ResetCause.DELETED, [t("OpenClaw no longer has a record of it.")]
    elif _began_again(entry, night):
        ended_by, lines = ResetCause.UNKNOWN, [t("It was reset, and nothing records why.")]
    elif prompt.no_rule:
        raise prompt.no_rule
    elif forecast and forecast.verdict and forecast.is_over:
        at, ended_by = (
            forecast.verdict.deadline or now,
            ResetCause(forecast.verdict.clock or ResetCause.UNKNOWN),
        )
        lines = [t("It expired {when}: your next message starts a new one.", when=when(at))]
        rule = forecast.timeout if ended_by is ResetCause.TIMEOUT else forecast.policy
        reset = Reset(at, ended_by, Certainty.SEEN, frozenset(), rule)
    elif forecast and forecast.next_reset:
        lines = [t("Its next reset is due {when}.", when=when(forecast.next_reset))]
    headline = t("🌅 This conversation survived the night")
    if ended_by:
        headline = t("🌅 This conversation did not survive the night")
    elif sight and sight.seen is False:
        headline = t("🌅 This conversation goes on, but part of it is out of sight")
    advice = _rule(reset, forecast) if reset else []
    lines = [headline, *describe_sight(sight), *lines, *advice, t("Noted {when}", when=when(night.noted_at))]
    data: dict[str, object] = {
        "survived": not ended_by,
        "ended_by": ended_by,
        "in_sight": sight and sight.seen,
    }
    return Reply(lines, data=data)


def _began_again(entry: Entry, night: Night) -> bool:
    has_new_id = entry.session_id != night.session_id and not entry.compactions
    return has_new_id or entry.is_blank or (entry.started_at or 0) > night.noted_at


def _rule(reset: Reset, forecast: Forecast | None) -> list[Text]:
    """The rule that ended it, and a change only if tonight would go the same way."""
    changed = t("That has been changed since.")
    if isinstance(reset.rule, Timeout):
        own = t("Own timeout: {timeout}", timeout=describe_idle(reset.rule.minutes))
        timeout = forecast and forecast.timeout
        is_short = timeout and timeout.minutes < DAY_MINUTES
        return [own, t("Remove it: `/session policy default`") if is_short else changed]
    if not isinstance(reset.rule, Policy) or reset.cause not in (ResetCause.DAILY, ResetCause.IDLE):
        return []
    rule, source = describe_clock(reset.rule, reset.cause)
    lines = [t("Rule: {rule}, from {source}", rule=rule, source=source)]
    if forecast is None:
        return lines
    policy = forecast.policy
    if policy.mode is ResetMode.DAILY or (policy.idle_limit or DAY_MINUTES) < DAY_MINUTES:
        command = f"/session policy set {target_of(policy.mode_key, forecast.conversation.type)} idle 1d"
        return [*lines, t("Keep it overnight: {command}", command=code(command))]
    return lines if policy == reset.rule else [*lines, changed]
