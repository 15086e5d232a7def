"""What ended or shortened a conversation: resets, compactions and history limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from botcmds.base.durations import DAY, DAY_MINUTES, typed_minutes
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.openclaw.policy.history_limit import history_limit
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.policy.traps import target_of
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.stores.transcripts import Pointer, TranscriptMessage
from botcmds.sessions.describe_resets import describe_clock, name_cause
from botcmds.sessions.reset_detection import can_cause, policy_now
from botcmds.sessions.reset_records import DELIBERATE, Certainty, Reset, ResetCause

RECENT = 3 * DAY
_MOST_MESSAGES_COUNTED = 1000


@dataclass(frozen=True)
class Cause:
    id: str
    title: Text
    lines: Sequence[Text]
    fix: Text
    felt_at: int | None = None
    """When it made the assistant forget. None for a standing condition."""


@dataclass(frozen=True)
class Evidence:
    """What there is to go on. Its methods read files, and are safe on another thread."""

    call: Call
    store: Store
    current: Pointer | None
    reset: Reset | None
    """The latest that lost something."""

    def read(self, pointer: Pointer | None, count: int, *, newest_first: bool) -> list[TranscriptMessage]:
        return self.store.messages(pointer, count, newest_first=newest_first)

    def compactions(self, pointer: Pointer | None) -> list[int]:
        events = self.store.compaction_events(pointer) if pointer else []
        return [at for at, _ in events if at <= self.call.now]


def losses(evidence: Evidence) -> list[Cause]:
    call, reset, entry = evidence.call, evidence.reset, evidence.call.conversation.entry
    ended = reset.pointer if reset and reset.is_sure else None
    ended = None if ended and entry and ended.is_live(entry.session_id) else ended
    earlier = [at for at in evidence.compactions(ended) if reset and reset.at - RECENT < at <= reset.at]
    since = evidence.compactions(evidence.current)
    causes = [_history_limit(evidence)]
    if since or (entry and entry.compactions):
        causes.append(_compaction(call, since[-1] if since else None))
    if reset:
        causes.append(_reset(evidence, reset, ended, earlier[-1] if earlier else None))
    if earlier and not since:
        causes.append(_compaction(call, earlier[-1]))
    return [cause for cause in causes if cause]


def can_resume(call: Call, reset: Reset) -> bool:
    is_out_of_reach = call.conversation.is_shared and not call.is_private
    is_kept = reset.pointer is not None and reset.is_sure and reset.cause != ResetCause.DELETED
    return is_kept and not is_out_of_reach


def _reset(evidence: Evidence, reset: Reset, ended: Pointer | None, compacted_at: int | None) -> Cause:
    call, policy = evidence.call, policy_now(evidence.call.view, evidence.call.conversation)
    when = call.when_zoned(reset.at)
    if compacted_at:
        lines = [t("It was compacted {first}, then reset {when}.", first=call.when(compacted_at), when=when)]
    elif reset.is_sure:
        lines = [t("The conversation started afresh {when}.", when=when)]
    else:
        lines = [t("Going by the files' times, the conversation started afresh {when}.", when=when)]
    if reset.cause == ResetCause.UNKNOWN:
        lines.append(t("The reset policy does not explain this."))
    if reset.cause in (ResetCause.IDLE, ResetCause.TIMEOUT, ResetCause.UNKNOWN):
        last = evidence.read(ended, 1, newest_first=True)
        lines += [t("The last message before it was {when}.", when=call.when(m.at)) for m in last if m.at]
    if reset.cause not in DELIBERATE:
        lines += _rule_lines(reset, policy)
    if reset.evidence == Certainty.INFERRED:
        lines.append(t("OpenClaw recorded no cause: this one is inferred."))
    # A reset in the silence is felt only when someone next writes.
    opening = evidence.read(evidence.current, 1, newest_first=False)
    entry = call.conversation.entry
    felt_at = (opening[0].at if opening else call.now if entry and entry.is_blank else None) or reset.at
    return Cause(f"reset-{reset.cause}", name_cause(reset), lines, _reset_fix(call, reset, policy), felt_at)


def _rule_lines(reset: Reset, policy: Policy | None) -> list[Text]:
    if reset.rule:
        rule, source = describe_clock(reset.rule, reset.cause)
        return [t("Rule: {rule}, from {source}", rule=rule, source=source)]
    lines = [t("I cannot tell which rule was in force then.")]
    if policy:
        rule, source = describe_clock(policy, reset.cause)
        lines.append(t("The rule now: {rule}, from {source}", rule=rule, source=source))
    return lines


def _reset_fix(call: Call, reset: Reset, policy: Policy | None) -> Text:
    if reset.cause == ResetCause.TIMEOUT:
        return t("An admin can remove the timeout: `/session policy default`")
    if reset.cause not in (ResetCause.DAILY, ResetCause.IDLE):
        return t("`/session resume` brings it back.") if can_resume(call, reset) else _pin_it()
    if policy is None:
        return t("See `/session policy`.")
    was = reset.rule.idle_limit if isinstance(reset.rule, Policy) else None
    is_longer = reset.cause == ResetCause.IDLE and was and (policy.idle_limit or 0) > was
    if is_longer or not can_cause(policy, reset.cause):
        return t("The rule has been changed since, so nothing more is needed.")
    limit = policy.idle_limit if reset.cause == ResetCause.IDLE else 0
    longer = next((days * DAY_MINUTES for days in (7, 30) if days * DAY_MINUTES > (limit or 0)), None)
    target = target_of(policy.mode_key, call.conversation.type)
    rule = f"{target} idle {typed_minutes(longer)}" if longer else f"{target} never"
    command = t("`/session policy set {rule}`", rule=rule)
    return command if call.is_owner else t("The owner can use {command}", command=command)


def _pin_it() -> Text:
    return t("Pin what must last: `/remember <fact>`")


def _compaction(call: Call, at: int | None) -> Cause:
    if at:
        line = t("The older messages were replaced by a summary {when}.", when=call.when(at))
    else:
        line = t("The older messages were replaced by a summary.")
    entry = call.conversation.entry
    felt_at = at or (entry.last_message_at if entry else None)
    return Cause("compaction", t("a compaction"), [line], _pin_it(), felt_at)


def _history_limit(evidence: Evidence) -> Cause | None:
    call, conversation = evidence.call, evidence.call.conversation
    limit = history_limit(call.view.traits, call.view.data, conversation.key, call.chat.account)
    if limit is None:
        return None
    count = min(4 * (limit.most + 1), _MOST_MESSAGES_COUNTED)
    turns = [m for m in evidence.read(evidence.current, count, newest_first=True) if m.is_user]
    if len(turns) <= limit.most:
        return None
    line = t(
        "Because of `{key}`, the assistant is sent only about the last {count} turns.",
        key=limit.key,
        count=limit.turns,
    )
    fix = t("Raise `{key}` in OpenClaw's config, or set it to 0.", key=limit.key)
    return Cause("history-limit", t("a history limit"), [line], fix, turns[0].at or call.now)
