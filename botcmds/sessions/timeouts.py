"""A group's own idle timeout, which OpenClaw has no setting for."""

from dataclasses import dataclass

from botcmds.base.chat import Chat
from botcmds.base.durations import MINUTE
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.context import Context
from botcmds.openclaw.rpc.protocol import GatewayError, GatewayRefused
from botcmds.storage.database import Database
from botcmds.storage.event_log import place

_GATEWAY_PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class Timeout:
    minutes: int
    set_by: str
    set_at: int
    thread: str
    """Empty for the group's, which also covers its threads."""

    def deadline(self, last_message_at: int) -> int:
        """A conversation that was already that quiet when this was set gets the full time from then."""
        span = self.minutes * MINUTE
        return (last_message_at if last_message_at + span > self.set_at else self.set_at) + span


def find_timeout(db: Database, chat: Chat) -> Timeout | None:
    """A thread's own, under either of its ids, else its group's."""
    row = db.row(
        "select minutes, set_by, set_at, thread from timeouts"
        " where channel = ? and chat = ? and (thread in ('', ?, ?) or thread_alias in (?, ?))"
        " and minutes is not null order by thread = '', id desc",
        chat.channel,
        chat.id,
        *(chat.thread, chat.thread_alias) * 2,
    )
    return Timeout(*row) if row else None


def set_timeout(db: Database, chat: Chat, minutes: int | None, by: str, now: int) -> None:
    """None removes it. That too is a new row, so that the watcher sees every change by its id."""
    row = {**place(chat), "thread_alias": chat.thread_alias, "minutes": minutes, "set_by": by, "set_at": now}
    with db.transaction():
        if (before := find_timeout(db, chat)) and before.thread not in ("", chat.thread):
            row |= {"thread": before.thread, "thread_alias": chat.thread}
        db["timeouts"].insert(row, replace=True)


async def why_not_enforced(context: Context) -> Text | None:
    if not context.is_service_running():
        return t("`botcmds run` is not running")
    try:
        await context.gateway.version(timeout=_GATEWAY_PATIENCE_SECONDS)
    except GatewayRefused:
        return t("the gateway refuses botcmds' credentials")
    except (GatewayError, Problem):
        return t("the gateway is unreachable")
    return None
