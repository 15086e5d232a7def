"""What becomes of a message that is sent during a reply."""

from botcmds.base.i18n import gettext_noop, t
from botcmds.base.text import Text, code, join, plain
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.view import View
from botcmds.sessions.describe import name_channel

_EFFECTS = {
    "steer": gettext_noop("joins the work in progress"),
    "followup": gettext_noop("waits for its own turn"),
    "collect": gettext_noop("is answered afterwards, with any others"),
    "interrupt": gettext_noop("stops that reply"),
}


def describe_queue_mode(mode: str) -> Text:
    return t(_EFFECTS.get(mode, _EFFECTS["steer"]))


def unqueued_lines(view: View, name: str) -> list[Text]:
    """That the queue mode does nothing there, and what works. Empty on a channel where the mode counts."""
    channel = channel_named(name)
    if not channel.holds_messages:
        return []
    cause = t(
        "On {channel} the queue mode does nothing: a message sent during a reply waits for that reply"
        " to end, and is then answered by itself.",
        channel=name_channel(name),
    )
    if words := channel.stop_words(view.traits, view.data):
        fix = t(
            "To interrupt, send just one of these, then your new request: {words}. `停` alone does not work.",
            words=join(t(", "), map(code, words)),
        )
    else:
        fix = t("Even `stop` and `停止` wait on this release. A newer OpenClaw obeys them at once.")
    return [plain("⚠️ ") + cause, fix]
