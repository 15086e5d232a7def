"""`botcmds install` and `botcmds uninstall`."""

import sys
from collections.abc import Awaitable, Callable

import click

from botcmds.app import App
from botcmds.base.reply import Reply
from botcmds.cli.terminal import language_option, show, with_app


def _do(action: Callable[[App], Awaitable[Reply]], lang: str | None) -> None:
    reply = with_app(action, lang)
    show(reply)
    sys.exit(0 if reply.ok else 1)


@click.command()
@language_option
def install(lang: str | None) -> None:
    """Add the bridge to OpenClaw, so that the commands work in the assistant's own chats."""
    _do(lambda app: app.bridge.install(app.context), lang)


@click.command()
@language_option
def uninstall(lang: str | None) -> None:
    """Undo what install did."""
    _do(lambda app: app.bridge.uninstall(app.context), lang)
