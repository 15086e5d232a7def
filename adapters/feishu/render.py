"""A Reply as message cards. Pure, and the only place that escapes."""

import json
import re
from collections.abc import Sequence
from typing import Any

from botcmds.base.chat import Chat
from botcmds.base.reply import Button, Reply
from botcmds.base.text import Text, merged

TEXT_BYTES = 18_000
"""Of the 30 KB that a request may take. The rest is for buttons and the envelope."""

_MARKUP = re.compile(
    r"""[&<>*_~`\[\]\\|$@]          # anywhere
    | :(?=//|\w*[^\W\d]\w*:)        # a link, or an :emoji:
    | (?<=[wW]{3})\.                # a link without its scheme
    | ^[^\S\n] | ^[#+=:-]           # an indent, heading, list, rule or table
    | (?<=\d)[.)](?=\s|$)           # a numbered list
    | \r""",
    re.VERBOSE | re.MULTILINE,
)
# Feishu does not say that tags are inert inside code, and entities are not decoded there.
_SAFE_AS_CODE = re.compile(r"(?!\s)[^`<\r\n]+(?<!\s)")


def render(reply: Reply, chat: Chat) -> list[str]:
    """The `content` of each message that the reply takes."""
    return [_card(page, chat) for page in reply.split(_fits)]


def markdown(lines: Sequence[Text]) -> str:
    return "\n".join(map(_line, lines))


def _line(line: Text) -> str:
    parts = []
    for text, is_code in merged(line.spans):
        as_code = is_code and _SAFE_AS_CODE.fullmatch(text)
        parts.append(f"`{text}`" if as_code else _MARKUP.sub(lambda match: f"&#{ord(match[0])};", text))
    return "".join(parts)


def _fits(lines: Sequence[Text]) -> bool:
    # A card is JSON inside a JSON string.
    return len(_json(_json(markdown(lines))).encode()) <= TEXT_BYTES


def _card(reply: Reply, chat: Chat) -> str:
    elements: list[dict[str, Any]] = [{"tag": "markdown", "content": markdown(reply.lines)}]
    if reply.buttons:
        columns = [{"tag": "column", "width": "auto", "elements": [_button(b, chat)]} for b in reply.buttons]
        elements.append({"tag": "column_set", "flex_mode": "flow", "columns": columns})
    config = {"update_multi": True, "enable_forward": not reply.buttons}
    return _json({"schema": "2.0", "config": config, "body": {"elements": elements}})


def _button(button: Button, chat: Chat) -> dict[str, Any]:
    # A press names neither the kind of chat nor the topic, so the button carries them.
    value = {
        "command": button.command,
        "is_group": chat.is_group,
        "thread": chat.thread or "",
        "thread_alias": chat.thread_alias or "",
        "address": chat.address,
    }
    return {
        "tag": "button",
        "text": {"tag": "plain_text", "content": str(button.label)},
        "behaviors": [{"type": "callback", "value": value}],
    }


def _json(value: object) -> str:
    # Half of a surrogate pair, as a cut transcript may hold, cannot be sent.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()
