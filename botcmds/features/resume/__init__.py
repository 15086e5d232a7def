"""/session resume: handing an earlier conversation back to the assistant."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Command
from botcmds.core.feature import Feature
from botcmds.features.resume import commands, store

FEATURE = Feature(
    commands={
        Command(
            "session resume",
            Role.ADMIN,
            gettext_noop("Bring the previous conversation back"),
            spellings=("恢复", "找回"),
        ): commands.resume,
    },
    prompt_notes=store.resumed_text,
    prune=store.prune,
)
