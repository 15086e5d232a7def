"""/probe: finding the turn at which the assistant forgets, in scratch sessions."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.probe import arguments, commands, jobs

FEATURE = Feature(
    commands={
        Command(
            "probe",
            Role.ADMIN,
            gettext_noop("Find the turn at which the assistant forgets, and why"),
            (
                Argument(
                    "turns",
                    gettext_noop("How many turns (up to 10 by default)"),
                    bounds=(3, 60),
                    in_chinese="10轮",
                ),
                Argument(
                    "pad",
                    gettext_noop("Characters added to each turn"),
                    bounds=(0, 20000),
                    prefix="pad:",
                    in_chinese="填充:<字数>",
                ),
                Argument(
                    "compact",
                    gettext_noop("Make a summary before this turn"),
                    bounds=(6, 60),
                    prefix="compact:",
                    in_chinese="压缩:<第几轮>",
                ),
                Argument(
                    "expect",
                    gettext_noop("A word that every reply must contain"),
                    prefix="expect:",
                    in_chinese="包含:<词>",
                ),
                Argument(
                    "opening",
                    gettext_noop("Your own instructions, for the first message"),
                    in_chinese="<要求>",
                ),
                Argument(
                    "ask",
                    gettext_noop("Your own question. Put ask: before each further one"),
                    prefix="ask:",
                    in_chinese="问:<问题>",
                ),
            ),
            leaf="run",
            spellings=("探测",),
            summary=gettext_noop("Find the turn at which the assistant forgets"),
        ): with_arguments(arguments.read_options, commands.run),
        Command(
            "probe again", Role.ADMIN, gettext_noop("Run the last probe again"), spellings=("再测",)
        ): commands.again,
        Command(
            "probe stop", Role.ADMIN, gettext_noop("Stop the running probe"), spellings=("停止",)
        ): commands.stop,
        Command(
            "probe last",
            Role.ADMIN,
            gettext_noop("Show the last probe's report"),
            spellings=("上次",),
            effect=Effect.LOOKS,
        ): commands.last,
        Command(
            "probe compare",
            Role.ADMIN,
            gettext_noop("Compare the last two probes"),
            spellings=("对比", "比较"),
            effect=Effect.LOOKS,
        ): commands.compare,
        Command(
            "probe memory",
            Role.OWNER,
            gettext_noop("Test long-term memory, or follow one fact"),
            (Argument("words", gettext_noop("Words from a fact to follow"), in_chinese="<关键词>"),),
            spellings=("记忆",),
            personal=True,
            effect=Effect.LOOKS,
        ): commands.memory,
    },
    jobs={"probes": jobs.probe_jobs},
    prune=jobs.prune,
)
