"""The ways of getting lost messages back, less those that are in use already."""

from typing import NamedTuple

from botcmds.base.i18n import t
from botcmds.base.reply import Button
from botcmds.base.text import Text
from botcmds.features.why.evidence import Evidence


class Remedy(NamedTuple):
    line: Text
    buttons: tuple[Button, ...] = ()


def pin_it() -> Text:
    return t("Pin what must last: `/remember <fact>`")


def look_it_up() -> Text:
    return t("Find what was said: `/recall <words>`")


def bring_back(evidence: Evidence, *, will_recur: bool = False) -> Remedy:
    """For messages that are still in the store."""
    call, buttons = evidence.call, []
    if call.conversation.is_shared and call.chat.is_group:
        return Remedy(pin_it())
    if not (
        call.context.bridge.is_installed(call.view) and (call.is_owner or not call.conversation.is_shared)
    ):
        return Remedy(look_it_up())
    if evidence.prompt.additions.restored:
        line = t("Some of it has been brought back. For the rest: `/recall <words>`")
    else:
        line = t("`/session resume` brings it back, and `/recall <words>` finds one thing.")
        buttons.append(Button(t("Bring it back"), "/session resume"))
    if will_recur and not evidence.is_autorecall_on:
        buttons.append(Button(t("Bring things back automatically"), "/session autorecall on"))
    return Remedy(line, tuple(buttons))
