"""One record for each reset, however many witnesses report it and in whatever order."""

import json
import sqlite3
from dataclasses import asdict, dataclass, replace
from enum import StrEnum, auto

from botcmds.base.chat import Chat
from botcmds.base.durations import DAY, SECOND, typed_minutes
from botcmds.core.context import Context
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.stores.transcripts import Pointer
from botcmds.sessions.timeouts import Timeout
from botcmds.storage.database import Database
from botcmds.storage.event_log import Event


class ResetCause(StrEnum):
    DAILY = auto()
    IDLE = auto()
    TIMEOUT = auto()
    NEW = auto()
    RESET = auto()
    DELETED = auto()
    UNKNOWN = auto()


class Certainty(StrEnum):
    """How a cause is known, weakest first."""

    UNKNOWN = auto()
    INFERRED = auto()
    SEEN = auto()


class Witness(StrEnum):
    BRIDGE = auto()
    STORE = auto()
    TIMEOUT_JOB = "watcher"


TIMED = (ResetCause.DAILY, ResetCause.IDLE, ResetCause.TIMEOUT)
DELIBERATE = (ResetCause.NEW, ResetCause.RESET, ResetCause.DELETED)
SAME_RESET_WITHIN = 30 * SECOND
NOTICE_AFTER = SECOND
"""Time for the other witnesses to report."""
KEPT_PER_KEY = 200


@dataclass(frozen=True)
class Reset:
    at: int
    cause: ResetCause
    evidence: Certainty
    sources: frozenset[Witness]
    rule: Policy | Timeout | None = None
    """The rule then in force, if that is known."""
    pointer: Pointer | None = None
    """The conversation that it ended."""
    is_sure: bool = True
    """False where only the timing says that it was this chat's."""
    is_empty: bool = False
    """Nobody had written since the reset before, so nothing was lost."""


def reported_cause(reason: str | None) -> tuple[ResetCause, Certainty]:
    """What a reason given by OpenClaw stands for."""
    if reason and reason in (ResetCause.DAILY, ResetCause.IDLE, *DELIBERATE):
        return ResetCause(reason), Certainty.SEEN
    return ResetCause.UNKNOWN, Certainty.UNKNOWN


def recorded(db: Database, key: str, limit: int, *, until: int = 2**62) -> list[Reset]:
    """Newest first."""
    sql = "select * from resets where session_key = ? and at <= ? order by at desc limit ?"
    return [_reset_of(row) for row in db.rows(sql, key, until, limit)]


def _reset_of(row: sqlite3.Row) -> Reset:
    fields = json.loads(row["rule"] or "{}")
    rule = Timeout(**fields) if "set_by" in fields else Policy(**fields) if fields else None
    pointer = Pointer(row["session_id"], row["end_seq"], row["file"]) if row["session_id"] else None
    sources = frozenset(map(Witness, row["sources"].split()))
    flags = bool(row["is_sure"]), bool(row["is_empty"])
    cause, evidence = ResetCause(row["cause"]), Certainty(row["evidence"])
    return Reset(row["at"], cause, evidence, sources, rule, pointer, *flags)


def record(context: Context, key: str, chat: Chat, report: Reset) -> None:
    """Add one witness's report, in the event log too. Raises sqlite3.Error."""
    db = context.db
    with db.transaction(durable=False):
        sql = "select * from resets where session_key = ? order by abs(at - ?) limit 20"
        known = [(row, _reset_of(row)) for row in db.rows(sql, key, report.at)]
        matches = (
            pair for same in (_is_identical, _is_simultaneous) for pair in known if same(pair[1], report)
        )
        row, before = next(matches, (None, None))
        reset = _merged(before, report) if before else report
        if reset == before:
            return
        notice_at = row["notice_at"] if row else None
        if reset.cause in TIMED and not (before and before.cause in TIMED):
            notice_at = reset.at + NOTICE_AFTER
        pointer = reset.pointer or Pointer("")
        values = {
            "id": row["id"] if row else None,
            "session_key": key,
            "at": reset.at,
            "cause": reset.cause,
            "evidence": reset.evidence,
            "rule": json.dumps(asdict(reset.rule)) if reset.rule else None,
            "sources": " ".join(sorted(reset.sources)),
            "session_id": pointer.session_id or None,
            "end_seq": pointer.end,
            "file": pointer.file,
            "is_sure": reset.is_sure,
            "is_empty": reset.is_empty,
            "event_id": _log(context, chat, reset, row["event_id"] if row else None),
            "notice_at": notice_at,
        }
        db["resets"].insert(values, replace=True)
        excess = "select id from resets where session_key = ? order by at desc limit -1 offset ?"
        db["resets"].delete_where(f"id in ({excess})", [key, KEPT_PER_KEY])


