"""/session resume and /session autorecall: handing what the assistant has lost back to it."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, MessageNotes, with_arguments
from botcmds.features.resume import autorecall, autorecall_command, commands, restored, store

FEATURE = Feature(
    commands={
        Command(
            "session resume",
            Role.MEMBER,
            gettext_noop("Bring back what the assistant has lost"),
            (
                Argument(
                    "which",
                    gettext_noop("A conversation's number, list, or off"),
                    in_chinese="<编号>|列表|关闭",
                ),
            ),
            spellings=("找回", "恢复"),
        ): with_arguments(commands.read_wish, commands.resume),
        Command(
            "session autorecall",
            Role.MEMBER,
            gettext_noop("Bring lost messages back whenever they matter"),
            (
                Argument(
                    "setting", gettext_noop("on or off"), choices=("on", "off"), spellings=("开启", "关闭")
                ),
            ),
            spellings=("自动回忆",),
            effect=Effect.CHANGES_WITH_ARGUMENTS,
        ): with_arguments(autorecall_command.read_switch, autorecall_command.autorecall),
    },
    jobs={"autorecall": autorecall.keep_reading_ahead},
    prompt_notes=restored.restored_text,
    message_notes=MessageNotes(autorecall.is_wanted, autorecall.recalled_text),
    prune=store.prune,
)
