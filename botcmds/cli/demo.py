"""`botcmds demo`: a chat in the terminal, beside a made-up OpenClaw home."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import click

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from botcmds.base.durations import parse_duration
from botcmds.base.i18n import current_language, language_of, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.spelling import fold
from botcmds.cli.demo_home import CHATS, PERSON, Sample
from botcmds.cli.system_language import system_language
from botcmds.cli.terminal import finish, language_option, show, with_app


@click.command()
@language_option
def demo(lang: str | None) -> None:
    """Try the commands on a throwaway sample. Needs no account and no network."""
    lang = lang or language_of(os.environ.get("BOTCMDS_LANGUAGE")) or system_language(os.environ)
    with tempfile.TemporaryDirectory(prefix="botcmds-demo-", ignore_cleanup_errors=True) as folder:
        sample = Sample(Path(folder))
        with_app(lambda app: _Demo(app, sample).run(), lang, sample.env)


class _Demo:
    def __init__(self, app: App, sample: Sample) -> None:
        self._app, self._sample = app, sample
        self._where = "topic"

    async def run(self) -> None:
        await self._sample.tell_story(await self._app.context.openclaw.view())
        show(Reply([t("This is a Telegram topic on a sample OpenClaw. Nothing here touches your own.")]))
        await self._play("/session status", "/session why")
        self._where = "dm"
        click.echo()
        show(Reply([t("In your DM the conversation grew long, and the assistant forgot where the key is.")]))
        await self._play("/session why", f"/recall {t('Where did I put the spare key?')}")
        hints = [
            t("Your turn: try `/session help`, `/remember I like tea` or `/session policy preset personal`."),
            t("`:dm`, `:group` and `:topic` change chat, `:wait 20h` lets time pass, `:quit` ends."),
            t("The sample has no gateway, so `/probe`, `/session resume` and timeouts cannot act here."),
        ]
        click.echo()
        show(Reply(hints))
        while (line := self._read()) is not None and fold(line) not in (":quit", ":q", "quit", "exit"):
            try:
                show(await self._answer(line))
            except Problem as problem:
                show(problem.reply(trusted=True))

    async def _play(self, *commands: str) -> None:
        for command in commands:
            click.echo(f"\n{self._prompt()}{command}")
            show(await self._answer(command))

    def _prompt(self) -> str:
        return click.style(f"{self._where}> ", fg="green")

    def _read(self) -> str | None:
        click.echo(f"\n{self._prompt()}", nl=False)
        # While the event loop runs, the first Ctrl-C would not interrupt a read.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            line = sys.stdin.readline()
        except KeyboardInterrupt:
            line = ""
        finally:
            signal.signal(signal.SIGINT, handler)
        if not (line and sys.stdin.isatty()):
            click.echo(line.rstrip("\n"))
        return (line.strip() or "/session status") if line else None

    async def _answer(self, line: str) -> Reply:
        word, _, rest = fold(line).partition(" ")
        if word[:1] == ":" and word[1:] in CHATS:
            self._where, line = word[1:], "/session status"
        elif word == ":wait":
            self._sample.wait(parse_duration(rest))
            line = "/session status"
        chat, sample = CHATS[self._where], self._sample
        sender, locale = Sender(PERSON), current_language()
        request = Request(line, chat, sender, locale=locale, addressed=True, role=Role.OWNER, at=sample.now)
        if reply := await self._app.answer(request):
            return await finish(reply)
        if await sample.talk((await self._app.context.openclaw.view()), chat, line, sample.now):
            return Reply([t("(The assistant answers, in a new conversation.)")])
        return Reply([t("(The assistant answers.)")])
