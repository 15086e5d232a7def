"""Reading resets out of OpenClaw's store, and telling what caused them. Safe on another thread."""

from contextlib import suppress
from dataclasses import replace

from botcmds.core.conversation import Conversation
from botcmds.openclaw.policy.expiry import Clocks
from botcmds.openclaw.policy.resolve import Policy, layers_for
from botcmds.openclaw.readonly import signature
from botcmds.openclaw.stores.base import Entry
from botcmds.openclaw.stores.transcripts import Ending, Pointer
from botcmds.openclaw.traces.turns import is_cli_model, read_turns
from botcmds.openclaw.view import View
from botcmds.sessions.forecast import NoRule, forecast_by_rule
from botcmds.sessions.reset_records import (
    SAME_RESET_WITHIN,
    Certainty,
    Reset,
    ResetCause,
    Witness,
    reported_cause,
)

_OPENING = 4
"""One more than a bare `/new` leaves: its notice, the prompt in its place, and the greeting."""
_STORE = frozenset({Witness.STORE})


def resets_in_store(
    view: View, conversation: Conversation, before: Entry | None, earlier_ids: list[str]
) -> list[Reset]:
    """Oldest first. `before` is the entry as last seen; without its clocks if its `updated_at` is 0."""
    entry = conversation.entry
    if entry is None:
        return []
    store = conversation.store
    current = store.current(entry)
    previous = store.current(before) if before else None
    endings = store.endings(conversation.key, entry, [*earlier_ids, *_ids(previous)])
    if before and previous and _has_rolled_over(before, entry):
        opening = store.messages(current, 1)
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
    for index, ending in enumerate(endings):
        is_latest = ending is endings[-1]
        after, seen = (current, before) if is_latest else (endings[index + 1].pointer, None)
        opening = store.messages(ending.pointer, _OPENING)
        cause, evidence = _cause(view, conversation, ending, after, seen)
        if is_latest and cause == ResetCause.UNKNOWN and entry.is_blank:
            # A timed reset comes with a message, so one without was asked for.
            cause, evidence = ResetCause.RESET, Certainty.INFERRED
        # No messages could also mean a deleted transcript, but OpenClaw deletes the oldest first.
        is_kept = bool(
            opening or (ending.pointer and (ending.pointer.end or index)) or (seen and seen.is_blank)
        )
        is_empty = is_kept and len(opening) < _OPENING and not any(message.is_said for message in opening)
        rule = rule_then(view, conversation, ending.at, cause)
        resets.append(
            Reset(ending.at, cause, evidence, _STORE, rule, ending.pointer, ending.is_sure, is_empty)
        )
    return resets


def policy_now(view: View, conversation: Conversation) -> Policy | None:
    with suppress(NoRule):
        return forecast_by_rule(view, replace(conversation, entry=None), 0).policy
    return None


def is_unchanged_since(view: View, moment: int) -> bool:
    """Whether the config is still as it was then."""
    signatures = filter(None, map(signature, view.config.files))
    return all(modified_ns // 1_000_000 <= moment for _, _, modified_ns in signatures)


def can_cause(policy: Policy, cause: ResetCause) -> bool:
    return {ResetCause.DAILY: policy.mode == "daily", ResetCause.IDLE: bool(policy.idle_limit)}.get(
        cause, True
    )


def rule_then(view: View, conversation: Conversation, at: int, cause: ResetCause) -> Policy | None:
    """Today's rule, if it is known to have been in force. An upgrade changes the defaults, hence `cause`."""
    policy = policy_now(view, conversation) if is_unchanged_since(view, at) else None
    return policy if policy and can_cause(policy, cause) else None


def _ids(pointer: Pointer | None) -> list[str]:
    return [pointer.session_id] if pointer else []


def _has_rolled_over(before: Entry, entry: Entry) -> bool:
    if before.started_at and entry.started_at:
        return before.started_at < entry.started_at
    return before.session_id != entry.session_id and not entry.compactions


def _cause(
    view: View, conversation: Conversation, ending: Ending, after: Pointer | None, seen: Entry | None
) -> tuple[ResetCause, Certainty]:
    """`after` is the conversation that followed. `seen` is the entry of the one that ended, if watched."""
    store = conversation.store
    if Certainty.SEEN in (reported := reported_cause(ending.reason)):
        return reported
    if any(message.is_startup for message in store.messages(after, 1)):
        return ResetCause.NEW, Certainty.INFERRED
    ends = [
        m.at for last in (False, True) for m in store.messages(ending.pointer, 1, newest_first=last) if m.at
    ]
    # The watcher may have missed the last messages, which the transcript has.
    if seen is None or not seen.updated_at or (ends and ends[-1] > seen.last_message_at + SAME_RESET_WITHIN):
        seen = Entry(ends[-1], ends[0], ends[-1]) if ends else None
    policy = policy_now(view, conversation)
    clock = Clocks(view.traits, policy, seen, view.zone).stale_by(ending.at) if policy and seen else None
    if clock and _was_exempt(view, conversation, ending):
        return reported
    return (ResetCause(clock), Certainty.INFERRED) if clock else reported


def _was_exempt(view: View, conversation: Conversation, ending: Ending) -> bool:
    """The default rule leaves alone a conversation that a CLI backend runs."""
    traits, session = view.traits, view.validated().session
    has_rule = layers_for(traits, session, conversation.chat.channel, conversation.type).in_effect
    if has_rule or not traits.cli_sessions_exempt:
        return False
    return any(is_cli_model(model) for model, _ in read_turns(conversation.store, ending.pointer).replies[:1])
