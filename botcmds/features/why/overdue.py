"""A reset that was due and did not happen."""

from itertools import pairwise

from botcmds.base.durations import MINUTE
from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.openclaw.policy.expiry import Clocks
from botcmds.openclaw.stores.base import Entry
from botcmds.sessions.describe_resets import describe_exemption
from botcmds.sessions.forecast import Forecast
from botcmds.sessions.reset_detection import is_unchanged_since

_SLACK = MINUTE
"""A message reaches the transcript some time after OpenClaw checked its conversation."""


def overdue_reset(evidence: Evidence) -> Finding | None:
    call, entry, forecast = evidence.call, evidence.entry, evidence.prompt.forecast
    if forecast is None or entry is None or entry.is_blank:
        return None
    verdict = Clocks(forecast.traits, forecast.policy, entry, call.view.zone).verdict(call.now)
    afresh = t("Send `/new` to start afresh.")
    if verdict.is_expired and verdict.deadline:
        if forecast.exemption:
            return _missed(
                Reason.RESET_SKIPPED, call, verdict.deadline, describe_exemption(forecast.exemption), afresh
            )
        line = t("It waits for the next message, which will start afresh.")
        if count := evidence.sight.carried_over:
            line = t(
                "It waits for the next message, which will keep only the last {count} messages.", count=count
            )
        fix = t("To carry on instead, send `/session resume` first.")
        return _missed(Reason.RESET_PENDING, call, verdict.deadline, line, fix)
    if deadline := _passed_deadline(evidence, forecast):
        unknown = t("I cannot tell why. A command such as `/status` can revive an expired conversation.")
        line = describe_exemption(forecast.exemption) if forecast.exemption else unknown
        return _missed(Reason.RESET_SKIPPED, call, deadline, line, afresh)
    own = forecast.if_enforced
    if forecast.not_enforced and own and own.is_expired and own.deadline:
        line = t("This chat's own timeout is not being enforced: {cause}.", cause=forecast.not_enforced)
        return _missed(Reason.TIMEOUT_NOT_ENFORCED, call, own.deadline, line, t("Run `botcmds doctor`."))
    return None


def _passed_deadline(evidence: Evidence, forecast: Forecast) -> int | None:
    """One that fell between two of the latest messages, under the rule that is still in force."""
    view, said = evidence.call.view, evidence.store.messages(evidence.sight.pointer, 20, newest_first=True)
    for later, earlier in pairwise(said):
        if later.is_user and later.at and earlier.at and later.at - earlier.at > _SLACK:
            clocks = Clocks(forecast.traits, forecast.policy, Entry(earlier.at), view.zone)
            verdict = clocks.verdict(later.at - _SLACK)
            if verdict.is_expired and is_unchanged_since(view, later.at):
                return verdict.deadline
    return None


def _missed(name: Reason, call: Call, deadline: int, reason: Text, fix: Text) -> Finding:
    return Finding(
        name,
        Weight.POSSIBLE,
        t("A reset was due {when}, and has not happened.", when=call.when_zoned(deadline)),
        [reason],
        fix,
    )
