"""A reply as Telegram messages in HTML. All escaping happens here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape

from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text, merged, utf16_length

MAX_LENGTH = 4096
MAX_ENTITIES = 100
"""Past this Telegram drops formatting, and with it what keeps a mention inert."""
_ROW = 3
# Telegram makes these live in plain text, and only a code span stops it.
_LIVE = re.compile(r"((?<!\w)@[A-Za-z]\w*|\b[a-z]+://\S+)", re.ASCII)
_OUR_COMMAND = re.compile(r"^/(?:session|sess|remember|forget|recall|probe)(?= |$)")


@dataclass(frozen=True)
class Message:
    html: str
    keyboard: list[list[tuple[str, str]]]
    """Rows of label and callback data."""


def render(reply: Reply) -> list[Message]:
    messages = []
    for index, page in enumerate(reply.split(_fits)):
        keys = [(str(button.label), button.command) for button in page.buttons]
        rows = [keys[start : start + _ROW] for start in range(0, len(keys), _ROW)]
        messages.append(Message(_html(page.lines, has_headline=index == 0), rows))
    return messages


def addressed_to(username: str, reply: Reply) -> Reply:
    """Names the bot in each suggested command. A bare one reaches only the bot that spoke last in a group."""

    def named(span: Span) -> Span:
        return Span(_OUR_COMMAND.sub(rf"\g<0>@{username}", span.text), True) if span.is_code else span

    return replace(reply, lines=[Text(tuple(map(named, line.spans))) for line in reply.lines])


def _fits(lines: Sequence[Text]) -> bool:
    is_short = utf16_length("\n".join(map(str, lines))) <= MAX_LENGTH
    return is_short and _html(lines, has_headline=True).count("</") <= MAX_ENTITIES


def _html(lines: Sequence[Text], *, has_headline: bool) -> str:
    return "\n".join(_line(line, is_bold=has_headline and index == 0) for index, line in enumerate(lines))


def _line(line: Text, *, is_bold: bool) -> str:
    parts = []
    for text, is_code in merged(line.spans):
        for position, piece in enumerate(["", text] if is_code else _LIVE.split(text)):
            tag = "code" if position % 2 else "b" if is_bold else ""
            escaped = escape(piece, quote=False)
            parts.append(f"<{tag}>{escaped}</{tag}>" if tag and piece else escaped)
    return "".join(parts)
