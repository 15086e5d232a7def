"""Making each message count once: across redeliveries, restarts, and two bots in one chat."""

from hashlib import sha256

from botcmds.base.chat import Request, Way
from botcmds.base.durations import DAY, SECOND
from botcmds.storage.database import Database

KEPT_FOR = 2 * DAY
"""Longer than any platform goes on redelivering."""
_SAME_MESSAGE_WITHIN = 2 * SECOND


def claim(db: Database, request: Request, command: str, now: int) -> bool:
    """Whether this is the first time that we see the message."""
    chat = request.chat
    if request.event_id is None:
        return True
    row: dict[str, object] = {"channel": chat.channel, "chat": chat.id, "account": chat.account}
    row |= {"way": chat.way.value, "event_id": request.event_id}
    digest = sha256(command.encode("utf-8", "replace")).hexdigest()[:16]
    with db.transaction(durable=False):
        if db.row(f"select 1 from deliveries where ({', '.join(row)}) = (?, ?, ?, ?, ?)", *row.values()):
            return False
        has_twin = chat.is_group and _pair(db, request, digest)
        row |= {"user": request.sender.id, "digest": digest, "sent_at": request.sent_at, "at": now}
        db.insert("deliveries", {**row, "is_paired": has_twin or not chat.is_group})
    return not has_twin


def _pair(db: Database, request: Request, digest: str) -> bool:
    """Find the copy that came by the other way in. Each bot may know a message by another id."""
    chat, sent_at = request.chat, request.sent_at or 0
    other = Way.BRIDGE if chat.way is Way.COMPANION else Way.COMPANION
    unpaired = (
        "select account, event_id from deliveries"
        " where (channel, chat, way, digest) = (?, ?, ?, ?) and not is_paired"
    )
    scope = (chat.channel, chat.id, other.value, digest)
    twin = db.row(
        f"{unpaired} and account = ? and event_id = ?", *scope, chat.account, request.event_id
    ) or db.row(
        f"{unpaired} and user = ? and sent_at between ? and ? limit 1",
        *scope,
        request.sender.id,
        sent_at - _SAME_MESSAGE_WITHIN,
        sent_at + _SAME_MESSAGE_WITHIN,
    )
    if twin:
        which = "(channel, chat, way, account, event_id) = (?, ?, ?, ?, ?)"
        db.rows(f"update deliveries set is_paired = 1 where {which}", *scope[:3], *twin)
    return twin is not None
