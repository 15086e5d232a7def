"""The lines that several of this feature's replies end with."""

from botcmds.base.i18n import t
from botcmds.base.text import Text


def fix(action: Text) -> Text:
    return t("Fix: {fix}", fix=action)


def pin_it() -> Text:
    return fix(t("send `/remember` followed by the fact, which puts it in `MEMORY.md`."))
