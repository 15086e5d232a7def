"""Feishu's events as requests. Pure: whatever needs a look-up is left to the listener."""

from dataclasses import dataclass
from typing import Any

from botcmds.base.chat import Chat, Request, Sender, Way

from . import sdk
from .content import text_of
from .place import chat_id_of, placed

MESSAGE = "im.message.receive_v1"
PRESS = "card.action.trigger"


@dataclass(frozen=True)
class Incoming:
    request: Request
    """Its sender, and in a DM its chat, still go by the companion's `open_id`."""
    union_id: str | None
    message_id: str
    """The command, or the card that was pressed."""
    quoted_id: str | None = None


def parse(event: dict[str, Any], account: str, bot_id: str) -> Incoming | None:
    kind = event.get("header", {}).get("event_type")
    if kind == MESSAGE:
        return _message(sdk.P2ImMessageReceiveV1(event).event, account, bot_id)
    return _press(sdk.P2CardActionTrigger(event), account) if kind == PRESS else None


def quoted_id(message: Any) -> str | None:
    """Every message in a topic has its first message for a parent, without quoting it."""
    if message.thread_id and message.parent_id == message.root_id:
        return None
    return message.parent_id or None


def _message(event: Any, account: str, bot_id: str) -> Incoming | None:
    message, person = event.message, event.sender.sender_id
    if event.sender.sender_type != "user" or message.message_type not in ("text", "post"):
        return None
    mentions = message.mentions or []
    names = {m.key: "" if m.id.open_id == bot_id else m.name for m in mentions}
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


def _press(press: Any, account: str) -> Incoming | None:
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
