"""/session log: this chat's recent changes and resets."""

import sqlite3

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code, join
from botcmds.base.times import iso
from botcmds.core.call import Call
from botcmds.sessions.describe_resets import name_cause_and_rule, reset_data
from botcmds.sessions.reset_log import resets_here

SHOWN = 15


async def log(call: Call) -> Reply:
    zone = call.view.zone
    entries = [(r.at, name_cause_and_rule(r), reset_data(r, zone)) for r in await resets_here(call, SHOWN)]
    entries += [
        (row["at"], _change_line(row), {"at": iso(row["at"], zone), "command": row["command"]})
        for row in _changes(call)
    ]
    entries = sorted(entries, key=lambda entry: entry[0], reverse=True)[:SHOWN]
    data: dict[str, object] = {"events": [facts for _, _, facts in entries]}
    if not entries:
        return Reply([t("📜 No changes or resets in this chat yet")], data=data)
    lines = [join(" · ", [call.when(at), line]) for at, line, _ in entries]
    return Reply([t("📜 This chat's changes and resets, newest first"), *lines], data=data)


def _changes(call: Call) -> list[sqlite3.Row]:
    """A thread also shows its group's, which cover it."""
    chat = call.chat
    threads = {chat.thread or "", *([""] if chat.is_group else [])}
    # The first condition on `kind` is the one by which the index is found.
    sql = (
        "select * from events where channel = ? and chat = ? and thread = ? and at <= ?"
        " and kind != 'command' and kind = 'change' order by at desc, id desc limit ?"
    )
    rows = call.context.db.rows
    return [row for thread in threads for row in rows(sql, chat.channel, chat.id, thread, call.now, SHOWN)]


def _change_line(row: sqlite3.Row) -> Text:
    command = code(" ".join(filter(None, [f"/{row['command']}", row["detail"]])))
    return t("{command} by {who}", command=command, who=code(row["user"])) if row["user"] else command
