"""Writes the pages that come from the code: `python scripts/update_docs.py`. A test keeps them current."""

import asyncio
import re
import tempfile
from datetime import datetime
from html import escape
from pathlib import Path
from unicodedata import east_asian_width

from botcmds.app import COMMANDS, App
from botcmds.base.chat import Request, Role, Sender
from botcmds.base.times import moment_of, now_ms
from botcmds.cli.demo_home import CHATS, PERSON, Sample

DOCS = Path(__file__).parents[1] / "docs"
EVENING = moment_of(datetime.fromisoformat("2027-01-04T22:48+08:00"))
WIDTH, COLUMNS, LINE = 640, 78, 21
PREAMBLE = """# Chat commands

<!-- Written by scripts/update_docs.py from the features' declarations. -->

`/sess` works in place of `/session`. Letter case, full-width characters and extra spaces do not matter,
and a typo gets the nearest command. Every button has a typed equivalent. The role is the least that may use
the command at all: see [who may do what](access.md).

| Command | Role | Does | Arguments |
|---|---|---|---|
"""


def commands_page():
    rows = [
        [
            f"`{command.usage}`".replace("|", r"\|"),
            command.role.name.lower(),
            command.description,
            "<br>".join(f"`{argument.name}`: {argument.description}" for argument in command.arguments),
        ]
        for command in COMMANDS
    ]
    return PREAMBLE + "".join(f"| {' | '.join(row)} |\n" for row in rows)


async def replies(language, lines):
    with tempfile.TemporaryDirectory() as folder:
        sample = Sample(Path(folder), EVENING - now_ms())
        app = App(sample.env)
        await sample.tell_story(await app.context.openclaw.view())
        fields = {"locale": language, "role": Role.OWNER, "at": EVENING}
        answers = [
            await app.answer(Request(line, CHATS["topic"], Sender(PERSON), **fields)) for line in lines
        ]
        await app.close()
    return answers


def columns(text):
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def wrapped(line):
    row, used = [], 0
    for span in line.spans:
        for word in [span.text] if span.is_code else re.findall(r"[!-~]+ *|.", span.text):
            size = columns(word) * (1.15 if span.is_code else 1)
            if used + size > COLUMNS:
                yield "".join(row)
                row, used = [], 0
            row.append(f'<tspan class="code">{escape(word)}</tspan>' if span.is_code else escape(word))
            used += size
    yield "".join(row)


def picture(language):
    typed = ("/session status", "/session why")
    shapes, top = [], 16
    for line, reply in zip(typed, asyncio.run(replies(language, typed)), strict=True):
        shapes.append(f'<rect x="{WIDTH - 156}" y="{top}" width="140" height="34" rx="14" fill="#d4f3c4"/>')
        shapes.append(f'<text x="{WIDTH - 86}" y="{top + 22}" text-anchor="middle">{line}</text>')
        rows = [
            (row, index == 0)
            for index, each in enumerate(reply.without_buttons().lines)
            for row in wrapped(each)
        ]
        top, height = top + 44, len(rows) * LINE + 18
        shapes.append(f'<rect x="16" y="{top}" width="{WIDTH - 52}" height="{height}" rx="14" fill="#fff"/>')
        for number, (row, is_headline) in enumerate(rows, 1):
            weight = ' font-weight="600"' if is_headline else ""
            shapes.append(f'<text x="30" y="{top + 3 + number * LINE}"{weight}>{row}</text>')
        top += height + 14
    style = "text{font-family:system-ui,sans-serif;font-size:14px;fill:#111;white-space:pre}"
    style += ".code{font-family:ui-monospace,monospace;font-size:13px;fill:#1b5fa8}"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}"><style>{style}</style>'
    return "\n".join(
        [head, f'<rect width="{WIDTH}" height="{top}" rx="10" fill="#dfe7ee"/>', *shapes, "</svg>\n"]
    )


def pages():
    return {"commands.md": commands_page(), "replies.svg": picture("en"), "replies.zh.svg": picture("zh")}


if __name__ == "__main__":
    for name, content in pages().items():
        (DOCS / name).write_text(content, encoding="utf-8", newline="\n")