def _is_identical(known: Reset, report: Reset) -> bool:
    if known.at == report.at and report.sources <= known.sources:
        return True
    if not (known.pointer and report.pointer and known.pointer.session_id == report.pointer.session_id):
        return False
    ends = {
        reset.pointer.end for reset in (known, report) if reset.pointer and Witness.STORE in reset.sources
    }
    if Witness.STORE in known.sources & report.sources:
        return len(ends) == 1
    # Without an event to mark the end, the session id itself ended, which it does only once.
    return ends == {None}


def _is_simultaneous(known: Reset, report: Reset) -> bool:
    if abs(known.at - report.at) > SAME_RESET_WITHIN:
        return False
    if not (known.is_sure and report.is_sure and known.pointer and report.pointer):
        return True
    # The gateway takes an admin's timeout for a plain `reset`.
    seen = (reset.cause for reset in (known, report) if reset.evidence == Certainty.SEEN)
    causes = {ResetCause.RESET if cause == ResetCause.TIMEOUT else cause for cause in seen}
    is_same_session = known.pointer.session_id == report.pointer.session_id
    return is_same_session and len(causes) <= 1 and not known.sources & report.sources


def _merged(known: Reset, report: Reset) -> Reset:
    def trust(reset: Reset) -> tuple[bool, int, bool]:
        return (
            reset.cause == ResetCause.TIMEOUT,
            list(Certainty).index(reset.evidence),
            reset.cause in DELIBERATE,
        )

    def precision(reset: Reset) -> tuple[bool, bool, bool]:
        return reset.pointer is not None, reset.is_sure, Witness.STORE in reset.sources

    trusted, precise = max(known, report, key=trust), max(known, report, key=precision)
    return replace(
        trusted,
        at=known.at,
        sources=known.sources | report.sources,
        rule=trusted.rule or known.rule or report.rule,
        pointer=precise.pointer,
        is_sure=precise.is_sure,
        is_empty=known.is_empty or report.is_empty,
    )


def _log(context: Context, chat: Chat, reset: Reset, event_id: int | None) -> int | None:
    detail = _rule_in_brief(reset.rule)
    if event_id is not None:
        sql = "update events set command = ?, outcome = ?, detail = ? where id = ? and kind = 'reset'"
        context.db.rows(sql, reset.cause, reset.evidence, detail, event_id)
    elif reset.at >= context.clock() - context.settings.retention_days * DAY:
        context.events.add(Event(reset.at, "reset", chat, reset.cause, reset.evidence, detail=detail))
        event_id = context.db.rows("select last_insert_rowid()")[0][0]
    return event_id


def _rule_in_brief(rule: Policy | Timeout | None) -> str:
    if rule is None:
        return ""
    if isinstance(rule, Timeout):
        return f"idle {typed_minutes(rule.minutes)} (the chat's own timeout)"
    parts = [f"daily {rule.at_hour:02}:00 ({rule.mode_key or 'default'})"] if rule.mode == "daily" else []
    if rule.idle_limit:
        parts.append(f"idle {typed_minutes(rule.idle_limit)} ({rule.idle_key or 'default'})")
    return ", ".join(parts) or f"never ({rule.mode_key or 'default'})"
