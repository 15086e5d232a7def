"""The reset that ended the conversation before this one, and what brought it about."""

from collections.abc import Iterator
from dataclasses import replace

from botcmds.base.durations import DAY_MINUTES, MINUTE
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import RECENT, Finding, Reason, Weight
from botcmds.features.why.leftovers import is_explained
from botcmds.features.why.remedies import bring_back, pin_it
from botcmds.openclaw.policy.resolve import Policy
from botcmds.openclaw.traces.state import started_between
from botcmds.openclaw.traces.turns import Switch, Turns, read_turns
from botcmds.sessions import advice
from botcmds.sessions.describe_resets import describe_clock, name_cause
from botcmds.sessions.next_prompt import Cause
from botcmds.sessions.reset_detection import can_cause, policy_now
from botcmds.sessions.reset_records import TIMED, Certainty, Reset, ResetCause

_SHORTLY = 30 * MINUTE
_JUST_NOW = MINUTE // 6


def find(evidence: Evidence) -> Iterator[Finding]:
    if (reset := evidence.reset) is None or (reset.cause is ResetCause.UNKNOWN and is_explained(evidence)):
        return
    call, policy = evidence.call, policy_now(evidence.call.view, evidence.call.conversation)
    last = next((each.at for each in evidence.store.messages(evidence.ended, 1, newest_first=True)), None)
    lines = _what_happened(evidence, reset)
    if reset.cause == ResetCause.UNKNOWN:
        lines.append(t("The reset policy does not explain this."))
    if last and reset.cause in (ResetCause.IDLE, ResetCause.TIMEOUT, ResetCause.UNKNOWN):
        lines.append(t("The last message before it was {when}.", when=call.when(last)))
    if reset.cause in TIMED:
        lines += _rule_lines(reset, policy)
        if call.counts_as_message and call.now - reset.at < _JUST_NOW:
            lines.append(
                t("It was already due. On this OpenClaw release a command sets it off, as a message does.")
            )
    if reset.evidence == Certainty.INFERRED:
        lines.append(t("OpenClaw recorded no cause: this one is inferred."))
    is_kept = reset.pointer is not None and reset.is_sure and reset.cause != ResetCause.DELETED
    remedy, buttons = bring_back(evidence) if is_kept else (pin_it(), ())
    fix = (
        _rule_fix(evidence, reset, policy, reset.at - (last or reset.at)) if reset.cause in TIMED else remedy
    )
    felt_at = max(reset.at, evidence.began) if evidence.opening or _is_unused(evidence) else reset.at
    finding = Finding(
        Cause.of_reset(reset.cause), Weight.LOSS, name_cause(reset), lines, fix, felt_at, buttons
    )
    yield _without_a_rule(evidence, finding, reset, last) if reset.cause == ResetCause.UNKNOWN else finding


def compacted_before_reset(evidence: Evidence) -> int | None:
    reset, ended = evidence.reset, evidence.ended
    times = [at for at, _ in evidence.store.compaction_events(ended)] if ended else []
    return max((at for at in times if reset and reset.at - RECENT < at <= reset.at), default=None)


def _is_unused(evidence: Evidence) -> bool:
    return evidence.entry is not None and evidence.entry.is_blank


def _what_happened(evidence: Evidence, reset: Reset) -> list[Text]:
    call, sight = evidence.call, evidence.sight
    when, carried = call.when_zoned(reset.at), 0 if sight.due_reset else sight.carried_over
    may_have_carried = call.view.traits.reset_carries and reset.cause in (ResetCause.DAILY, ResetCause.IDLE)
    if first := compacted_before_reset(evidence):
        line = t("It was compacted {first}, then reset {when}.", first=call.when(first), when=when)
    elif carried or may_have_carried:
        line = t("The conversation was reset {when}.", when=when)
    elif reset.is_sure:
        line = t("The conversation started afresh {when}.", when=when)
    else:
        line = t("Going by the files' times, the conversation started afresh {when}.", when=when)
    return (
        [line, t("Only its last {count} messages were carried over.", count=carried)] if carried else [line]
    )


def _without_a_rule(evidence: Evidence, finding: Finding, reset: Reset, last: int | None) -> Finding:
    """Names what happened just before, since OpenClaw gives no reason for these."""
    call, before = evidence.call, read_turns(evidence.store, evidence.ended)
    if before.overflowed_at:
        reason, title = Reason.RESET_OVERFLOW, t("a reset after an overflow")
        line = t("It had grown too long for the model, and OpenClaw could not shorten it.")
    elif last and (started := started_between(call.view, last, reset.at)):
        reason, title = Reason.RESET_RESTART, t("what looks like a reset after a restart")
        line = t("OpenClaw was restarted in between, {when}.", when=call.when(started))
    elif change := _change_of_model(before, evidence.turns, reset):
        reason, title = Reason.RESET_MODEL, t("what looks like a reset after a change of model")
        if change.after in (call.view.agent_setting(call.conversation.agent, "model", "fallbacks") or ()):
            line = t(
                "Just before, `{old}` gave way to its fallback, `{new}`.", old=change.before, new=change.after
            )
        else:
            line = t(
                "Just before, the model changed from `{old}` to `{new}`.", old=change.before, new=change.after
            )
    else:
        lines = _rule_lines(reset, policy_now(call.view, call.conversation))
        return replace(finding, lines=[*finding.lines, *lines])
    return replace(finding, id=reason, title=title, lines=[*finding.lines, line])


def _change_of_model(before: Turns, after: Turns, reset: Reset) -> Switch | None:
    """In the last turns of the conversation that ended, or in the first of the next."""
    if before.switch and (before.switch.at or 0) > reset.at - _SHORTLY:
        return before.switch
    return (
        Turns([*after.events, *before.events]).switch if after.switch is None and not before.switch else None
    )


def _rule_lines(reset: Reset, policy: Policy | None) -> list[Text]:
    if reset.rule:
        rule, source = describe_clock(reset.rule, reset.cause)
        return [t("Rule: {rule}, from {source}", rule=rule, source=source)]
    lines = [t("I cannot tell which rule was in force then.")]
    if policy:
        rule, source = describe_clock(policy, reset.cause)
        lines.append(t("The rule now: {rule}, from {source}", rule=rule, source=source))
    return lines


def _rule_fix(evidence: Evidence, reset: Reset, policy: Policy | None, silence: int) -> Text | advice.Advice:
    call, forecast = evidence.call, evidence.prompt.forecast
    changed = t("The rule has been changed since, so nothing more is needed.")
    if reset.cause == ResetCause.TIMEOUT:
        if forecast and not (forecast.timeout or forecast.is_timeout_unknown):
            return changed
        return t("An admin can remove the timeout: `/session policy default`")
    if policy is None:
        return t("See `/session policy`.")
    was = reset.rule.idle_limit if isinstance(reset.rule, Policy) else None
    is_longer = reset.cause == ResetCause.IDLE and (policy.idle_limit or 0) > (
        was or silence // MINUTE or 2**62
    )
    if is_longer or not can_cause(policy, reset.cause):
        return changed
    return advice.reset_later(call, max(silence // MINUTE, DAY_MINUTES)) or t("See `/session policy`.")
