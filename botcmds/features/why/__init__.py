"""/session why: why the assistant forgot, from the evidence."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Command, Effect
from botcmds.core.feature import Feature
from botcmds.features.why import commands

FEATURE = Feature(
    commands={
        Command(
            "session why",
            Role.MEMBER,
            gettext_noop("Why the assistant forgot, from the evidence"),
            personal=True,
            spellings=("为什么", "原因"),
            effect=Effect.LOOKS,
        ): commands.why,
    },
)
