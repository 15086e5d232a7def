"""Links whose address a platform keeps apart from their words."""

from collections.abc import Iterable, Mapping
from typing import Any


def with_address(words: str, address: str) -> str:
    """As Markdown, unless the words are the address already."""
    if not address or words.rstrip("/") in (address.rstrip("/"), address.rstrip("/").partition("://")[2]):
        return words
    return f"[{words}]({address})" if words else address


def with_addresses(text: str, entities: Iterable[Mapping[str, Any]]) -> str:
    """`entities` are Telegram's, which count in UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    for link in sorted((each for each in entities if each.get("url")), key=lambda each: -each["offset"]):
        start, end = 2 * link["offset"], 2 * (link["offset"] + link["length"])
        written = with_address(units[start:end].decode("utf-16-le", "replace"), link["url"])
        units = units[:start] + written.encode("utf-16-le") + units[end:]
    return units.decode("utf-16-le", "replace")
