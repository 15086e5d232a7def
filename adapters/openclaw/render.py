"""Rendering a reply as text for OpenClaw to deliver. Pure.

OpenClaw reads directives in a reply, then treats it as Markdown on some channels and as plain text on
others. Backslash escapes would show on the latter, so words that look like markup become code instead.
"""

import re

from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text, merged

JOINER = "\u2060"
"""Invisible, and ignored in a command that is pasted back."""

_MARKUP = re.compile(r"[*_~`|\[\]\\<>]|&#?\w+;|://|www\.")
# Acted on even inside code: reply tags, media lines, silence tokens, tags, mentions and images.
_ACTIVE = re.compile(
    r"\[(?=\[)|!(?=\[)|[<@](?=\S)|MEDIA(?=\s*:)|(?:NO|HEARTBEAT|ANNOUNCE|REPLY)(?=_(?:REPLY|OK|SKIP))",
    re.IGNORECASE,
)
_BLOCK_START = re.compile(r"\s|[-+#=]|\d+[.)]|```")


def render(reply: Reply) -> str:
    return "\n".join(_line(spans) for text in reply.without_buttons().lines for spans in _lines(text))


def _lines(text: Text) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for span in text.spans:
        first, *others = re.split(r"\r\n|[\r\n\u2028\u2029]", span.text)
        lines[-1].append(Span(first, span.is_code))
        lines.extend([Span(part, span.is_code)] for part in others)
    return lines


def _line(spans: list[Span]) -> str:
    pieces = [piece for span in merged(spans) for piece in _markup_as_code(span)]
    line = "".join(_code(span.text) if span.is_code else span.text for span in merged(pieces))
    line = _ACTIVE.sub(rf"\g<0>{JOINER}", line)
    return JOINER + line if _BLOCK_START.match(line) else line


def _markup_as_code(span: Span) -> list[Span]:
    if span.is_code:
        return [span]
    words = re.split(r"(\s+)", span.text)
    return [Span(word, _MARKUP.search(word) is not None) for word in words]


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
