"""Naming a reset and its rule."""

from datetime import tzinfo

from botcmds.base.i18n import t
from botcmds.base.text import Text, code
from botcmds.base.times import iso
from botcmds.core.context import Context
from botcmds.openclaw.policy.resolve import Policy
from botcmds.sessions.describe import describe_daily, describe_idle, describe_rule, name_source
from botcmds.sessions.reset_records import TIMED, Certainty, Reset, ResetCause
from botcmds.sessions.timeouts import Timeout


def name_cause(reset: Reset) -> Text:
    """`a daily reset`, to follow "after"."""
    match reset.cause:
        case ResetCause.DAILY:
            name = t("a daily reset")
        case ResetCause.IDLE:
            name = t("an idle reset")
        case ResetCause.TIMEOUT:
            name = t("an admin's timeout")
        case ResetCause.NEW:
            name = t("a manual reset (`/new`)")
        case ResetCause.RESET:
            name = t("a manual reset")
        case ResetCause.DELETED:
            name = t("a deletion of the conversation")
        case _:
            return t("a reset of unknown cause")
    return t("what looks like {cause}", cause=name) if reset.evidence == Certainty.INFERRED else name


def name_cause_and_rule(reset: Reset) -> Text:
    if reset.rule and reset.cause in TIMED:
        return t("{cause} ({rule})", cause=name_cause(reset), rule=describe_clock(reset.rule, reset.cause)[0])
    return name_cause(reset)


def reset_data(reset: Reset, zone: tzinfo) -> dict[str, object]:
    return {"at": iso(reset.at, zone), "cause": reset.cause, "evidence": reset.evidence}


def describe_clock(rule: Policy | Timeout, cause: ResetCause) -> tuple[Text, Text]:
    """The part of a rule that brings about `cause`, and where it comes from."""
    if isinstance(rule, Timeout):
        return describe_idle(rule.minutes), t("a timeout set by {who}", who=code(rule.set_by))
    if cause == ResetCause.IDLE and rule.idle_limit:
        return describe_idle(rule.idle_limit), name_source(rule.idle_key, "idleMinutes")
    if cause == ResetCause.DAILY and rule.mode == "daily":
        return describe_daily(rule.at_hour), name_source(rule.mode_key)
    return describe_rule(rule), name_source(rule.mode_key)


def describe_exemption(exemption: str) -> Text:
    if exemption == "locked":
        return t("Its model is locked, and OpenClaw never expires such a conversation.")
    if exemption == "cli":
        return t("It is bound to a CLI provider's own conversation, which the default rule leaves alone.")
    return t("On this release a message in this kind of chat cancels its own due reset.")


def unless_running(context: Context) -> Text:
    """A warning, for what only the service can carry out."""
    if context.is_service_running():
        return Text()
    return t("⚠️ This takes effect only while `botcmds run` is running, and it is not.")
