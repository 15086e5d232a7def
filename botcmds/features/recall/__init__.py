"""/recall: finding what was said, and whether the assistant still sees it."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.recall import commands
from botcmds.sessions.search import indexes

FEATURE = Feature(
    commands={
        Command(
            "recall",
            Role.MEMBER,
            gettext_noop("Find what was said, and whether the assistant still sees it"),
            (
                Argument(
                    "words", gettext_noop("A few words, or a whole question"), in_chinese="<关键词或问题>"
                ),
            ),
            spellings=("回忆", "回憶"),
            personal=True,
            effect=Effect.LOOKS,
        ): with_arguments(commands.read_words, commands.recall),
    },
    prune=lambda context, now: indexes.drop_unused(),
)
