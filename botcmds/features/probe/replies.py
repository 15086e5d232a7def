"""Naming what happened in one turn."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.text import Text, join
from botcmds.features.probe.results import Arm, Cause, Turn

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
    "unguarded": gettext_noop("the bridge no longer keeps tools away"),
}
_OPENINGS = {
    "present": gettext_noop("the opening was in the request"),
    "summary": gettext_noop("the opening was in a compaction's summary"),
    Cause.HISTORY: gettext_noop("the opening had been dropped from the history"),
    Cause.COMPACTION: gettext_noop("the opening had been compacted away"),
    Cause.RESET: gettext_noop("the session had been reset"),
}


def describe_faults(turn: Turn) -> Text:
    return join(t(", "), (t(_FAULTS[fault]) for fault in turn.faults))


def describe_error(turn: Turn) -> Text:
    return t(_ERRORS[turn.error])


def describe_opening(turn: Turn) -> Text:
    return t(_OPENINGS[turn.opening])


def name_arm(arm: Arm) -> Text:
    return t("Memory on") if arm.memory else t("Memory off")
