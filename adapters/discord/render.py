"""A reply as Discord messages. All escaping happens here."""

import io
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import discord

from botcmds.base.reply import Button, Reply
from botcmds.base.text import Text, excerpt, utf16_length

MAX_CONTENT = 2000
MAX_LABEL = 80
MAX_BUTTONS = 25

_MARKUP = re.compile(
    r"""
      [\\*_~`|<\[@]
    | :(?=//|[\w+-]+:)            # a link, or an emoji's name
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(\s*(?:\d+(?=\.\s)|(?=[>#-])))", re.MULTILINE)


def render(reply: Reply) -> list[Reply]:
    """The pages, each of which fits one message."""
    if len(reply.buttons) > MAX_BUTTONS:
        reply = reply.without_buttons()
    return reply.split(lambda lines: utf16_length(_content(lines)) <= MAX_CONTENT)


def fields(page: Reply, files_as: str = "files") -> dict[str, Any]:
    """A page as the SDK's keyword arguments. Its edits call the files `attachments`."""
    files = [discord.File(io.BytesIO(file.content), file.name) for file in page.files]
    return {"content": _content(page.lines), "view": _view(page.buttons), files_as: files}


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


def _view(buttons: Sequence[Button]) -> discord.ui.View:
    view = discord.ui.View()
    # Discord refuses a message in which two buttons share an id.
    for command, label in {button.command: str(button.label) for button in buttons}.items():
        view.add_item(discord.ui.Button(label=excerpt(label, MAX_LABEL), custom_id=command))
    # The listener takes every press, so the SDK need not keep the view.
    view.stop()
    return view
