"""`botcmds install` and `botcmds uninstall`."""

import os
import sys
from collections.abc import Awaitable, Callable

import click

from botcmds.app import App
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import code
from botcmds.cli.environment import ENVIRONMENT_FILE
from botcmds.cli.owner_grant import revoke
from botcmds.cli.services import service_for
from botcmds.cli.terminal import file_errors_named, language_option, say_lines, show, with_app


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
    """Undo what setup and install did. botcmds' settings and database stay."""
    _do(_undo, lang)


async def _undo(app: App) -> Reply:
    home = app.settings.home
    with file_errors_named():
        # The service goes first, so that it goes even if OpenClaw has gone already.
        if (service := service_for(home, os.environ)).is_installed():
            service.remove()
            say_lines(t("The service is removed."))
        lines = list((await app.bridge.uninstall(app.context)).lines)
        if revoked := revoke(await app.context.openclaw.view(), home):
            lines.append(t("I took {who} off `commands.ownerAllowFrom` again.", who=code(", ".join(revoked))))
        (home / ENVIRONMENT_FILE).unlink(missing_ok=True)
    if home.exists():
        lines.append(
            t("botcmds' settings and data stay in `{home}`, and pins in MEMORY.md stay too.", home=home)
        )
    return Reply(lines)
