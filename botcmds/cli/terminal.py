"""What the subcommands share: an App for the length of one command, and a terminal's output."""

import asyncio
import os
import re
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TypeVar

import click

from botcmds.app import App
from botcmds.base.i18n import language, language_of
from botcmds.base.reply import Problem, Reply
from botcmds.cli.system_language import system_language
from botcmds.core.settings import FILE_NAME, Settings, read_toml
from botcmds.storage.database import storage_problem

Result = TypeVar("Result")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHELL_BUSY_SECONDS = 10
_BAR_WIDTH = 24

language_option = click.option("--lang", type=click.Choice(["en", "zh"]), help="The language to answer in.")


def with_app(
    work: Callable[[App], Awaitable[Result]],
    lang: str | None = None,
    env: Mapping[str, str] = os.environ,
    *,
    busy_seconds: float = _SHELL_BUSY_SECONDS,
    failed: Callable[[Reply], None] | None = None,
) -> Result:
    """Run `work`. A Problem is shown, by `failed` or on standard error, and ends with status 1."""

    async def run() -> Result:
        app = App(env, busy_seconds=busy_seconds)
        try:
            with language(lang or _shell_language(app.settings, env)):
                try:
                    return await work(app)
                except sqlite3.Error as error:
                    raise storage_problem(error) from None
        finally:
            await app.close()

    try:
        with language(lang or language_of(env.get("BOTCMDS_LANGUAGE")) or system_language(env)):
            return asyncio.run(run())
    except Problem as problem:
        reply = problem.reply(trusted=True)
        failed(reply) if failed else show(reply, err=True)
        sys.exit(1)


def _shell_language(settings: Settings, env: Mapping[str, str]) -> str:
    is_chosen = env.get("BOTCMDS_LANGUAGE", "").strip() or "language" in read_toml(settings.home / FILE_NAME)
    return settings.language if is_chosen else system_language(env)


def printable(text: str) -> str:
    """Users' text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def show(reply: Reply, *, err: bool = False) -> None:
    for index, line in enumerate(reply.without_buttons().lines):
        spans = (
            click.style(printable(s.text), fg="cyan" if s.is_code else None, bold=index == 0)
            for s in line.spans
        )
        click.echo("".join(spans), err=err)


async def finish(reply: Reply) -> Reply:
    """Wait for a reply's long work, with a progress bar on standard error."""
    if reply.then is None:
        return reply
    show(replace(reply, buttons=()), err=True)
    is_terminal = sys.stderr.isatty()

    async def draw(update: Reply) -> None:
        if is_terminal and update.progress:
            done, total = update.progress
            filled = _BAR_WIDTH * done // max(total, 1)
            click.echo(f"\r[{'#' * filled:.<{_BAR_WIDTH}}] {done}/{total}", nl=False, err=True)

    try:
        return await reply.then(draw)
    finally:
        if is_terminal:
            click.echo(err=True)
