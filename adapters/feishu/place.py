"""Between Feishu's ids and a Chat.

A Chat's address is the chat id as the receiving app sees it, followed in a topic by `/` and a message
there: Feishu posts to a topic only by replying to one of its messages.
"""

from dataclasses import replace
from typing import Any

from botcmds.base.chat import Chat


def placed(chat: Chat, message: Any) -> Chat:
    """`chat` with the topic and address of `message`, which is an event's or a fetched one."""
    anchor = f"/{message.root_id or message.message_id}" if message.thread_id else ""
    chat = replace(chat, address=message.chat_id + anchor)
    if not chat.is_group:
        return chat  # OpenClaw keeps one conversation for a DM and its topics
    root, topic = message.root_id or None, message.thread_id or None
    return replace(chat, thread=root or topic, thread_alias=topic if root else None)


def chat_id_of(chat: Chat) -> str:
    """Without an address, a DM is reached by the person's `open_id`."""
    return chat.address.partition("/")[0] or chat.id


def anchor_of(chat: Chat) -> str | None:
    """The message to reply to, to post in the chat's topic."""
    if chat.address:
        return chat.address.partition("/")[2] or None
    return chat.thread if chat.thread and chat.thread.startswith("om_") else None
