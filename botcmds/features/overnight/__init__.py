"""/probe overnight: whether a conversation survived the night."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Command
from botcmds.core.feature import Feature
from botcmds.features.overnight import commands, jobs

FEATURE = Feature(
    commands={
        Command(
            "probe overnight",
            Role.ADMIN,
            gettext_noop("Report tomorrow whether this conversation survived the night"),
            spellings=("过夜", "隔夜"),
        ): commands.overnight,
    },
    jobs={"overnight": jobs.keep_reporting},
    prune=jobs.prune,
)
