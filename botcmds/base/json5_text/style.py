"""Writes new JSON5 the way the text around it is written."""

import json
import re
from dataclasses import dataclass
from typing import Any

from botcmds.base.json5_text.tree import LINE_ENDS, Node

_BARE_KEY = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_UNSAFE_RAW = re.compile("[\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class Style:
    newline: str
    indent_step: str
    quote: str
    key_quote: str  # empty where keys go without quotes
    colon: str
    gap: str  # after a comma, within one line
    padding: str  # inside the braces of a one-line object
    trailing_comma: bool

    def entry(self, key: str | int, value: Any, indent: str | None) -> str:
        if isinstance(key, int):
            return self.value(value, indent)
        if self.key_quote or not _BARE_KEY.fullmatch(key):
            key = _string(key, self.key_quote or self.quote)
        return key + self.colon + self.value(value, indent)

    def value(self, value: Any, indent: str | None) -> str:
        """`value` as text that starts on a line with this indent, or all on one line if that is None."""
        if isinstance(value, str):
            return _string(value, self.quote)
        if not value or not isinstance(value, dict | list):
            return json.dumps(value)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        inner = None if indent is None else indent + self.indent_step
        entries = [self.entry(key, item, inner) for key, item in pairs]
        if indent is None:
            padding = self.padding if isinstance(value, dict) else ""
            return opening + padding + f",{self.gap}".join(entries) + padding + closing
        lines = ",".join(f"{self.newline}{inner}{entry}" for entry in entries)
        return opening + lines + ("," if self.trailing_comma else "") + self.newline + indent + closing


def style_near(text: str, root: Node, near: Node) -> Style:
    """Each habit is taken from `near` if it shows there, else from the whole text, else from plain JSON."""
    nodes = [*near.walk(), *root.walk()]
    filled = [node for node in nodes if node.entries]
    objects = [node for node in filled if isinstance(node.value, dict)]
    members = [entry for node in objects for entry in reversed(node.entries)]
    blocks = [node for node in filled if starts_line(text, node.entries[0].start)]

    quotes = (text[node.start] for node in nodes if isinstance(node.value, str))
    # A key that needs its quotes says nothing about the habit.
    key_starts = (text[entry.start] for entry in members if _BARE_KEY.fullmatch(str(entry.key)))
    key_start = next(key_starts, '"')
    colons = (text[entry.key_end : entry.node.start] for entry in members)
    colon = next((colon for colon in colons if colon in (":", ": ", " : ")), ": ")
    gaps = (
        text[node.entries[0].node.end : node.entries[1].start] for node in filled if len(node.entries) > 1
    )
    paddings = (text[node.start + 1 : node.entries[0].start] for node in objects)
    steps = (
        indent_at(text, node.entries[0].start).removeprefix(indent_at(text, node.start)) for node in blocks
    )
    newline = re.search(r"\r?\n", text) or re.search("\r", text)
    return Style(
        newline=newline.group() if newline else "\n",
        indent_step=next(steps, "  "),
        quote=next(quotes, "'" if key_start == "'" else '"'),
        key_quote=key_start if key_start in "\"'" else "",
        colon=colon,
        gap=next((gap[1:] for gap in gaps if gap in (",", ", ")), "" if colon == ":" else " "),
        padding=next((padding for padding in paddings if padding in ("", " ")), ""),
        trailing_comma=bool(blocks) and blocks[0].entries[-1].comma is not None,
    )


def line_before(text: str, offset: int) -> str:
    """What precedes `offset` on its line."""
    return text[max(text.rfind(end, 0, offset) for end in LINE_ENDS) + 1 : offset]


def starts_line(text: str, offset: int) -> bool:
    return not line_before(text, offset).strip()


def indent_at(text: str, offset: int) -> str:
    line = line_before(text, offset)
    return line.removesuffix(line.lstrip())


def _string(value: str, quote: str) -> str:
    body = json.dumps(value, ensure_ascii=False)[1:-1]
    body = _UNSAFE_RAW.sub(lambda match: f"\\u{ord(match.group()):04x}", body)
    if quote == "'":
        body = body.replace('\\"', '"').replace("'", "\\'")
    return quote + body + quote
