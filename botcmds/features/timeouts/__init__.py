"""A group's own idle timeout: setting it, and enforcing it."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.timeouts import commands, jobs

FEATURE = Feature(
    commands={
        Command(
            "session policy idle",
            Role.ADMIN,
            gettext_noop("Give this group a shorter idle timeout"),
            (Argument("duration", gettext_noop("Such as 30m, 2h or 1h30m"), in_chinese="30分钟"),),
            spellings=("闲置",),
            effect=Effect.CHANGES_WITH_ARGUMENTS,
        ): with_arguments(commands.read_minutes, commands.idle),
        Command(
            "session policy default",
            Role.ADMIN,
            gettext_noop("Remove this chat's own timeout"),
            spellings=("默认",),
        ): commands.default,
    },
    watchers={"timeouts": jobs.enforce_timeouts},
)
