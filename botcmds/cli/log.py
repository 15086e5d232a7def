"""`botcmds log`."""

import json
from datetime import datetime

import click

from botcmds.app import App
from botcmds.cli.terminal import language_option, printable, with_app
from botcmds.sessions.describe_events import logged_command, logged_words


@click.command()
@click.option("-n", "--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True)
@click.option("--chat", metavar="ID", help="Only this chat.")
@language_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def log(limit: int, chat: str | None, lang: str | None, as_json: bool) -> None:
    """Print the latest events, oldest first."""

    async def read(app: App) -> None:
        sql = "select * from events where ? is null or chat = ? order by id desc limit ?"
        for event in reversed(app.context.db.rows(sql, chat, chat, limit)):
            if as_json:
                click.echo(json.dumps(dict(event)))
                continue
            when = datetime.fromtimestamp(event["at"] // 1000).astimezone().isoformat(sep=" ")
            where = ":".join(filter(None, (event["channel"], event["chat"], event["thread"])))
            what, detail = logged_command(app.context.commands, event["command"] or "?", event["detail"])
            if loss := {"reset": f"reset: {event['command']}", "compaction": "compaction"}.get(event["kind"]):
                what = logged_words(loss)
            way, outcome = logged_words(event["way"]), logged_words(event["outcome"])
            fields = (when, where, event["user"], way, what, detail, outcome)
            click.echo(printable("  ".join(filter(None, fields))))

    with_app(read, lang)
