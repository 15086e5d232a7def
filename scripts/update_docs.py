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
from botcmds.base.i18n import language, t
from botcmds.base.text import code
from botcmds.base.times import moment_of, now_ms
from botcmds.cli.demo_home import CHATS, PERSON, Sample
from botcmds.cli.terminal import finish
from botcmds.core.command import SESSION_SPELLING

DOCS = Path(__file__).parents[1] / "docs"
EVENING = moment_of(datetime.fromisoformat("2027-01-04T22:48+08:00"))
WIDTH, COLUMNS, LINE = 640, 78, 21
EXAMPLE = re.compile(r"^```text (dm|group|topic)\n> (.*)\n(?s:.*?)^```$", re.MULTILINE)
"""In a guide: the chat, what is typed there, and the reply, which this script fills in."""
PREAMBLES = {
    "en": """# Chat commands

[中文](commands.zh.md)

<!-- Written by scripts/update_docs.py from the features' declarations. -->

`/sess` works in place of `/session`. Letter case, full-width characters and extra spaces do not matter,
and a typo gets the nearest command. Every button has a typed equivalent. The role is the least that may use
the command at all: see [who may do what](reference/access.md). [The guide](guide.md) has examples.

| Command | Role | Does | Arguments |
|---|---|---|---|
""",
    "zh": """# 聊天命令

[English](commands.md)

<!-- Written by scripts/update_docs.py from the features' declarations. -->

`/sess` 可以代替 `/session`。大小写、全角字符和多余的空格都不影响，打错了会提示最接近的命令。
每个按钮都有对应的命令。“角色”是使用该命令至少需要的身份，见[权限](reference/access.md)（英文）。
例子见[使用指南](guide.zh.md)。

对辅助机器人，或者 OpenClaw 早于 2026.3.24 时，请保留开头的英文单词，例如 `/sess 状态`。

| 命令 | 中文写法 | 角色 | 作用 | 参数 |
|---|---|---|---|---|
""",
}
ROLES_IN_CHINESE = {Role.MEMBER: "成员", Role.ADMIN: "管理员", Role.OWNER: "所有者"}


def in_chinese(command):
    """The shortest Chinese line that leads to the command, with the words for its choices."""
    if not command.spellings:
        return ""
    word, root = command.spellings[0], COMMANDS.by_path.get(command.path.split()[0])
    if COMMANDS.spellings().get(word) != command.path:
        word = f"{(root.spellings or [root.path])[0] if root else SESSION_SPELLING} {word}"
    choices = ["|".join(each.spellings) for each in command.arguments if each.spellings and not each.prefix]
    return f"`/{' '.join([word, *choices])}`"


def command_row(command, locale):
    usage, role = f"`{command.usage}`", command.role
    names = (
        [usage, in_chinese(command), ROLES_IN_CHINESE[role]] if locale == "zh" else [usage, role.name.lower()]
    )
    arguments = "<br>".join(f"`{each.name}`: {written(each.description)}" for each in command.arguments)
    return [cell.replace("|", r"\|") for cell in (*names, written(command.description), arguments)]


def written(message):
    return "".join(f"`{span.text}`" if span.is_code else span.text for span in t(message).spans)


def commands_page(locale):
    with language(locale):
        rows = [command_row(command, locale) for command in COMMANDS]
    return PREAMBLES[locale] + "".join(f"| {' | '.join(row)} |\n" for row in rows)


async def replies(locale, typed):
    """What the owner gets for each (chat, line), one after another, in the demo's home."""
    with tempfile.TemporaryDirectory() as folder, language(locale):
        sample = Sample(Path(folder), EVENING - now_ms())
        app = App(sample.env, clock=lambda: EVENING)
        await sample.tell_story(await app.context.openclaw.view())
        fields = {"locale": locale, "role": Role.OWNER, "at": EVENING}
        answers = [
            await finish(await app.answer(Request(line, CHATS[chat], Sender(PERSON), **fields)))
            for chat, line in typed
        ]
        await app.close()
    return answers


def labels(reply):
    return " ".join(f"[{button.label}]" for button in reply.buttons)


def guide(name, locale):
    page = (DOCS / name).read_text(encoding="utf-8")
    answers = iter(asyncio.run(replies(locale, EXAMPLE.findall(page))))

    def filled(example):
        reply = next(answers)
        if not reply.ok:
            raise ValueError(f"{name}: {example[2]} is refused: {reply}")
        shown = "\n".join([*map(str, reply.lines), labels(reply)]).strip()
        return f"```text {example[1]}\n> {example[2]}\n\n{shown}\n```"

    return EXAMPLE.sub(filled, page)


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


def picture(locale, words):
    typed = [("dm", "/session why"), ("dm", f"/recall {words}")]
    shapes, top = [], 16
    for (_, line), reply in zip(typed, asyncio.run(replies(locale, typed)), strict=True):
        width = columns(line) * 8 + 40
        left = WIDTH - 16 - width
        shapes.append(f'<rect x="{left}" y="{top}" width="{width}" height="34" rx="14" fill="#d4f3c4"/>')
        shapes.append(f'<text x="{left + width // 2}" y="{top + 22}" text-anchor="middle">{line}</text>')
        lines = [*reply.lines, code(labels(reply))] if reply.buttons else reply.lines
        rows = [(row, index == 0) for index, each in enumerate(lines) for row in wrapped(each)]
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
    return {
        "commands.md": commands_page("en"),
        "commands.zh.md": commands_page("zh"),
        "guide.md": guide("guide.md", "en"),
        "guide.zh.md": guide("guide.zh.md", "zh"),
        "replies.svg": picture("en", "spare key"),
        "replies.zh.svg": picture("zh", "备用钥匙"),
    }


if __name__ == "__main__":
    for name, content in pages().items():
        (DOCS / name).write_text(content, encoding="utf-8", newline="\n")
