"""Telegram's updates as requests, and a chat as the fields that send to it. Pure."""

import re
from collections.abc import Sequence

from telegram import CallbackQuery, Message, MessageEntity, User

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.base.links import with_addresses
from botcmds.base.rich_text import words_of_rich

GENERAL_TOPIC = "1"
_OTHER_BOT = re.compile(r"\s*[/／][A-Za-z_]+[@＠]([A-Za-z0-9_]+)")
_DIRECT_TOPIC, _OUTSIDE_TOPICS = "direct", "general"


def from_message(message: Message, account: str, username: str) -> Request | None:
    text = _linked(message.text, message.entities)
    # A forwarded command is someone else's words.
    if not text or not message.from_user or message.forward_origin:
        return None
    mention = re.match(rf"\s*@{re.escape(username)}\b", text, re.IGNORECASE | re.ASCII)
    text = text[mention.end() :] if mention else text
    named = _OTHER_BOT.match(text)
    if named and named[1].lower() != username.lower():
        return None
    chat = _chat(message, account)
    # Only an anonymous admin can write in the group's own name.
    is_admin = message.sender_chat.id == message.chat.id if message.sender_chat else None
    return Request(
        text,
        chat,
        _sender(message.from_user, is_admin),
        event_id=str(message.message_id),
        sent_at=int(message.date.timestamp()) * 1000,
        locale=message.from_user.language_code,
        quoted=_quoted(message),
        addressed=bool(mention or named) or not chat.is_group,
    )


def from_press(query: CallbackQuery, account: str) -> Request | None:
    """None if the message is too old for Telegram to say which topic it is in."""
    if not query.data or not isinstance(query.message, Message):
        return None
    return Request(
        query.data,
        _chat(query.message, account),
        _sender(query.from_user, None),
        event_id=f"press:{query.id}",
        locale=query.from_user.language_code,
        addressed=True,
    )


def _sender(user: User, is_admin: bool | None) -> Sender:
    return Sender(str(user.id), user.full_name, is_admin=is_admin)


def _quoted(message: Message) -> str | None:
    if message.quote:
        return _linked(message.quote.text, message.quote.entities)
    if not (answered := message.reply_to_message):
        return None
    written = _linked(answered.text or answered.caption, answered.entities or answered.caption_entities)
    return written or words_of_rich(answered.to_dict().get("rich_message"))


def _linked(text: str | None, entities: Sequence[MessageEntity] | None) -> str | None:
    return text and with_addresses(text, [entity.to_dict() for entity in entities or ()])


def _chat(message: Message, account: str) -> Chat:
    topic = str(message.message_thread_id or "")
    is_group = message.chat.type != "private"
    thread, address = None, ""
    if message.direct_messages_topic:
        thread, address = str(message.direct_messages_topic.topic_id), _DIRECT_TOPIC
    elif not is_group:
        # The companion's DM topics are its own: all of them stand for the DM with the assistant.
        address = topic if message.is_topic_message else ""
    elif message.chat.is_forum:
        # OpenClaw keys a reply in General by its thread id, to which nothing can be sent.
        thread, address = topic or GENERAL_TOPIC, "" if message.is_topic_message else _OUTSIDE_TOPICS
    return Chat(
        "telegram", str(message.chat.id), is_group, thread, account, way=Way.COMPANION, address=address
    )


def thread_fields(chat: Chat) -> dict[str, int]:
    if chat.address == _DIRECT_TOPIC and chat.thread:
        return {"direct_messages_topic_id": int(chat.thread)}
    topic = chat.address or chat.thread or ""
    is_general = chat.is_group and topic == GENERAL_TOPIC
    return {"message_thread_id": int(topic)} if topic.isdecimal() and not is_general else {}
