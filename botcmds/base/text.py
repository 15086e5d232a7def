"""Text that keeps our markup apart from its content, so that only renderers escape."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple


class Span(NamedTuple):
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class Text:
    spans: tuple[Span, ...] = ()

    def __str__(self) -> str:
        return "".join(span.text for span in self.spans)

    def __bool__(self) -> bool:
        return any(span.text for span in self.spans)

    def __add__(self, other: "Text | str") -> "Text":
        return Text(self.spans + plain(other).spans)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Neighbours of one kind as one span. A renderer escapes these, as markup could form across two."""
    runs = groupby((span for span in spans if span.text), key=lambda span: span.is_code)
    return [Span("".join(span.text for span in run), is_code) for is_code, run in runs]


def plain(value: object) -> Text:
    return value if isinstance(value, Text) else Text((Span(str(value)),))


def code(value: object) -> Text:
    """A command, a config key or someone's words: monospaced, and never a link or a mention."""
    return Text((Span(str(value), is_code=True),))


def join(separator: Text | str, parts: Iterable[Text | str]) -> Text:
    """Join the parts that are not empty."""
    joined = Text()
    for part in filter(None, parts):
        joined = joined + separator + part if joined else plain(part)
    return joined


def decode_in_pieces(data: bytes, errors: str) -> Iterator[str]:
    """UTF-8. Between the pieces other threads can run, which they cannot during one call on megabytes."""
    pieces = (data[start : start + 2**14] for start in range(0, len(data), 2**14))
    return codecs.iterdecode(pieces, "utf-8", errors)


def utf16_length(text: str) -> int:
    """Length as JavaScript counts it, and with it OpenClaw and the platforms."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def excerpt(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
