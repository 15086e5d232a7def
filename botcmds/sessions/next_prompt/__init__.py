"""The one model of what the assistant will be given on its next turn: see docs/reference/next-prompt.md."""

from botcmds.openclaw.memory.files import Reach
from botcmds.openclaw.memory.workspace import Hindrance, Setting, Workspace, WorkspaceFile
from botcmds.openclaw.prompt.summary import Compaction, Holds
from botcmds.sessions.next_prompt.build import conversation_in_turn, next_prompt, next_prompt_here
from botcmds.sessions.next_prompt.causes import Cause, Doubt, Unknown
from botcmds.sessions.next_prompt.losses import Loss
from botcmds.sessions.next_prompt.prompt import Additions, NextPrompt
from botcmds.sessions.next_prompt.sight import ConversationSight, Seen, Sight, Span

__all__ = [
    "Additions",
    "Cause",
    "Compaction",
    "ConversationSight",
    "Doubt",
    "Hindrance",
    "Holds",
    "Loss",
    "NextPrompt",
    "Reach",
    "Seen",
    "Setting",
    "Sight",
    "Span",
    "Unknown",
    "Workspace",
    "WorkspaceFile",
    "conversation_in_turn",
    "next_prompt",
    "next_prompt_here",
]
