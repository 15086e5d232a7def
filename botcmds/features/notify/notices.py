"""Telling a chat that its conversation was reset, or that older messages were summarised."""

import asyncio
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from botcmds.base.durations import HOUR, SECOND
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text
from botcmds.core.context import Context
from botcmds.features.notify.telling import FIRST_RETRY, Recipient, then
from botcmds.openclaw.stores.transcripts import MAX_ENDINGS
from botcmds.openclaw.view import View
from botcmds.sessions.describe_resets import name_cause_and_rule
from botcmds.sessions.known_chats import locate
from botcmds.sessions.next_prompt import Compaction, ConversationSight, Span, conversation_in_turn
from botcmds.sessions.reset_log import catch_up
from botcmds.sessions.reset_records import TIMED, Reset, ResetCause, recorded

STALE_AFTER = 6 * HOUR


class Withheld(Enum):
    FOR_NOW = auto()
    FOR_GOOD = auto()


async def send_notice(
    context: Context, view: View, table: str, row_id: int, key: str, at: int, *, since: int
) -> None:
    """The claim is on disk before the message leaves, so that no restart can send it again."""

    def try_at(moment: int | None) -> None:
        context.db.rows(f"update {table} set notice_at = ? where id = ?", moment, row_id)

    now = context.clock()
    if at < max(since, now - STALE_AFTER):
        try_at(None)
        return
    again = now + max(FIRST_RETRY, now - at)
    try_at(again)  # In case the store cannot be read.
    recipient = Recipient(context, view, await locate(context.db, view, key), now)
    notice = await NOTICES[table](recipient, at) if recipient.preference.is_on else Withheld.FOR_GOOD
    if isinstance(notice, Withheld):
        try_at(now + SECOND if notice is Withheld.FOR_NOW else None)
        return
    with context.db.transaction():
        try_at(None)
    if not await recipient.send(notice):
        try_at(again)


async def _of_reset(recipient: Recipient, at: int) -> Reply | Withheld:
    context, conversation, entry = recipient.context, recipient.conversation, recipient.conversation.entry
    await catch_up(context, recipient.view, conversation)
    reset = next(
        (each for each in recorded(context.db, conversation.key, MAX_ENDINGS) if not each.is_empty), None
    )
    if not (reset and reset.at == at and reset.cause in TIMED and reset.is_sure):
        return Withheld.FOR_GOOD
    # No message sets off a chat's own timeout, so no answer is to come unless one has been sent since.
    is_quiet = entry and entry.is_blank and not conversation.store.is_answering(entry)
    if not (reset.cause == ResetCause.TIMEOUT and is_quiet) and await recipient.awaits_answer(at):
        return Withheld.FOR_NOW
    carried = (await _sight(recipient)).carried_over
    return await recipient.worded(
        lambda: recipient.offering_resume(_reset_line(reset, carried)), reset.pointer
    )


async def _of_compaction(recipient: Recipient, at: int) -> Reply | Withheld:
    if await recipient.awaits_answer(at):
        return Withheld.FOR_NOW
    sight = await _sight(recipient)
    compaction = sight.compaction
    if compaction is None or compaction.at != at:
        return Withheld.FOR_GOOD  # A reset or another compaction has followed, and is the news.
    left = await asyncio.to_thread(sight.left_at_compaction)
    if not left.count:
        return Withheld.FOR_GOOD
    return await recipient.worded(
        lambda: recipient.offering_resume(_compaction_line(recipient, compaction, left))
    )


NOTICES: dict[str, Callable[[Recipient, int], Awaitable[Reply | Withheld]]] = {
    "resets": _of_reset,
    "compactions": _of_compaction,
}
"""By the table whose `notice_at` says that one is due."""


async def _sight(recipient: Recipient) -> ConversationSight:
    return await asyncio.to_thread(conversation_in_turn, recipient.view, recipient.conversation)


def _reset_line(reset: Reset, carried: int) -> Text:
    cause = name_cause_and_rule(reset)
    if not carried:
        return t("🔄 This conversation started afresh: {cause}.", cause=cause)
    return t(
        "🔄 A new conversation began: {cause}. The assistant kept only the last {count} messages.",
        cause=cause,
        count=carried,
    )


def _compaction_line(recipient: Recipient, compaction: Compaction, left: Span) -> Text:
    count = t("over {count}", count=left.count) if left.has_more else left.count
    if left.last and left.last.at:
        what = t(
            "🗜️ To make room, a summary replaced {count} older messages, up to {when}.",
            count=count,
            when=recipient.when(left.last.at),
        )
    else:
        what = t("🗜️ To make room, a summary replaced {count} older messages.", count=count)
    if compaction.is_empty:
        return then(what, t("The summary is empty, so the assistant has lost what was said."))
    return then(what, t("The assistant has the gist of what was said, but not every detail."))
