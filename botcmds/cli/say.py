"""`botcmds say`: one chat command, from the shell."""

import json
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import click

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.base.i18n import choose_language, current_language, t
from botcmds.base.reply import Problem, Reply
from botcmds.base.spelling import fold, nearest
from botcmds.base.times import moment_of
from botcmds.cli.terminal import finish, language_option, show, with_app
from botcmds.core.access import owners
from botcmds.openclaw.channels import CHANNEL_NICKNAMES, CHANNELS

SHELL_USER = "shell"


def _read_time(context: click.Context, parameter: click.Parameter, value: str | None) -> datetime | None:
    try:
        when = datetime.fromisoformat(value) if value else None
    except ValueError:
        raise click.BadParameter("write it like 2027-01-02T09:00+08:00") from None
    if when and not 2000 <= when.year < 9000:
        raise click.BadParameter("the year must be from 2000 to 8999")
    return when


def _read_channel(context: click.Context, parameter: click.Parameter, value: str) -> str:
    channel = CHANNEL_NICKNAMES.get(fold(value), fold(value))
    # Any other name may be a plugin's channel, but a near miss would quietly get the wrong rules.
    if channel not in CHANNELS and (guess := nearest(channel, CHANNELS, 0.8)):
        raise click.BadParameter(f"did you mean {guess}?")
    return channel


@click.command()
@click.option("--channel", default="telegram", show_default=True, callback=_read_channel)
@click.option(
    "--type", "kind", type=click.Choice(["direct", "group", "thread"]), default="direct", show_default=True
)
@click.option("--chat", metavar="ID", help="The chat; for a thread, its parent.")
@click.option("--thread", metavar="ID")
@click.option("--user", metavar="ID")
@click.option("--account", metavar="ID", default="default", help="The assistant's account on the channel.")
@click.option("--guild", metavar="ID")
@click.option("--member-role", "role_ids", metavar="ID", multiple=True, help="A Discord role. Repeatable.")
@click.option("--role", type=click.Choice(["member", "admin", "owner"]), default="owner", show_default=True)
@language_option
@click.option(
    "--at", metavar="ISO-8601", callback=_read_time, help="Answer as of then. The gateway's zone by default."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.argument("text", nargs=-1, required=True)
def say(
    channel: str,
    kind: str,
    chat: str | None,
    thread: str | None,
    user: str | None,
    account: str,
    guild: str | None,
    role_ids: tuple[str, ...],
    role: str,
    lang: str | None,
    at: datetime | None,
    as_json: bool,
    text: tuple[str, ...],
) -> None:
    """Run one chat command, such as "/session status". Needs no running service."""
    if kind != "direct" and not chat:
        raise click.UsageError(f"--type {kind} needs --chat.")
    if (kind == "thread") != bool(thread):
        raise click.UsageError("--type thread and --thread go together.")
    # Telegram's DMs have topics too, and only its groups have negative ids.
    is_group = kind == "group" or (
        kind == "thread" and not (channel == "telegram" and (chat or "").isdecimal())
    )
    person = user or (None if is_group else chat)
    try:
        # Under an ASCII locale, Python hands over other bytes as escapes.
        line = " ".join(text).encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise click.UsageError("TEXT is not UTF-8.") from None
    line = line if line.lstrip()[:1] in "/／" else f"/{line}"

    async def ask(app: App) -> Reply:
        sender = Sender(person or await _sole_owner(app, channel, account), role_ids=role_ids)
        place = Chat(channel, (chat or "") if is_group else sender.id, is_group, thread, account, guild)
        moment = (
            moment_of(at if at.tzinfo else at.replace(tzinfo=(await app.context.openclaw.view()).zone))
            if at
            else None
        )
        locale = choose_language(lang, line, current_language())
        request = Request(
            line, place, sender, locale=locale, addressed=True, role=Role[role.upper()], at=moment
        )
        if (reply := await app.answer(request)) is None:
            raise Problem(t("I do not know that command."), t("See `/session help`."))
        return _save_files(await finish(reply), app.settings.home / "reports")

    def report(reply: Reply) -> None:
        if as_json:
            click.echo(json.dumps({"ok": reply.ok, "text": str(reply), **reply.data}))
        else:
            show(reply)

    reply = with_app(ask, lang, failed=report)
    report(reply)
    sys.exit(0 if reply.ok else 1)


async def _sole_owner(app: App, channel: str, account: str) -> str:
    """Whose DM a bare `say` means."""
    try:
        view = await app.context.openclaw.view()
    except Problem:
        return SHELL_USER
    ids = owners(app.settings, view, channel, account)
    return ids[0] if len(ids) == 1 else SHELL_USER


def _save_files(reply: Reply, folder: Path) -> Reply:
    if not reply.files:
        return reply
    paths = [folder / file.name for file in reply.files]
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        for path, file in zip(paths, reply.files, strict=True):
            path.write_bytes(file.content)
    except OSError as error:
        failure = t("I cannot write to `{path}`: {reason}", path=folder, reason=error.strerror)
        return replace(reply, lines=[*reply.lines, failure])
    saved = [t("File: `{path}`", path=path) for path in paths]
    return replace(reply, lines=[*reply.lines, *saved], data={**reply.data, "files": list(map(str, paths))})
