"""/session log: this chat's recent changes, resets and compactions."""

import sqlite3

from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code, join
from botcmds.base.times import iso
from botcmds.core.call import Call
from botcmds.sessions.compaction_log import Compacted, record_compactions, recorded_compactions
from botcmds.sessions.describe_events import logged_command
from botcmds.sessions.describe_resets import name_cause_and_rule, reset_data
from botcmds.sessions.next_prompt import Cause
from botcmds.sessions.reset_log import resets_here

SHOWN = 15


async def log(call: Call) -> Reply:
    zone = call.view.zone
    entries = [(r.at, name_cause_and_rule(r), reset_data(r, zone)) for r in await resets_here(call, SHOWN)]
    entries += [
        (row["at"], _change_line(call, row), {"at": iso(row["at"], zone), "command": row["command"]})
        for row in _changes(call)
    ]
    await record_compactions(call.context, call.conversation)
    entries += [
        (
            each.at,
            _compaction_line(each),
            {**each._asdict(), "at": iso(each.at, zone), "cause": Cause.COMPACTION},
        )
        for each in recorded_compactions(call.context.db, call.conversation.key, SHOWN, until=call.now)
    ]
    entries = sorted(entries, key=lambda entry: entry[0], reverse=True)[:SHOWN]
    data: dict[str, object] = {"events": [facts for _, _, facts in entries]}
    if not entries:
        return Reply([t("📜 No changes or resets in this chat yet")], data=data)
    lines = [join(" · ", [call.when(at), line]) for at, line, _ in entries]
    return Reply([t("📜 This chat's changes, resets and summaries, newest first"), *lines], data=data)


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


def _compaction_line(compacted: Compacted) -> Text:
    if compacted.is_summary_empty:
        return t("older messages were replaced by an empty summary")
    return t("older messages were replaced by a summary")


def _change_line(call: Call, row: sqlite3.Row) -> Text:
    command = code(join(" ", logged_command(call.context.commands, row["command"], row["detail"])))
    if row["user_name"]:
        return t("{command} by {who}", command=command, who=code(row["user_name"]))
    return command
