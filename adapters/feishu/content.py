"""The words in a message: plain, rich text or a card."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")


def text_of(kind: str, content: str, names: Mapping[str, str]) -> str:
    """`names` gives the name behind each mention's placeholder. An empty name removes the mention."""
    try:
        body = json.loads(content)
    except ValueError:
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
        return str(piece.get("text", ""))
    person = str(piece.get("user_id", ""))
    return person if person.startswith("@_") else f"@{piece.get('user_name', '')}"
