"""Scratch sessions are written down before they exist, so that any later process can delete them."""

import asyncio
import logging

from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.openclaw.channels.keys import agent_of
from botcmds.openclaw.config.load import items
from botcmds.openclaw.rpc.protocol import GatewayError

log = logging.getLogger(__name__)


def note_session(context: Context, key: str, session_id: str = "") -> None:
    with context.db.transaction():
        context.db.insert("probe_sessions", {"session_key": key, "session_id": session_id}, replace=True)


def noted_sessions(context: Context) -> list[str]:
    return [row[0] for row in context.db.rows("select distinct session_key from probe_sessions")]


async def delete_session(context: Context, key: str, *, is_idle: bool = True) -> bool:
    """Whether it is gone. One whose run is still going may come back, and so stays on the list."""
    try:
        answer = await context.gateway.call("sessions.delete", {"key": key, "emitLifecycleHooks": False})
        store = (await context.openclaw.view()).store(agent_of(key) or "")
    except (GatewayError, Problem) as error:
        log.debug("probe: a scratch session is not deleted yet: %s", error)
        return False
    noted = context.db.rows("select session_id from probe_sessions where session_key = ?", key)
    names = [*map(str, items(answer, "archived")), *(row[0] for row in noted)]
    await asyncio.to_thread(store.remove_leftovers, names)
    if is_idle:
        context.db.rows("delete from probe_sessions where session_key = ?", key)
    return True
