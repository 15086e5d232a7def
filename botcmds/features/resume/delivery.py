"""Whether the bridge can get text to one chat's turns, and which chat a turn belongs to."""

import sqlite3
from collections.abc import Sequence

from botcmds.base.chat import Chat
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.call import Call
from botcmds.core.context import Context
from botcmds.core.conversation import Conversation
from botcmds.openclaw.channels import channel_named
from botcmds.openclaw.channels.keys import is_personal, is_room
from botcmds.openclaw.view import View
from botcmds.sessions.turns import only_person_at

OF_CHAT = "(session_key, channel, chat) = (?, ?, ?)"


def chat_values(call: Call) -> tuple[str, str, str]:
    """For `OF_CHAT`."""
    return call.conversation.key, call.chat.channel, call.chat.id


def require_delivery(call: Call) -> None:
    """Raises Problem unless what is added for this chat will reach its turns, and no other chat's."""
    if call.conversation.is_shared and call.chat.is_group:
        raise Problem(
            t("This chat shares its conversation with private chats, so I will not bring it back here."),
            t("The owner can use `/session resume` in their DM."),
            finding="shared-conversation",
        )
    if not call.context.bridge.is_installed(call.view):
        raise Problem(
            t("Only the bridge can hand a conversation to the assistant, and it is not installed."),
            t("The owner can add it with `botcmds install`."),
            finding="bridge-missing",
        )
    if not call.context.bridge.adds_to_prompts(call.view):
        cause = t("OpenClaw's config does not let the bridge add to prompts.")
        raise Problem(cause, t("Run `botcmds doctor`."), finding="bridge-missing")
    if not call.view.traits.dispatch_hook and has_company(call.context, call.view, call.conversation):
        raise Problem(
            t("I cannot bring anything back here: on this release I cannot tell your turns from others'."),
            t("All DMs share one conversation."),
            t('To give each person their own, set `session.dmScope` to `"per-channel-peer"`.'),
            finding="shared-conversation",
        )


def has_company(context: Context, view: View, conversation: Conversation) -> bool:
    """Whether someone from another chat can talk in this chat's conversation."""
    return conversation.is_shared and not only_person_at(
        context.settings, view, conversation.key, [conversation.chat]
    )


def rows_for_turn(
    context: Context, view: View, rows: Sequence[sqlite3.Row], chat: Chat | None
) -> list[sqlite3.Row]:
    """Of one session key's rows, those of the chat whose turn it is."""
    if not rows:
        return []
    key = rows[0]["session_key"]
    if chat is None or chat.is_console:
        if is_room(key) or is_personal(key):
            chat = chat_of(rows[0])
        else:
            chat = only_person_at(context.settings, view, key, map(chat_of, rows))
    return [row for row in rows if chat and _is_for(row, chat)]


def chat_of(row: sqlite3.Row) -> Chat:
    return Chat(row["channel"], row["chat"], is_room(row["session_key"]), row["thread"] or None)


def _is_for(row: sqlite3.Row, chat: Chat) -> bool:
    may_name_thread_alone = channel_named(chat.channel).thread_key_hides_parent
    ids = {row["chat"].lower(), *([row["thread"]] if may_name_thread_alone else [])}
    is_same_kind = chat.is_group == is_room(row["session_key"])
    return chat.channel == row["channel"] and chat.id.lower() in ids and is_same_kind
