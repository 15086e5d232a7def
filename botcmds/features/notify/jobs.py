"""The job that sends the notices and warnings that are due."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable

from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.core.scheduler import every
from botcmds.features.notify.advance_warnings import warn_if_due
from botcmds.features.notify.notices import NOTICES, send_notice
from botcmds.features.notify.store import check_for_warning, find_preference
from botcmds.sessions.reset_watcher import watched_since

EVERY_SECONDS = 1.0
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
        due = "select id, session_key, at from {} where notice_at <= ? limit ?"
        notices = [(table, row) for table in NOTICES for row in db.rows(due.format(table), now, _BATCH)]
        sql = "select session_key, warned_for, compaction_warned_in from warnings where check_at <= ? limit ?"
        work = [
            *(send_notice(context, view, table, *row, since=self._since) for table, row in notices),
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
