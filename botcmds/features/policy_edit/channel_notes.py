"""Where a channel ignores what an edit promises, to be said before the edit and after it."""

from botcmds.base.chat import ChatType
from botcmds.base.i18n import t
from botcmds.base.text import Text, plain
from botcmds.core.call import Call
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.config.accounts import configured_channels
from botcmds.openclaw.config.edit import Edit
from botcmds.openclaw.policy.fixes import SEPARATE, Fix
from botcmds.openclaw.policy.plan import rule_of
from botcmds.sessions.advice import COMMAND
from botcmds.sessions.describe import name_channel
from botcmds.sessions.describe_queue import unqueued_lines


def channels_in_use(call: Call) -> list[str]:
    return sorted({call.chat.channel, *configured_channels(call.view.data)})


def queue_notes(call: Call) -> list[Text]:
    return [line for name in channels_in_use(call) for line in unqueued_lines(call.view, name)]


def thread_notes(call: Call, edit: Edit) -> list[Text]:
    """For a new thread rule that differs from the group's, on a channel whose topics follow the group's."""
    before, after = edit.before.validated(), edit.after.validated()
    lines = []
    for name in channels_in_use(call):
        channel = channel_named(name)
        here = call.chat if call.chat.channel == name and call.chat.is_group else None
        others = (
            rule_of(before.traits, before.session, name, ChatType.THREAD),
            rule_of(after.traits, after.session, name, ChatType.GROUP),
        )
        is_news = rule_of(after.traits, after.session, name, ChatType.THREAD) not in others
        if is_news and not channel.uses_thread_rule(after.data, here):
            cause = t(
                "On {channel} the thread rule does nothing: a topic is part of its group's conversation,"
                " and follows the group's rule.",
                channel=name_channel(name),
            )
            fix = t("To change that, send this in the group: `{command}`", command=_SEPARATE_TOPICS)
            lines += [plain("⚠️ ") + cause, fix]
    return lines


_SEPARATE_TOPICS = f"/{COMMAND} {Fix.TOPICS} {SEPARATE}"
