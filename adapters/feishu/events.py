"""Feishu's events and messages in botcmds' terms. Pure: look-ups are left to the listener.

A Chat's address is the chat id as the receiving app sees it, followed in a topic by `/` and a message
there: Feishu posts to a topic only by replying to one of its messages.
"""

import html
import json
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from botcmds.base.chat import Chat, Request, Sender, Way
from botcmds.base.links import with_address

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")


@dataclass(frozen=True)
class Incoming:
    request: Request
    """Its sender, and in a DM its chat, still go by the companion's `open_id`."""
    union_id: str | None
    message_id: str
    """The command, or the card that was pressed."""
    quoted_id: str | None = None


def from_message(event: Any, account: str, bot_id: str | None) -> Incoming | None:
    """`bot_id` is needed only for a message with mentions."""
    message, person = event.message, event.sender.sender_id
    if event.sender.sender_type != "user" or message.message_type not in ("text", "post"):
        return None
    mentions = message.mentions or []
    names = {m.key: "" if bot_id and m.id.open_id == bot_id else m.name for m in mentions}
    is_group = message.chat_type not in ("p2p", "private")
    addressed = not is_group or "" in names.values()
    if not addressed and any(mention.mentioned_type == "bot" for mention in mentions):
        return None
    request = Request(
        text_of(message.message_type, message.content, names),
        placed(_chat(account, is_group, message.chat_id, person), message),
        _sender(person),
        event_id=message.message_id,
        sent_at=int(message.create_time),
        addressed=addressed,
    )
    return Incoming(request, person.union_id, message.message_id, quoted_id(message))


def from_press(press: Any, account: str) -> Incoming | None:
    value, person, card = press.event.action.value or {}, press.event.operator, press.event.context
    if "command" not in value:
        return None
    chat = _chat(
        account,
        value["is_group"],
        card.open_chat_id,
        person,
        thread=value["thread"] or None,
        thread_alias=value["thread_alias"] or None,
        address=value["address"],
    )
    if chat_id_of(chat) != card.open_chat_id:
        return None  # a copy of the card in another chat
    request = Request(value["command"], chat, _sender(person), event_id=press.header.event_id, addressed=True)
    return Incoming(request, person.union_id, card.open_message_id)


def _chat(account: str, is_group: bool, chat_id: str, person: Any, **rest: Any) -> Chat:
    name = chat_id if is_group else person.open_id
    return Chat("feishu", name, is_group, account=account, way=Way.COMPANION, **rest)


def _sender(person: Any) -> Sender:
    return Sender(person.open_id, aliases=(person.user_id,) if person.user_id else (), own_id=person.open_id)


def quoted_id(message: Any) -> str | None:
    """Every message in a topic has its first message for a parent, without quoting it."""
    if message.thread_id and message.parent_id == message.root_id:
        return None
    return message.parent_id or None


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


def words_of(message: Any, without: Container[str] = ()) -> str | None:
    """The text of a fetched message, `without` the mentions of some names."""
    names = {m.key: "" if m.name in without else m.name for m in message.mentions or []}
    return text_of(message.msg_type, message.body and message.body.content, names) or None


def text_of(kind: str, content: str | None, names: Mapping[str, str]) -> str:
    """`names` gives the name behind each mention's placeholder. An empty name removes the mention."""
    try:
        body = json.loads(content or "")
    except (ValueError, RecursionError):
        return ""  # a recalled message
    if not isinstance(body, dict) or kind not in ("text", "post", "interactive"):
        return ""
    text = str(body.get("text", "")) if kind == "text" else "\n".join(_lines(body))

    def named(match: re.Match[str]) -> str:
        if match[1] not in names:
            return match[0]
        return f"@{names[match[1]]}{match[2]}" if names[match[1]] else ""

    return _PLACEHOLDER.sub(named, text).strip()


def _lines(node: Any) -> Iterator[str]:
    """A post is rows of pieces and a card is a tree; either may be wrapped in a language's name."""
    if isinstance(node, list):
        for item in node:
            yield from ["".join(map(_piece, item))] if isinstance(item, list) else _lines(item)
    elif isinstance(node, dict):
        if node.get("tag") in ("markdown", "lark_md"):
            yield html.unescape(node.get("content", ""))
        elif node.get("tag") == "plain_text":
            yield node.get("content", "")
        elif node.get("tag") != "button":
            if isinstance(title := node.get("title"), str) and title:
                yield title
            yield from _lines(node["content"] if "content" in node else _children(node))


def _children(node: dict[str, Any]) -> list[Any]:
    children = [child for name, child in node.items() if name != "config"]
    # Keep a list of rows whole, so that it is not taken for one row.
    return [{"content": child} for child in children]


def _piece(piece: dict[str, Any]) -> str:
    if piece.get("tag") != "at":
        return with_address(str(piece.get("text", "")), str(piece.get("href", "")))
    person = str(piece.get("user_id", ""))
    return person if person.startswith("@_") else f"@{piece.get('user_name', '')}"
