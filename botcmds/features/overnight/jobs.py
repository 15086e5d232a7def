"""Sending the morning reports."""

import logging

from botcmds.base.chat import Way
from botcmds.base.durations import DAY, HOUR
from botcmds.base.i18n import language
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.core.platforms import PlatformError
from botcmds.core.scheduler import every
from botcmds.features.overnight.report import Night, drop_night, morning_report

EVERY_SECONDS = 30
_SENT_WITHIN = 12 * HOUR
"""After that a morning report waits to be asked for."""

log = logging.getLogger(__name__)


async def keep_reporting(context: Context) -> None:
    failed: set[Night] = set()

    async def report() -> None:
        nonlocal failed
        failed = await send_morning_reports(context, context.clock(), failed)

    await every(EVERY_SECONDS, report)


def prune(context: Context, now: int) -> None:
    context.db["overnights"].delete_where("due_at < ?", [now - context.settings.retention_days * DAY])


async def send_morning_reports(context: Context, now: int, failed_before: set[Night]) -> set[Night]:
    """Returns those to try again. Each failure is logged once."""
    failed = set()
    rows = context.db.rows("select * from overnights where due_at between ? and ?", now - _SENT_WITHIN, now)
    for night in map(Night.of, rows):
        if night.chat.way is Way.SHELL:
            continue
        try:
            with language(night.language):
                reply = await morning_report(context, await context.openclaw.view(), night, now)
                await context.messenger.notify(night.chat, reply)
            await context.db.unlocked()
            drop_night(context, night)
        except (PlatformError, Problem) as error:
            failed.add(night)
            if night not in failed_before:
                log.warning("probe: a morning report is not sent yet: %s", error)
    return failed
