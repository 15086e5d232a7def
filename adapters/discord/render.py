"""A reply as Discord messages. All escaping happens here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from botcmds.base.reply import Attachment, Button, Reply
from botcmds.base.text import Text, excerpt, utf16_length

MAX_CONTENT = 2000
MAX_LABEL = 80
ROW = 5
MAX_BUTTONS = 5 * ROW

_MARKUP = re.compile(
    r"""
      [\\*_~`|<\[@]
    | :(?=//|[\w+-]+:)            # a link, or an emoji's name
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(\s*(?:\d+(?=\.\s)|(?=[>#-])))", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    body: dict[str, Any]
    files: Sequence[Attachment] = ()


def render(reply: Reply) -> list[Message]:
    if len(reply.buttons) > MAX_BUTTONS:
        reply = reply.without_buttons()
    pages = reply.split(lambda lines: utf16_length(_content(lines)) <= MAX_CONTENT)
    return [
        Message(
            {
                "content": _content(page.lines),
                "components": _rows(page.buttons),
                "allowed_mentions": {"parse": [], "replied_user": False},
            },
            page.files,
        )
        for page in pages
    ]


def _content(lines: Sequence[Text]) -> str:
    return "\n".join(map(_line, lines))


def _line(line: Text) -> str:
    # Neighbours of one kind are joined first, since markup could form across them.
    runs = groupby((span for span in line.spans if span.text), key=lambda span: span.is_code)
    return "".join((_code if is_code else _plain)("".join(s.text for s in run)) for is_code, run in runs)


def _plain(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", text))


def _code(text: str) -> str:
    # Nothing can be escaped inside a code span, so a line with a backtick is shown as plain text.
    lines = text.split("\n")
    return "\n".join(f"`{line}`" if line.strip() and "`" not in line else _plain(line) for line in lines)


def _rows(buttons: Sequence[Button]) -> list[dict[str, Any]]:
    # Discord refuses a message in which two buttons share an id.
    labels = {button.command: excerpt(str(button.label), MAX_LABEL) for button in buttons}
    drawn = [{"type": 2, "style": 2, "label": label, "custom_id": id_} for id_, label in labels.items()]
    return [{"type": 1, "components": drawn[start : start + ROW]} for start in range(0, len(drawn), ROW)]
