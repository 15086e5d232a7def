"""Naming a reset and its rule."""

from botcmds.i18n import t
from botcmds.openclaw.policy import Policy
from botcmds.resets.records import Reset
from botcmds.text import Text
from botcmds.wording import describe_daily, describe_idle, describe_rule, name_source


def name_cause(reset: Reset) -> Text:
    """`a daily reset`, to follow "after"."""
    match reset.cause:
        case "daily":
            name = t("a daily reset")
        case "idle":
            name = t("an idle reset")
        case "timeout":
            name = t("an admin's timeout")
        case "new":
            name = t("a manual reset (`/new`)")
        case "reset":
            name = t("a manual reset")
        case "deleted":
            name = t("a deletion of the conversation")
        case _:
            return t("a reset of unknown cause")
    return t("{cause} (inferred)", cause=name) if reset.evidence == "inferred" else name


def describe_clock(policy: Policy, cause: str) -> tuple[Text, Text]:
    """The part of a rule that brings about `cause`, and the config key behind it."""
    if cause == "idle" and policy.idle_limit:
        return describe_idle(policy.idle_limit), name_source(policy.idle_key, "idleMinutes")
    if cause == "daily" and policy.mode == "daily":
        return describe_daily(policy.at_hour), name_source(policy.mode_key)
    return describe_rule(policy), name_source(policy.mode_key)
