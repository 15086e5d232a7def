"""Naming what happened in one turn."""

from botcmds.i18n import later, t
from botcmds.probe.run import Arm, Turn
from botcmds.text import Text, join

_FAULTS = {
    "table": later("used a table"),
    "no-list": later("not a list"),
    "no-name": later("did not use the name"),
    "no-word": later("lacks the expected word"),
    "no-code": later("did not know the code word"),
}
_ERRORS = {
    "model": later("the model or the gateway returned an error"),
    "timeout": later("the model did not answer in time"),
    "empty": later("the model gave no reply"),
    "gateway": later("the gateway went away"),
    "unguarded": later("the bridge no longer keeps tools away"),
}
_OPENINGS = {
    "present": later("the opening was in the request"),
    "summary": later("the opening was in a compaction's summary"),
    "history": later("the opening had been dropped from the history"),
    "compaction": later("the opening had been compacted away"),
    "reset": later("the session had been reset"),
}


def describe_faults(turn: Turn) -> Text:
    return join(t(", "), (t(_FAULTS[fault]) for fault in turn.faults))


def describe_error(turn: Turn) -> Text:
    return t(_ERRORS[turn.error])


def describe_opening(turn: Turn) -> Text:
    return t(_OPENINGS[turn.opening])


def name_arm(arm: Arm) -> Text:
    return t("Memory on") if arm.memory else t("Memory off")
