"""The words that a Telegram message quotes, read from the Bot API's JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from botcmds.openclaw.config.load import dig, items, section


def quoted_in(message: Mapping[str, Any]) -> str | None:
    answered = section(message, "reply_to_message")
    written = dig(message, "quote", "text") or answered.get("text") or answered.get("caption")
    return written or "\n".join(_lines(items(answered, "rich_message", "blocks"))) or None


def _lines(blocks: list[Any]) -> Iterator[str]:
    for block in blocks:
        rows = (" | ".join(map(_words, row)) for row in items(block, "cells"))
        lines = [_words(dig(block, "summary")), _words(block), *rows, *_lines(items(block, "blocks"))]
        for item in items(block, "items"):
            lines.append(f"{dig(item, 'label') or ''} " + "\n".join(_lines([item])))
        lines += [_words(dig(block, "caption")), _words(dig(block, "credit"))]
        yield from filter(None, map(str.strip, lines))


def _words(text: Any) -> str:
    """Rich text is a string, a list of rich texts, or a style around one."""
    if isinstance(text, list):
        return "".join(map(_words, text))
    if isinstance(text, dict):
        return _words(text.get("text") or text.get("expression") or text.get("alternative_text"))
    return text if isinstance(text, str) else ""
