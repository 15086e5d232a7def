"""Reading resets out of OpenClaw's store, and telling what caused them. Safe on another thread."""

from contextlib import suppress
from dataclasses import replace

from botcmds.conversation import Conversation
from botcmds.openclaw.database import signature
from botcmds.openclaw.freshness import Clocks
from botcmds.openclaw.policy import Policy
from botcmds.openclaw.store import Entry
from botcmds.openclaw.transcripts import Ending, Message, Pointer, Transcripts, read_messages, transcripts_of
from botcmds.openclaw.view import View
from botcmds.outlook import NoRule, look
from botcmds.resets.records import DELIBERATE, SAME_RESET_WITHIN, Reset

_STORE = frozenset({"store"})


def resets_in_store(
    view: View, conversation: Conversation, before: Entry | None, earlier_ids: list[str]
) -> list[Reset]:
    """Oldest first. `before` is the entry as last seen; without its clocks if its `updated_at` is 0."""
    entry = conversation.entry
    if entry is None:
        return []
    transcripts = transcripts_of(conversation.store)
    current = transcripts.current(entry)
    previous = transcripts.current(before) if before else None
    endings = transcripts.endings(conversation.key, entry, [*earlier_ids, *_ids(previous)])
    if before and previous and _has_rolled_over(before, entry):
        opening = read_messages(transcripts, current, 1, newest_first=False)
        at = entry.started_at or (opening[0].at if opening else None) or entry.updated_at
        is_shown = any(
            abs(ending.at - at) <= SAME_RESET_WITHIN
            or (ending.pointer and _ids(ending.pointer) == _ids(previous) != _ids(current))
            for ending in endings
            if ending.is_sure
        )
        if not is_shown:
            pointer = previous if previous.session_id != current.session_id else None
            endings = [*(ending for ending in endings if ending.is_sure), Ending(at, pointer)]
    resets = []
    for ending, following in zip(endings, [*endings[1:], None], strict=False):
        is_latest = following is None
        after = following.pointer if following else current
        resets.append(
            _explained(view, conversation, transcripts, ending, after, before if is_latest else None)
        )
        if is_latest and resets[-1].cause == "unknown" and entry.is_blank:
            # A timed reset comes with a message, so one without was asked for.
            resets[-1] = replace(resets[-1], cause="reset", evidence="inferred")
    return resets


def policy_now(view: View, conversation: Conversation) -> Policy | None:
    with suppress(NoRule):
        return look(view, replace(conversation, entry=None), 0).policy
    return None


def is_unchanged_since(view: View, moment: int) -> bool:
    """Whether the config is still as it was then."""
    signatures = filter(None, map(signature, view.config.files))
    return all(modified_ns // 1_000_000 <= moment for _, _, modified_ns in signatures)


def can_cause(policy: Policy, cause: str) -> bool:
    return {"daily": policy.mode == "daily", "idle": bool(policy.idle_limit)}.get(cause, True)


def rule_then(view: View, conversation: Conversation, at: int, cause: str) -> Policy | None:
    """Today's rule, if it is known to have been in force. An upgrade changes the defaults, hence `cause`."""
    policy = policy_now(view, conversation) if is_unchanged_since(view, at) else None
    return policy if policy and can_cause(policy, cause) else None


def _ids(pointer: Pointer | None) -> list[str]:
    return [pointer.session_id] if pointer else []


def _has_rolled_over(before: Entry, entry: Entry) -> bool:
    if before.started_at and entry.started_at:
        return before.started_at < entry.started_at
    return before.raw.get("sessionId") != entry.raw.get("sessionId") and not entry.number("compactionCount")


def _explained(
    view: View,
    conversation: Conversation,
    transcripts: Transcripts,
    ending: Ending,
    after: Pointer | None,
    before: Entry | None,
) -> Reset:
    def read(pointer: Pointer | None, count: int, *, newest_first: bool = False) -> list[Message]:
        return read_messages(transcripts, pointer, count, newest_first=newest_first) if pointer else []

    opening = read(ending.pointer, 3)
    if ending.reason in ("daily", "idle", *DELIBERATE):
        cause, evidence = ending.reason, "seen"
    elif any(message.is_startup for message in read(after, 1)):
        cause, evidence = "new", "inferred"
    else:
        clocks = before if before and before.updated_at else None
        if clocks is None and opening and (last := read(ending.pointer, 1, newest_first=True)[0].at):
            clocks = Entry(last, opening[0].at, last)
        policy = policy_now(view, conversation)
        clock = (
            Clocks(view.rules, policy, clocks, view.zone).stale_by(ending.at) if policy and clocks else None
        )
        cause, evidence = (clock, "inferred") if clock else ("unknown", "unknown")
    # No messages may only mean that the transcript is gone, unless the store itself marks the stretch.
    is_readable = (
        bool(opening) or bool(ending.pointer and ending.pointer.end) or bool(before and before.is_blank)
    )
    is_empty = is_readable and len(opening) < 3 and all(m.is_startup or not m.is_user for m in opening)
    rule = rule_then(view, conversation, ending.at, cause)
    return Reset(ending.at, cause, evidence, _STORE, rule, ending.pointer, ending.is_sure, is_empty)
