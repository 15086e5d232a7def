"""The words of a `rich_message`: blocks of styled text, as JSON."""

from collections.abc import Iterator, Mapping
from typing import Any


def words_of_rich(message: Mapping[str, Any] | None) -> str | None:
    return "\n".join(_lines(message or {})) or None


def _lines(parent: Mapping[str, Any]) -> Iterator[str]:
    for block in parent.get("blocks", []):
        rows = (" | ".join(map(_words, row)) for row in block.get("cells", []))
        lines = [_words(block.get("summary")), _words(block), *rows, *_lines(block)]
        lines += [f"{item.get('label', '')} " + "\n".join(_lines(item)) for item in block.get("items", [])]
        lines += [_words(block.get("caption")), _words(block.get("credit"))]
        yield from filter(None, map(str.strip, lines))


def _words(text: Any) -> str:
    """Rich text is a string, a list of rich texts, or a style around one."""
    if isinstance(text, list):
        return "".join(map(_words, text))
    if isinstance(text, dict):
        return _words(text.get("text") or text.get("expression") or text.get("alternative_text"))
    return text if isinstance(text, str) else ""
