"""What becomes of a message sent during a reply, on a channel that never lets OpenClaw's queue see it."""

from botcmds.base.i18n import t
from botcmds.base.text import Text, code, join, plain
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.view import View


def unqueued_lines(view: View, name: str) -> list[Text]:
    """That the queue mode does nothing there, and what works. Empty on a channel where the mode counts."""
    channel = channel_named(name)
    if not channel.holds_messages:
        return []
    cause = t(
        "On `{channel}` the queue mode does nothing: a message sent during a reply waits for that reply"
        " to end, and is then answered by itself.",
        channel=name,
    )
    if words := channel.stop_words(view.traits, view.data):
        fix = t(
            "To interrupt, send just one of these, then your new request: {words}. `停` alone does not work.",
            words=join(t(", "), map(code, words)),
        )
    else:
        fix = t("Even `stop` and `停止` wait on this release. A newer OpenClaw obeys them at once.")
    return [plain("⚠️ ") + cause, fix]
