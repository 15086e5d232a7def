"""People, apps and messages on the loopback Feishu. A person is a name; each app has its own ids for them."""

import itertools
import json
import re
import time
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from tests.support.loopback import Log

SCOPES = {
    *("im:message:send_as_bot", "im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly"),
    *("im:chat:readonly", "im:resource", "im:message:readonly", "contact:contact.base:readonly"),
}
_numbers = itertools.count(1)


def new_id(prefix):
    return f"{prefix}_{time.time_ns():x}{next(_numbers)}"


def card_tokens(markdown):
    """Every token that CommonMark, with the extensions that cards have, finds."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    return [token for block in blocks for token in block.children or [block]]


def card_text(markdown):
    breaks = {"softbreak": "\n", "hardbreak": "\n", "paragraph_close": "\n\n"}
    return "".join(breaks.get(token.type, token.content) for token in card_tokens(markdown)).rstrip("\n")


class FeishuApp:
    def __init__(self, name):
        self.name, self.secret = name, new_id("secret")
        self.app_id = f"cli_{next(_numbers):016x}"  # the Node SDK insists on this shape
        self.token, self.scopes = new_id("t"), set(SCOPES)
        self.is_published, self.visibility, self.contacts = True, {"is_all": True}, ["owner"]
        self.sockets = []
        self.connections, self.acks, self.calls, self.sent = Log(), Log(), Log(), Log()
        self.faults = []
        """HTTP statuses with which to answer the next outgoing messages."""

    def open_id(self, person):
        return f"ou_{self.name}_{person}"

    def person(self, open_id):
        return open_id.removeprefix(self.open_id("")) if open_id.startswith(self.open_id("")) else None

    def ids(self, person):
        return {"open_id": self.open_id(person), "union_id": f"on_{person}", "user_id": f"u{person}"}

    def dm(self, person):
        return f"oc_dm_{self.name}_{person}"


@dataclass
class Message:
    chat_id: str
    kind: str
    content: str
    author: str
    root_id: str | None = None
    parent_id: str | None = None
    thread_id: str | None = None
    mentions: tuple = ()
    """Names, in the order of their placeholders."""
    file: tuple | None = None
    is_edit: bool = False
    recalled: bool = False
    id: str = field(default_factory=lambda: new_id("om"))
    time: int = field(default_factory=lambda: time.time_ns() // 10**6)

    @property
    def is_dm(self):
        return self.chat_id.startswith("oc_dm_")

    def fields(self):
        threading = {name: getattr(self, name) for name in ("root_id", "parent_id", "thread_id")}
        own = {"message_id": self.id, "chat_id": self.chat_id, "create_time": str(self.time)}
        return own | {name: value for name, value in threading.items() if value}

    def nodes(self, *tags):
        found = []
        json.loads(self.content, object_hook=lambda node: found.append(node) or node)
        return [node for node in found if node.get("tag") in tags]

    @property
    def markdown(self):
        return "\n".join(node.get("content") or node["text"] for node in self.nodes("markdown", "md", "text"))

    @property
    def text(self):
        return json.loads(self.content)["text"] if self.kind == "text" else card_text(self.markdown)

    @property
    def buttons(self):
        """Each button's value, by its command."""
        values = [button["behaviors"][0]["value"] for button in self.nodes("button")]
        return {value["command"]: value for value in values}

    @property
    def pings(self):
        return bool(re.search(r"<(at|person)\b", self.markdown, re.IGNORECASE))
