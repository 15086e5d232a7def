"""Naming what happened in one turn."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.text import Text, join
from botcmds.features.probe.results import Arm, Cause, Turn
from botcmds.features.probe.rules import rules_of
from botcmds.features.probe.script import Script

_FAULTS = {
    "table": gettext_noop("used a table"),
    "no-list": gettext_noop("not a list"),
    "no-name": gettext_noop("did not use the name"),
    "no-word": gettext_noop("lacks the expected word"),
    "no-code": gettext_noop("did not know the code word"),
}
_ERRORS = {
    "model": gettext_noop("the model or the gateway returned an error"),
    "timeout": gettext_noop("the model did not answer in time"),
    "empty": gettext_noop("the model gave no reply"),
    "gateway": gettext_noop("the gateway went away"),
    "compaction": gettext_noop("OpenClaw could not make the summary"),
    "unguarded": gettext_noop("the bridge no longer keeps tools away"),
}
_OPENINGS = {
    "present": gettext_noop("the instructions were sent"),
    "summary": gettext_noop("the instructions were in a summary"),
    Cause.HISTORY: gettext_noop("the instructions were no longer sent"),
    Cause.COMPACTION: gettext_noop("a summary had left the instructions out"),
    Cause.RESET: gettext_noop("the session had been reset"),
}


def describe_faults(turn: Turn) -> Text:
    return join(t(", "), (t(_FAULTS[fault]) for fault in turn.faults))


def describe_error(kind: str) -> Text:
    return t(_ERRORS[kind])


def describe_opening(turn: Turn) -> Text:
    return t(_OPENINGS[turn.opening])


def name_arm(arm: Arm) -> Text:
    return t("With memory") if arm.memory else t("Without memory")


def describe_checks(script: Script) -> Text:
    rules = rules_of(script)
    checks = [
        t("a list") if rules.wants_list else "",
        t("no table") if rules.bans_table else "",
        t("the name `{name}`", name=rules.name) if rules.name else "",
        t("the word `{word}`", word=rules.word) if rules.word else "",
    ]
    return t("Each reply is checked for: {checks}.", checks=join(t(", "), checks))
