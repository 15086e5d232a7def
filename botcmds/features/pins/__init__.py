"""/remember and /forget: facts that reach the assistant through MEMORY.md or through the bridge."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop
from botcmds.core.command import Argument, Command, Effect
from botcmds.core.feature import Feature, with_arguments
from botcmds.features.pins import forget, jobs, options, prompt, remember, store

FEATURE = Feature(
    commands={
        Command(
            "remember",
            Role.MEMBER,
            gettext_noop("Pin a fact for the assistant, or list the pins"),
            (
                options.TO,
                options.FOR,
                options.REPLACE,
                Argument("fact", gettext_noop("What to remember"), in_chinese="<内容>"),
            ),
            summary=gettext_noop("Pin a fact for the assistant"),
            spellings=("记住", "記住"),
            effect=Effect.CHANGES_WITH_ARGUMENTS,
        ): with_arguments(options.read_wish, remember.remember),
        Command(
            "forget",
            Role.MEMBER,
            gettext_noop("Remove a pinned fact"),
            (
                Argument(
                    "id",
                    gettext_noop("A pin's id or words from it, all, or undo"),
                    required=True,
                    in_chinese="<编号或关键词>|全部|撤销",
                ),
            ),
            spellings=("忘记", "忘記", "忘掉"),
        ): with_arguments(forget.read_selection, forget.forget),
    },
    jobs={"pins": jobs.keep_pins},
    prompt_notes=prompt.notes_for,
    prune=lambda context, now: store.prune(context.db, now),
)
