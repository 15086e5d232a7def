"""The owner's edits to OpenClaw's config, each with a preview and an undo."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.policy_edit import commands
from botcmds.openclaw.policy.fixes import Fix
from botcmds.sessions import advice

FEATURE = Feature(
    commands={
        Command(
            "session policy set",
            Role.OWNER,
            gettext_noop("Change a reset rule in OpenClaw's config"),
            (
                Argument(
                    "target",
                    gettext_noop("dm, group, thread, a channel or all"),
                    required=True,
                    in_chinese="私聊|群聊|话题|所有",
                ),
                Argument(
                    "rule",
                    gettext_noop("idle 7d, daily 4 or never"),
                    required=True,
                    in_chinese="闲置7天|每天4点|永不重置",
                ),
            ),
            personal=True,
            spellings=("设置",),
            implied_by=commands.CHINESE_RULE,
        ): with_arguments(commands.read_rule, commands.edit_config),
        Command(
            "session policy preset",
            Role.OWNER,
            gettext_noop("Apply a ready-made set of reset rules"),
            (
                Argument(
                    "name",
                    gettext_noop("Which preset"),
                    required=True,
                    choices=("personal", "heavy", "support"),
                    spellings=("个人", "重度", "客服"),
                ),
            ),
            personal=True,
            spellings=("预设",),
        ): with_arguments(commands.read_preset, commands.edit_config),
        Command(
            "session policy queue",
            Role.OWNER,
            gettext_noop("Choose what happens to messages sent during a reply"),
            (
                Argument(
                    "mode",
                    gettext_noop("The queue mode"),
                    required=True,
                    choices=("steer", "collect", "followup"),
                    spellings=("插话", "合并", "排队"),
                ),
                Argument(
                    "wait", gettext_noop("How long to wait for more, such as 500ms"), in_chinese="500毫秒"
                ),
            ),
            personal=True,
            spellings=("队列",),
        ): with_arguments(commands.read_queue, commands.edit_config),
        Command(
            advice.COMMAND,
            Role.OWNER,
            gettext_noop("Change a setting that makes the assistant forget"),
            (
                Argument(
                    "name",
                    gettext_noop("Which setting"),
                    required=True,
                    choices=tuple(fix.value for fix in Fix),
                    spellings=tuple(commands.FIX_SPELLINGS[fix] for fix in Fix),
                ),
                Argument("value", gettext_noop("Leave it out to see the values"), in_chinese="<值>"),
            ),
            personal=True,
            spellings=("修复",),
        ): with_arguments(commands.read_fix, commands.edit_config),
        Command(
            "session policy undo",
            Role.OWNER,
            gettext_noop("Revert the last config edit"),
            personal=True,
            spellings=("撤销",),
        ): commands.undo_last,
    },
)
