"""What the subcommands share: an App for the length of one command, and a terminal's output."""

import asyncio
import os
import re
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import click

from botcmds.app import App
from botcmds.base.i18n import current_language, language, language_of, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.text import Text
from botcmds.cli.environment import missing_from
from botcmds.cli.system_language import system_language
from botcmds.core.settings import FILE_NAME, home_of, read_toml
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
            with language(lang or chosen_language(env) or current_language()):
                try:
                    return await work(app)
                except sqlite3.Error as error:
                    raise storage_problem(error) from None
        finally:
            await app.close()

    with problems_shown(lang, env, failed):
        if env is os.environ:
            # Libraries look there for proxies and certificates.
            os.environ.update(missing_from(env))
        return asyncio.run(run())


@contextmanager
def problems_shown(
    lang: str | None, env: Mapping[str, str], failed: Callable[[Reply], None] | None = None
) -> Iterator[None]:
    try:
        with language(lang or language_of(env.get("BOTCMDS_LANGUAGE")) or system_language(env)):
            yield
    except Problem as problem:
        reply = problem.reply(trusted=True)
        failed(reply) if failed else show(reply, err=True)
        sys.exit(1)


@contextmanager
def file_errors_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        text = t("I cannot write to `{path}`: {reason}", path=error.filename, reason=error.strerror)
        raise Problem(text) from None


def chosen_language(env: Mapping[str, str]) -> str | None:
    """None if the settings leave it open."""
    written = read_toml(home_of(env) / FILE_NAME).get("language", "")
    return language_of(env.get("BOTCMDS_LANGUAGE", "").strip() or str(written).strip())


def printable(text: str) -> str:
    """Users' text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def show(reply: Reply, *, err: bool = False) -> None:
    for index, line in enumerate(reply.without_buttons().lines):
        click.echo(_styled(line, is_bold=index == 0), err=err)


def say_lines(*lines: Text) -> None:
    for line in lines:
        click.echo(_styled(line, is_bold=False))


def _styled(line: Text, *, is_bold: bool) -> str:
    return "".join(
        click.style(printable(span.text), fg="cyan" if span.is_code else None, bold=is_bold)
        for span in line.spans
    )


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
