"""Telling a chat that its conversation was reset, or soon will be."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable

from botcmds.base.chat import Sender, Way
from botcmds.base.durations import HOUR, MINUTE, SECOND, format_span
from botcmds.base.i18n import choose_language, language, t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.text import Text
from botcmds.base.times import format_moment
from botcmds.core.access import names_owner
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.core.messenger import NoWayToSend
from botcmds.core.platforms import PlatformError
from botcmds.core.scheduler import every
from botcmds.features.notify.store import check_for_warning, find_preference
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS, Pointer, TranscriptMessage
from botcmds.openclaw.view import View
from botcmds.sessions.describe_resets import name_cause_and_rule
from botcmds.sessions.forecast import NoRule, forecast_of
from botcmds.sessions.known_chats import KnownChat, locate
from botcmds.sessions.reset_log import catch_up
from botcmds.sessions.reset_records import TIMED, Reset, ResetCause, recorded
from botcmds.sessions.reset_watcher import watched_since

STALE_AFTER = 6 * HOUR
LONGEST_ANSWER = 10 * MINUTE
"""A run that hangs, or that died with the gateway, holds a notice back no longer than this."""
ANSWER_STARTS_WITHIN = 30 * SECOND
"""A command such as `/status` also sets off a due reset, and no run follows it."""
DELIVERY = 3 * SECOND
"""From the end of a run until its reply is in the chat. Older releases do not record the delivery."""
EVERY_SECONDS = 1.0
_FIRST_RETRY = 5 * SECOND
_BATCH = 50

log = logging.getLogger(__name__)


async def keep_notifying(context: Context) -> None:
    await every(EVERY_SECONDS, Notifier(context).send_due)


async def reconsider_warning(context: Context, conversation: Conversation) -> None:
    if find_preference(context.db, conversation.room).warn_before:
        check_for_warning(context.db, conversation.key)


class Notifier:
    """Due times are kept in the database, as they outlast a restart and other processes set them too."""

    def __init__(self, context: Context) -> None:
        self._context, self._since = context, watched_since(context)
        self._rules: object = None

    async def send_due(self) -> bool:
        context, db, now = self._context, self._context.db, self._context.clock()
        if (view := await context.openclaw.working_view()) is None:
            return False
        # A new rule, timeout or preference moves deadlines without any message.
        newest = db.rows("select (select max(id) from timeouts), (select max(id) from notify_settings)")[0]
        if (rules := (view, *newest)) != self._rules:
            db.rows("update warnings set check_at = 0")
            self._rules = rules
        notices = db.rows("select id, session_key, at from resets where notice_at <= ? limit ?", now, _BATCH)
        sql = "select session_key, warned_for from warnings where check_at <= ? limit ?"
        work = [
            *(send_notice(context, view, *row, since=self._since) for row in notices),
            *(warn_if_due(context, view, *row) for row in db.rows(sql, now, _BATCH)),
        ]
        return sum(await asyncio.gather(*map(_succeeds, work))) >= _BATCH


async def _succeeds(work: Awaitable[None]) -> bool:
    """One conversation's fault must not stop the others."""
    try:
        await work
    except (Problem, sqlite3.Error) as error:
        log.debug("notices: one has to wait: %s", error)
        return False
    return True


async def send_notice(context: Context, view: View, reset_id: int, key: str, at: int, *, since: int) -> None:
    """The claim is on disk before the message leaves, so that no restart can send it again."""

    def try_at(moment: int | None) -> None:
        context.db.rows("update resets set notice_at = ? where id = ?", moment, reset_id)

    now = context.clock()
    if at < max(since, now - STALE_AFTER):
        try_at(None)
        return
    again = now + max(_FIRST_RETRY, now - at)
    try_at(again)  # In case the store cannot be read.
    where = await locate(context.db, view, key)
    conversation = where.conversation
    await catch_up(context, view, conversation)
    reset = next((reset for reset in recorded(context.db, key, MAX_ENDINGS) if not reset.is_empty), None)
    is_news = reset is not None and reset.at == at and reset.cause in TIMED and reset.is_sure
    if not (reset and is_news and find_preference(context.db, conversation.room).is_on):
        try_at(None)
        return
    if await _awaits_answer(conversation, reset, now):
        try_at(now + SECOND)
        return
    said = await _last_said(conversation, reset.pointer)
    with language(_language(context, where, said)):
        reply = _notice(context, view, conversation, reset)
    with context.db.transaction():
        try_at(None)
    if not await _send(context, view, conversation, reply):
        try_at(again)


