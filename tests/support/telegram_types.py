"""The people, chats and messages of the loopback Telegram, and their Bot API form."""

import html
import re
import time
from dataclasses import dataclass, field

GENERAL = 1


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def command_entities(text):
    return [
        {"type": kind, "offset": utf16_length(text[: found.start()]), "length": len(found[0])}
        for kind, pattern in (("bot_command", r"/\w+(@\w+)?"), ("mention", r"@\w+"))
        for found in re.finditer(rf"(?:^|(?<=\s)){pattern}", text, re.ASCII)
    ]


def visible_text(params):
    """What a reader sees of a message or caption sent as plain text or HTML."""
    text = params.get("text", params.get("caption", ""))
    return html.unescape(re.sub(r"<[^>]*>", "", text)) if params.get("parse_mode") == "HTML" else text


@dataclass(frozen=True)
class User:
    id: int
    first_name: str = "User"
    language_code: str | None = "en"
    username: str | None = None
    is_bot: bool = False

    def as_json(self):
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Chat:
    """A place to talk: a chat and, in a forum, one topic of it."""

    id: int
    type: str
    topic: int | None = None

    def as_json(self):
        name = {"first_name": "User"} if self.type == "private" else {"title": f"Group {self.id}"}
        forum = {"is_forum": True} if self.topic and self.type == "supergroup" else {}
        return {"id": self.id, "type": self.type, **name, **forum}

    def message(self, message_id, sender, **content):
        in_topic = self.topic not in (None, GENERAL)
        return {
            "message_id": message_id,
            "date": int(time.time()),
            "chat": self.as_json(),
            "from": sender.as_json(),
            **({"message_thread_id": self.topic, "is_topic_message": True} if in_topic else {}),
            **content,
        }


USER = User(111)


def dm(user=USER):
    return Chat(user.id, "private")


def group(chat_id=-456):
    return Chat(chat_id, "group")


def supergroup(chat_id=-100123):
    return Chat(chat_id, "supergroup")


def topic(topic_id=42, chat_id=-100777):
    return Chat(chat_id, "supergroup", topic_id)


def general(chat_id=-100777):
    return topic(GENERAL, chat_id)


@dataclass
class Call:
    """One Bot API request. Forms and JSON give the same `params`; an upload is an `Upload`."""

    token: str
    method: str
    params: dict
    at: float = field(default_factory=time.perf_counter)
    result: object = None
    error: str | None = None

    @property
    def text(self):
        return visible_text(self.params)

    @property
    def buttons(self):
        """Callback data by label."""
        rows = self.params.get("reply_markup", {}).get("inline_keyboard", [])
        return {button["text"]: button.get("callback_data") for row in rows for button in row}

    def went_to(self, chat):
        thread = self.result.get("message_thread_id", GENERAL)
        return self.result["chat"]["id"] == chat.id and thread == (chat.topic or GENERAL)


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
