"""/probe memory: following a fact from the file to the prompt."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.memory_trace import commands

FEATURE = Feature(
    commands={
        Command(
            "probe memory",
            Role.OWNER,
            gettext_noop("Follow a fact that should have been remembered"),
            (Argument("words", gettext_noop("Words from that fact"), required=True),),
            personal=True,
            effect=Effect.LOOKS,
        ): with_arguments(commands.read_words, commands.memory),
    },
)
