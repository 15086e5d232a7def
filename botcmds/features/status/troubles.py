"""What is wrong with a chat now, as against what it will lose next."""

from contextlib import suppress
from enum import StrEnum

from botcmds.base.chat import Sender
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.conversation import Conversation
from botcmds.core.settings import Settings
from botcmds.openclaw.view import View
from botcmds.sessions.audience import is_same_person, open_chats
from botcmds.sessions.next_prompt import Doubt, Hindrance, NextPrompt, Reach

_BY_DESIGN = (Hindrance.GROUP, Hindrance.CODEX)


class Trouble(StrEnum):
    """Worst first."""

    UNREADABLE = "transcript-unreadable"
    SHARED_DMS = "shared-dms"
    EMPTY_SUMMARY = "empty-summary"
    MEMORY_LEFT_OUT = "memory-left-out"
    MEMORY_GARBLED = "memory-garbled"
    MEMORY_CUT = "memory-cut"
    OTHER_FILE_CUT = "file-cut"


def troubles_of(
    settings: Settings, view: View, conversation: Conversation, prompt: NextPrompt
) -> list[Trouble]:
    sight, (*other_files, memory) = prompt.conversation, prompt.memory.files
    found = {
        Trouble.UNREADABLE: sight.doubt is Doubt.TRANSCRIPT,
        Trouble.SHARED_DMS: _has_other_people(settings, view, conversation),
        Trouble.EMPTY_SUMMARY: sight.compaction and sight.compaction.is_empty and not sight.due_reset,
        Trouble.MEMORY_LEFT_OUT: memory.reach is Reach.LEFT_OUT and memory.cause not in _BY_DESIGN,
        Trouble.MEMORY_GARBLED: memory.cause is Hindrance.ENCODING,
        Trouble.MEMORY_CUT: memory.reach is Reach.CUT,
        Trouble.OTHER_FILE_CUT: any(file.reach is Reach.CUT for file in other_files),
    }
    return [trouble for trouble in Trouble if found[trouble]]


def describe_trouble(trouble: Trouble) -> Text:
    match trouble:
        case Trouble.UNREADABLE:
            return t("I cannot read the conversation, so I cannot tell what the assistant sees.")
        case Trouble.SHARED_DMS:
            return t("Other people's DMs share this conversation, so the assistant can repeat it to them.")
        case Trouble.EMPTY_SUMMARY:
            return t("The summary that replaced older messages is empty.")
        case Trouble.MEMORY_LEFT_OUT:
            return t("The assistant does not get `MEMORY.md`.")
        case Trouble.MEMORY_GARBLED:
            return t(
                "The assistant's memory file, `MEMORY.md`, is not saved as UTF-8, so it arrives garbled."
            )
        case Trouble.MEMORY_CUT:
            return t("The assistant's memory file, `MEMORY.md`, is too long, so its middle is left out.")
        case Trouble.OTHER_FILE_CUT:
            return t("One of the assistant's instruction files is too long, so its middle is left out.")


def _has_other_people(settings: Settings, view: View, conversation: Conversation) -> bool:
    """Whether someone else whom OpenClaw admits would be writing into this DM's conversation."""
    chat = conversation.chat
    if chat.is_group or not chat.channel or not conversation.is_shared:
        return False
    for other in open_chats(view):
        if not (other.is_group or is_same_person(settings, view, chat, other)):
            with suppress(Problem):  # OpenClaw answers nobody in a chat that it cannot route.
                if conversation.key in view.derive(view.traits, other, Sender(other.id)).keys:
                    return True
    return False
