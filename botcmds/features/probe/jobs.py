"""Deleting the scratch sessions that a crash left behind, and old reports."""

from botcmds.base.durations import DAY
from botcmds.core.context import Context
from botcmds.core.scheduler import every
from botcmds.features.probe.cleanup import delete_session, noted_sessions
from botcmds.features.probe.store import take_lock

EVERY_SECONDS = 30


async def probe_jobs(context: Context) -> None:
    await every(EVERY_SECONDS, lambda: delete_leftovers(context))


def prune(context: Context, now: int) -> None:
    context.db["probes"].delete_where("started_at < ?", [now - context.settings.retention_days * DAY])


async def delete_leftovers(context: Context) -> None:
    if context.db.row("select 1 from probe_sessions limit 1") and (lock := take_lock(context.settings.home)):
        try:
            keys = noted_sessions(context)
        finally:
            lock.release()
        for key in keys:
            await delete_session(context, key)
