"""A reset that was due and did not happen."""

from itertools import pairwise

from botcmds.call import Call
from botcmds.durations import MINUTE
from botcmds.i18n import t
from botcmds.openclaw.freshness import Clocks
from botcmds.openclaw.store import Entry
from botcmds.outlook import NoRule, Outlook, look, own_timeout, with_timeout
from botcmds.resets.causes import Cause, Evidence
from botcmds.resets.evidence import is_unchanged_since
from botcmds.resets.wording import describe_exemption
from botcmds.text import Text
from botcmds.timeouts import why_not_enforced

_SLACK = MINUTE
"""A message reaches the transcript some time after OpenClaw checked its conversation."""


async def overdue_timeout(call: Call) -> Cause | None:
    if (outlook := _outlook(call)) is None or (timeout := own_timeout(call.app.db, outlook)) is None:
        return None
    verdict = with_timeout(outlook, timeout, call.now)
    if not (verdict and verdict.is_expired and verdict.clock == "timeout" and verdict.deadline):
        return None
    if (cause := await why_not_enforced(call.app)) is None:
        return None
    line = t("This chat's own timeout is not being enforced: {cause}.", cause=cause)
    return _missed("timeout-not-enforced", call, verdict.deadline, line, t("Run `botcmds doctor`."))


def overdue_reset(evidence: Evidence) -> Cause | None:
    call, entry = evidence.call, evidence.call.conversation.entry
    if entry is None or entry.is_blank or (outlook := _outlook(call)) is None:
        return None
    verdict = Clocks(outlook.rules, outlook.policy, entry, call.view.zone).verdict(call.now)
    afresh = t("Send `/new` to start afresh.")
    if verdict.is_expired and verdict.deadline:
        if outlook.exemption:
            return _missed(
                "reset-skipped", call, verdict.deadline, describe_exemption(outlook.exemption), afresh
            )
        line = t("It waits for the next message, which will start afresh.")
        fix = t("To carry on instead, send `/session resume` first.")
        return _missed("reset-pending", call, verdict.deadline, line, fix)
    if deadline := _passed_deadline(evidence, outlook):
        unknown = t("I cannot tell why. A command such as `/status` can revive an expired conversation.")
        line = describe_exemption(outlook.exemption) if outlook.exemption else unknown
        return _missed("reset-skipped", call, deadline, line, afresh)
    return None


def _outlook(call: Call) -> Outlook | None:
    try:
        return look(call.view, call.conversation, call.now)
    except NoRule:
        return None


def _passed_deadline(evidence: Evidence, outlook: Outlook) -> int | None:
    """One that fell between two of the latest messages, under the rule that is still in force."""
    view, said = evidence.call.view, evidence.read(evidence.current, 20, newest_first=True)
    for later, earlier in pairwise(said):
        if later.is_user and later.at and earlier.at and later.at - earlier.at > _SLACK:
            clocks = Clocks(outlook.rules, outlook.policy, Entry(earlier.at), view.zone)
            verdict = clocks.verdict(later.at - _SLACK)
            if verdict.is_expired and is_unchanged_since(view, later.at):
                return verdict.deadline
    return None


def _missed(name: str, call: Call, deadline: int, reason: Text, fix: Text) -> Cause:
    return Cause(
        name,
        t("A reset was due {when}, and has not happened.", when=call.when_zoned(deadline)),
        [reason],
        fix,
    )
