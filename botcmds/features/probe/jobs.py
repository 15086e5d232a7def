"""The service's part in probes: morning reports, and what a crash left behind."""

import asyncio
import logging

from botcmds.app import App
from botcmds.base.chat import Way
from botcmds.base.durations import DAY, HOUR
from botcmds.base.i18n import language
from botcmds.base.reply import Problem
from botcmds.base.times import now_ms
from botcmds.core.platforms import PlatformError
from botcmds.features.overnight.report import Night, drop_night, morning_report
from botcmds.features.probe.store import take_lock

EVERY_SECONDS = 30
_SENT_WITHIN = 12 * HOUR
"""After that a morning report waits to be asked for."""

log = logging.getLogger(__name__)


async def probe_jobs(app: App) -> None:
    failed: set[Night] = set()
    while True:
        await delete_leftovers(app)
        failed = await send_morning_reports(app, now_ms(), failed)
        before = now_ms() - app.settings.retention_days * DAY
        app.db.rows("delete from probes where started_at < ?", before)
        app.db.rows("delete from overnights where due_at < ?", before)
        await asyncio.sleep(EVERY_SECONDS)


async def delete_leftovers(app: App) -> None:
    if app.db.row("select 1 from probe_sessions limit 1") and (lock := take_lock(app.settings.home)):
        from botcmds.features.probe.cleanup import delete_session, noted_sessions

        try:
            keys = noted_sessions(app)
        finally:
            lock.release()
        for key in keys:
            await delete_session(app, key)


async def send_morning_reports(app: App, now: int, failed_before: set[Night]) -> set[Night]:
    """Returns those to try again. Each failure is logged once."""
    failed = set()
    rows = app.db.rows("select * from overnights where due_at between ? and ?", now - _SENT_WITHIN, now)
    for night in map(Night.of, rows):
        if night.chat.way is Way.SHELL:
            continue
        try:
            with language(night.language):
                reply = await morning_report(app, await app.openclaw.fresh_view(), night, now)
                await app.messenger.send(night.chat, reply)
            drop_night(app, night)
        except (PlatformError, Problem) as error:
            failed.add(night)
            if night not in failed_before:
                log.warning("probe: a morning report is not sent yet: %s", error)
    return failed
