"""/session notify: telling a chat of its resets and compactions."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.notify import commands, jobs

FEATURE = Feature(
    commands={
        Command(
            "session notify",
            Role.MEMBER,
            gettext_noop("Be told when the assistant forgets part of this chat"),
            (
                Argument(
                    "setting",
                    gettext_noop("on, off, or a warning such as: before 10m"),
                    in_chinese="开启|关闭|提前10分钟",
                ),
            ),
            spellings=("通知",),
            effect=Effect.CHANGES_WITH_ARGUMENTS,
        ): with_arguments(commands.read_change, commands.notify),
    },
    jobs={"notices": jobs.keep_notifying},
    on_change=jobs.reconsider_warning,
)
