"""/session status, policy, log and all: what will happen to a conversation, and what has."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.status import log, overview, policy, status

FEATURE = Feature(
    commands={
        Command(
            "session status",
            Role.MEMBER,
            gettext_noop("What the assistant sees here, and what it will lose next"),
            (
                Argument(
                    "time",
                    gettext_noop("Forecast for a time of day, such as 09:00"),
                    prefix="at ",
                    in_chinese="明早9点",
                ),
            ),
            personal=True,
            spellings=("状态",),
            effect=Effect.LOOKS,
        ): with_arguments(status.read_time, status.status),
        Command(
            "session policy",
            Role.MEMBER,
            gettext_noop("The reset rules, which one wins, and their traps"),
            leaf="show",
            personal=True,
            spellings=("规则", "策略"),
            effect=Effect.LOOKS,
        ): policy.policy,
        Command(
            "session log",
            Role.MEMBER,
            gettext_noop("This chat's recent changes, resets and summaries"),
            personal=True,
            spellings=("日志",),
            effect=Effect.LOOKS,
        ): log.log,
        Command(
            "session all",
            Role.OWNER,
            gettext_noop("Every chat's next loss, pins and problems"),
            (
                Argument(
                    "page", gettext_noop("Which page"), bounds=(1, overview.LAST_PAGE), in_chinese="第2页"
                ),
            ),
            personal=True,
            spellings=("全部", "总览"),
            effect=Effect.LOOKS,
        ): with_arguments(overview.read_page, overview.overview),
    },
)