async def warn_if_due(context: Context, view: View, key: str, warned_for: int | None) -> None:
    """Sent through the platform alone, so OpenClaw's clocks do not move."""

    def check_again(moment: int | None) -> None:
        context.db.rows("update warnings set check_at = ? where session_key = ?", moment, key)

    now = context.clock()
    check_again(now + _FIRST_RETRY)  # In case the store cannot be read.
    where = await locate(context.db, view, key)
    conversation, entry = where.conversation, where.conversation.entry
    preference = find_preference(context.db, conversation.room)
    if not preference.warn_before or entry is None:
        context.db["warnings"].delete_where("session_key = ?", [key])
        return
    check_again(None)
    try:
        forecast = await forecast_of(context, view, conversation, now)
    except NoRule as problem:
        log.debug("notices: %s gets no warning: %s", key, problem)
        return
    verdict = forecast.if_enforced
    if entry.is_blank or verdict is None or verdict.is_expired or verdict.deadline in (None, warned_for):
        return
    if forecast.exemption and verdict.clock != "timeout":
        return
    deadline = verdict.deadline or 0
    lead = preference.lead(None if verdict.clock == "daily" else forecast.idle_minutes)
    if now < (due := deadline - (lead or 0)):
        check_again(due)
        return
    said = await _last_said(conversation, conversation.store.current(entry))
    if said and not any(message.is_said for message in said):
        return
    with context.db.transaction():
        context.db.rows("update warnings set warned_for = ? where session_key = ?", deadline, key)
    with language(_language(context, where, said)):
        reply = _warning(view, verdict.clock, deadline, now)
    if not await _send(context, view, conversation, reply):
        again = now + max(_FIRST_RETRY, (deadline - now) // 4)
        context.db.rows(
            "update warnings set warned_for = null, check_at = ? where session_key = ?", again, key
        )


async def _awaits_answer(conversation: Conversation, reset: Reset, now: int) -> bool:
    """A notice invites a command, which can make OpenClaw drop a message that it has yet to answer."""
    entry = conversation.entry
    if entry is None or now >= reset.at + LONGEST_ANSWER:
        return False
    if conversation.store.is_answering(entry):
        return True
    if reset.cause == ResetCause.TIMEOUT and entry.is_blank:
        return False  # No message set this one off.
    said = await _last_said(conversation, conversation.store.current(entry))
    ends = [entry.run_ended_at, *(message.at or 0 for message in said if not message.is_user)]
    return now < (max(ends) + DELIVERY if max(ends) >= reset.at else reset.at + ANSWER_STARTS_WITHIN)


def _notice(context: Context, view: View, conversation: Conversation, reset: Reset) -> Reply:
    cause, chat = name_cause_and_rule(reset), conversation.chat
    line = t("🔄 This conversation started afresh: {cause}.", cause=cause)
    if conversation.is_shared and (
        chat.is_group or not names_owner(context.settings, view, chat, Sender(chat.id))
    ):
        return Reply([line])
    if not context.bridge.is_installed(view):
        return Reply([_then(line, t("`/session resume` can bring it back, after `botcmds install`."))])
    offer = t("`/session resume` brings it back.")
    return Reply([_then(line, offer)], buttons=[Button(t("Bring it back"), "/session resume")])


def _warning(view: View, clock: str | None, deadline: int, now: int) -> Reply:
    left = deadline - now
    span = format_span(left + MINUTE // 2 if left >= MINUTE else left)
    line = t(
        "⏳ This conversation resets in {span}, {when}.",
        span=span,
        when=format_moment(deadline, now, view.user_zone),
    )
    advice = (
        t("Chatting will not postpone it.") if clock == "daily" else t("Write to the assistant to keep it.")
    )
    return Reply([_then(line, advice)])


def _then(first: Text, second: Text) -> Text:
    """Chinese puts no space between sentences."""
    return t("{first} {second}", first=first, second=second)


async def _last_said(conversation: Conversation, pointer: Pointer | None) -> list[TranscriptMessage]:
    return await asyncio.to_thread(conversation.store.messages, pointer, 10, newest_first=True)


def _language(context: Context, where: KnownChat, said: list[TranscriptMessage]) -> str:
    typed = next((message.text for message in said if message.is_user), "")
    return choose_language(where.language, typed, context.settings.language)


async def _send(context: Context, view: View, conversation: Conversation, reply: Reply) -> bool:
    """False if it is worth trying again."""
    # Without the bridge, only a companion would hear the command that a notice invites.
    prefer = Way.BRIDGE if context.bridge.is_installed(view) else None
    try:
        await context.messenger.notify(conversation.room, reply, prefer)
    except NoWayToSend as error:
        log.debug("notices: one is dropped: %s", error)
    except PlatformError as error:
        log.warning("notices: one could not be sent: %s", error)
        await context.db.unlocked()  # The caller now stores when to try again.
        return False
    return True
