"""Changes that wait for a single-use, expiring confirmation from the person who asked."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from botcmds.base.chat import Role
from botcmds.base.durations import MINUTE, format_span
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Button, Problem, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text
from botcmds.core.call import Call
from botcmds.core.command import Argument, Command
from botcmds.storage.event_log import place

CONFIRM = Command(
    "session confirm",
    Role.MEMBER,
    gettext_noop("Confirm a change that is waiting"),
    (Argument("code", gettext_noop("The code from the question"), required=True, in_chinese="<确认码>"),),
    spellings=("确认",),
)
VALID_FOR = 5 * MINUTE
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def ask(call: Call, lines: Sequence[Text], payload: dict[str, Any] | None = None) -> Reply:
    """Once confirmed, the same command runs again, with `call.confirmed` set to `payload`."""
    code = "".join(secrets.choice(_ALPHABET) for _ in range(6))
    row = {
        "code": code,
        **place(call.chat),
        "user": call.request.sender.id,
        "expires_at": call.now + VALID_FOR,
    }
    row |= {"command": call.command.path, "arguments": call.arguments, "payload": json.dumps(payload or {})}
    call.context.db["confirmations"].insert(row)
    command = f"/session confirm {code}"
    question = t("Confirm within {span}: `{command}`", span=format_span(VALID_FOR), command=command)
    return Reply([*lines, question], buttons=[Button(t("Confirm"), command)], data={"confirm": command})


def redeem(call: Call) -> Call:
    """The call that this confirmation stands for."""
    db = call.context.db
    with db.transaction():
        sql = "select * from confirmations where (code, channel, chat, thread) = (?, ?, ?, ?)"
        row = db.row(sql, fold(call.arguments), *place(call.chat).values())
        if row is None:
            raise Problem(t("Nothing in this chat is waiting for that code. Each works once."))
        if row["user"] != call.request.sender.id:
            raise Problem(t("Only the person who asked can confirm it."), finding="needs-asker")
        # A clock that was set back must not lengthen its life.
        if not row["expires_at"] - VALID_FOR <= call.now <= row["expires_at"]:
            raise Problem(t("That confirmation has expired. Send the command again."))
        db["confirmations"].delete(row["code"])
    command = call.context.commands.by_path[row["command"]]
    return replace(call, command=command, arguments=row["arguments"], confirmed=json.loads(row["payload"]))
